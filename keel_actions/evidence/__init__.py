"""Signed envelopes and their chain."""
