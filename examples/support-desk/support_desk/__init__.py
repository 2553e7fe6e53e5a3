"""The support desk of a made-up shop."""
