"""The platform maintainer's view of every agent."""
