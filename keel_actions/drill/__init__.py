"""The drill: a hostile agent against the controls, with decoys for all its targets."""
