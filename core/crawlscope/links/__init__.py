"""The reference index and link analysis."""
