"""Follows a conversation as it happens. The middleware and the proxy share this."""
