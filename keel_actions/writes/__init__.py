"""Proposed writes: the runs that make them, and the permits that let one run, once."""
