"""Looks at a set-up, changes nothing, and says what it lacks."""
