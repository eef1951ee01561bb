"""Where facts live. Only this package knows Chroma."""
