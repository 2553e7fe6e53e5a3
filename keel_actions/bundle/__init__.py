"""Building, signing and verifying an agent's zip."""
