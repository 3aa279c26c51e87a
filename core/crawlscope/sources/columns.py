"""Arrow columns of any type as text, and as lists."""

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.compute as pc

from crawlscope.sources import payloads

STRINGS = pa.list_(pa.string())


def is_list(column: pa.Array) -> bool:
    return pa.types.is_list(column.type) or pa.types.is_large_list(column.type)


def is_binary(column: pa.Array) -> bool:
    return pa.types.is_binary(column.type) or pa.types.is_large_binary(column.type)


def strings(column: pa.Array, joiner: str = "\n") -> pa.Array:
    """Any column as text."""
    try:
        if is_list(column):
            return pc.binary_join(column.cast(STRINGS), joiner)
        return column.cast(pa.string())
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        values = [
            payloads.as_text(value) if isinstance(value, bytes) else value and orjson.dumps(value, default=str).decode()
            for value in column.to_pylist()
        ]
        return pa.array([value or None for value in values], pa.string())


def trimmed(column: pa.Array, joiner: str = " ") -> pa.Array:
    """A column as text, with null for blanks."""
    text = pc.utf8_trim_whitespace(strings(column, joiner))
    return pc.if_else(pc.equal(text, ""), None, text)


def lists_of(parents: np.ndarray, values: pa.Array, n_rows: int, missing: pa.Array | None = None) -> pa.Array:
    """A list column from its values and the ascending row that each belongs to."""
    offsets = np.searchsorted(parents, np.arange(n_rows + 1)).astype(np.int32)
    return pa.ListArray.from_arrays(offsets, values, mask=missing)
