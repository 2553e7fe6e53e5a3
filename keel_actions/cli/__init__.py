"""The keel command."""
