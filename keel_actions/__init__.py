"""Keel governs change to AI agents."""

__version__ = "1.0.0"
