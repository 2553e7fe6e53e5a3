"""The one way out of the box: it holds the credentials and keeps the trace."""
