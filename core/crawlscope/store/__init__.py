"""The page store: captures, contents and labels, readable as of any date."""
