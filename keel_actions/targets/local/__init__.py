"""The local target: this machine, with no account or key of the user's."""
