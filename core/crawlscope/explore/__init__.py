"""Quick look-ups in finished results."""
