"""The server that is packed into every bundle."""
