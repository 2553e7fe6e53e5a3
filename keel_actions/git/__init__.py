"""Git repositories, read as objects."""
