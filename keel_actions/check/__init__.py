"""The platform check."""
