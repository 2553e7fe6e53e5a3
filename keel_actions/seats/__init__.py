"""Who owns what, what loosens, and which rulings count."""
