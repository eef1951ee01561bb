"""Turns a run's folder into one HTML page and CSV files."""
