"""An agent repository as typed data."""
