"""The stored format. A change here needs a new format version and a tested migration."""

from enum import StrEnum

import pyarrow as pa

FORMAT_VERSION = 2
NO_ADDRESS = "row:"  # The URL of a row of a table that has no column of them. The store names it by its content.


class Kind(StrEnum):
    """What a capture says about its page."""

    HTML = "html"  # Its content, which also gives its links.
    TEXT = "text"  # Its content.
    GONE = "gone"  # A 404 or 410, which ends its content and its links.
    LINKS = "links"  # Only its links.
    LABELS = "labels"  # Only its labels.
    OVERRIDE = "override"  # The user's own labels, which replace all others.
    FILLER = "filler"  # A label for a page that has no other.
    REDIRECT = "redirect"
    REVISIT = "revisit"  # A pointer to content that no import has brought yet.


_STRINGS = pa.list_(pa.string())
_SEEN = [
    ("url", pa.string()),
    ("time", pa.int64()),  # Microseconds since 1970 in UTC; null if undated.
    ("kind", pa.string()),
    ("status", pa.int32()),
    ("title", pa.string()),
    ("labels", _STRINGS),
    ("links", _STRINGS),
    ("anchors", _STRINGS),
    ("location", pa.string()),
    ("alias", pa.string()),  # The archive's own digest of the payload, by which a revisit names it.
    ("extra", pa.map_(pa.string(), pa.string())),
    ("refers_at", pa.int64()),  # The time of the capture that a revisit repeats, whose URL is its `location`.
    ("alternate", pa.string()),  # For a saved page, the page key of its other address, as `/a/` is to `/a/index.html`.
]
INCOMING = pa.schema(  # What readers hand to the store.
    [
        *_SEEN,
        ("charset", pa.string()),
        ("body", pa.large_binary()),
        ("place", pa.int64()),  # Where in its file the row stood.
        ("is_file", pa.bool_()),  # The URL is `file:///FOLDER/PATH`, made up from a file's place.
    ]
)
# Ids hold the import's number in their upper 32 bits. Files are sorted by `page`.
# Format 1 lacks `refers_at`, `alternate` and `source`.
CAPTURES = pa.schema(
    [
        ("capture", pa.int64()),
        ("page", pa.string()),
        *_SEEN,
        ("content", pa.int64()),
        ("lists_links", pa.bool_()),
        ("source", pa.int64()),
    ]
)
# Earlier captures that an import corrects. Their labels and links hold until `ends`; if it is null, they are withdrawn.
CORRECTIONS = pa.schema([("capture", pa.int64()), ("ends", pa.int64())])
CONTENTS = pa.schema(
    [
        ("content", pa.int64()),
        ("digest", pa.binary()),
        ("size", pa.int64()),
        ("charset", pa.string()),
        ("body", pa.large_binary()),
    ]
)


def incoming(**columns: object) -> pa.Table:
    """A batch for the store. Columns that are left out are null."""
    n_rows = len(columns["url"])  # type: ignore[arg-type]
    return pa.table(
        [columns.get(field.name, pa.nulls(n_rows, field.type)) for field in INCOMING], schema=INCOMING
    ).combine_chunks()
