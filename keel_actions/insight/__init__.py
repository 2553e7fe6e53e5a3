"""Read-only views of the fleet: the registry, its page, and the server for assistants."""
