"""The box that agent code runs in, and what watches it from outside."""
