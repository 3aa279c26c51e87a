"""A table's date column, however its dates are spelled."""

import re
from datetime import datetime

import pyarrow as pa
import pyarrow.compute as pc
from dateutil import parser

from crawlscope.errors import InputError
from crawlscope.store import times

_DAY_AND_MONTH = re.compile(r"(\d{1,2})([/.-])(\d{1,2})\2\d{2,4}\b")
_SPREADSHEET_DAYS_TO_1970 = 25_569
_ZONES = {"EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7, "CET": 1, "CEST": 2}


class DateReader:
    """Reads one file's dates. Day-first or month-first is settled by the values, or refused."""

    def __init__(self, name: str, order: str) -> None:
        self._name = name
        self._day_first = None if order == "auto" else order == "day-first"

    def read(self, column: pa.Array) -> pa.Array:
        """Microseconds in UTC. Null for an empty cell, and for one that is no date."""
        if pa.types.is_timestamp(column.type) or pa.types.is_date(column.type):
            zone = getattr(column.type, "tz", None)
            return column.cast(pa.timestamp("us", zone), safe=False).cast(pa.int64())
        encoded = pc.utf8_trim_whitespace(column.cast(pa.string())).dictionary_encode()
        values = encoded.dictionary.to_pylist()
        self._settle_order(values)
        return pa.array([self._one(value) for value in values], pa.int64()).take(encoded.indices)

    def _settle_order(self, values: list[str]) -> None:
        if self._day_first is not None:
            return
        found = [match for value in values if (match := _DAY_AND_MONTH.match(value))]
        orders = {int(m[1]) > 12 for m in found if max(int(m[1]), int(m[3])) > 12}
        orders = orders or {True for m in found if m[2] == "."}
        unclear = [m[0] for m in found if int(m[1]) != int(m[3])]
        if len(orders) == 1:
            self._day_first = orders.pop()
        elif unclear:
            raise InputError(
                f"{self._name}: the date {unclear[0]!r} could have its day or its month first. "
                "Say which, with --date-order day-first or --date-order month-first."
            )

    def _one(self, value: str) -> int | None:
        try:
            if re.fullmatch(r"\d{5}(\.\d+)?", value):
                return round((float(value) - _SPREADSHEET_DAYS_TO_1970) * 86_400) * 1_000_000
            if re.fullmatch(r"\d{9,10}(\.\d+)?|\d{13}", value):
                return round(float(value) * (1_000 if len(value.partition(".")[0]) == 13 else 1_000_000))
            try:
                return times.to_micros(datetime.fromisoformat(value))
            except ValueError:
                return self._spelled(value)
        except (ValueError, OverflowError):
            return None

    def _spelled(self, value: str) -> int | None:
        if len(value) > 80 or not (re.search(r"\d{4}", value) or _DAY_AND_MONTH.match(value)):
            return None
        day_first = bool(self._day_first and _DAY_AND_MONTH.match(value))
        moment = parser.parse(
            value,
            default=datetime(1970, 1, 1),
            dayfirst=day_first,
            tzinfos=lambda zone, offset: offset if offset is not None else _ZONES.get(zone, 0) * 3600,
        )
        return times.to_micros(moment)
