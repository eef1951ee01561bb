"""From a context to the facts that fit it."""
