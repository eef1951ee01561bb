"""From a message to the facts worth keeping."""
