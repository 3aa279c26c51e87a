"""From stored bytes to text, terms and the count matrix."""
