"""Blind rating of a run's replies in Label Studio."""
