"""Bots talk to a simulated user, on Ray. A run is a folder."""
