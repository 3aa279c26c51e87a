"""Limits on input, well above real use. docs/inputs.md states them."""

RECORD_BYTES = 32 << 20  # One page, row or line, after unpacking.
WHOLE_FILE_BYTES = 1 << 30  # Formats that are parsed in one piece: a JSON array and a spreadsheet.
EXPANSION = 500  # Unpacked bytes for each packed byte, once past FREE_BYTES.
FREE_BYTES = 256 << 20
ARCHIVE_DEPTH = 3
LISTED_LINKS = 1_000_000  # Links that a table or a link list gives for one page in one row.

TOO_LARGE = f"the record is over {RECORD_BYTES >> 20} MiB"
