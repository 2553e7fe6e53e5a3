"""The steps from a ruled commit to a live agent."""
