"""Making an agent repository, or bringing an existing one under Keel."""
