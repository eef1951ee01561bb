"""Scores a set of weights through the public API, beside baselines."""
