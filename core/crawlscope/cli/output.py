"""Printing results: for people, as JSON, or into a file."""

import re
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click
import orjson
import pyarrow as pa

from crawlscope.api import check_export_name, export

SHOWN_ROWS = 20
CELL_CHARS = 70


def printable(text: str) -> str:
    """Crawled text must not steer the terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]", " ", text)


def cell(value: Any) -> str:
    if isinstance(value, list):
        return ", ".join(map(cell, value))
    if isinstance(value, Mapping):
        return ", ".join(f"{printable(str(key))}: {cell(item)}" for key, item in value.items())
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:,.1f}" if abs(value) >= 100 else f"{value:.3g}"
    return f"{value:,}" if isinstance(value, int) else printable(str(value or ""))


@dataclass(frozen=True)
class Output:
    as_json: bool
    top: int | None
    out: Path | None

    def __post_init__(self) -> None:
        if self.out:
            check_export_name(self.out)

    @property
    def for_people(self) -> bool:
        return not (self.as_json or self.out)

    @property
    def limit(self) -> int:
        """How many rows are wanted. 0 is all."""
        if self.top is not None:
            return self.top
        return SHOWN_ROWS if self.for_people else 0

    def json(self, value: Any) -> None:
        sys.stdout.buffer.write(orjson.dumps(value, option=orjson.OPT_APPEND_NEWLINE | orjson.OPT_SERIALIZE_NUMPY))

    def record(self, fields: Mapping[str, Any], shown: tuple[str, ...] = ()) -> None:
        """For people, only the `shown` fields, if any are named, and none that is empty."""
        if self.as_json:
            self.json(fields)
            return
        for name in shown or fields:
            if text := cell(fields[name]):
                click.echo(f"{name.replace('_', ' ')}: {text}")

    def table(self, rows: pa.Table, cut: bool = True) -> None:
        rows = rows[: self.limit] if cut and self.limit else rows
        if self.out:
            export(rows, self.out)
            click.echo(f"Wrote {len(rows):,} rows to {self.out}", err=True)
        if self.as_json:
            self.json(rows.to_pylist())
        elif not self.out:
            _print(rows)
            if cut and self.top is None and len(rows) == SHOWN_ROWS:
                click.echo(f"The first {SHOWN_ROWS} rows. --top 0 shows all.", err=True)


def _print(rows: pa.Table) -> None:
    columns = []
    for name, column in zip(rows.column_names, rows.columns, strict=True):
        cells = [name, *map(cell, column.to_pylist())]
        if name in ("text", "title", "referrers"):
            cells = [text if len(text) <= CELL_CHARS else text[: CELL_CHARS - 1] + "…" for text in cells]
        align = str.rjust if pa.types.is_integer(column.type) or pa.types.is_floating(column.type) else str.ljust
        width = max(map(len, cells))
        columns.append([align(text, width) for text in cells])
    click.echo("\n".join("  ".join(line).rstrip() for line in zip(*columns, strict=True)))
