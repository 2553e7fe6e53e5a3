"""The organisation's policy, platform.yaml, as typed data."""
