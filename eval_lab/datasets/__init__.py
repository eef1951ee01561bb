"""One reader for each public data set, and our own model-labelled data."""
