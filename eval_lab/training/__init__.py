"""Trains the parts of the memory and the generator, and writes their weights."""
