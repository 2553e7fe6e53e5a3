"""The eval gate: ask measures, grade compares, gate judges."""
