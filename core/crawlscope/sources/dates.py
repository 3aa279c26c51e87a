"""A table's date column, however its dates are spelled."""

import re
from datetime import datetime

import pyarrow as pa
import pyarrow.compute as pc
from dateutil import parser

from crawlscope.errors import InputError
from crawlscope.sources.columns import strings
from crawlscope.store import times
from crawlscope.store.label_cells import is_missing

UNREADABLE = "the date cannot be read"
UNCLEAR_ZONE = "the date's time zone is unknown or ambiguous (write its offset, such as +05:30)"
_DAY_AND_MONTH = re.compile(r"(\d{1,2})([/.-])(\d{1,2})\2\d{2,4}\b")
_SPREADSHEET_DAYS_TO_1970 = 25_569
# Hours east of UTC. North America's names are read as mail's standard defines them; the others have one meaning.
# fmt: off
_ZONES = {
    "UTC": 0, "UT": 0, "GMT": 0, "Z": 0,
    "EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7,
    "AKST": -9, "AKDT": -8, "HST": -10, "BRT": -3,
    "WET": 0, "WEST": 1, "CET": 1, "CEST": 2, "MEZ": 1, "MESZ": 2, "EET": 2, "EEST": 3, "MSK": 3,
    "WAT": 1, "CAT": 2, "SAST": 2, "EAT": 3, "PKT": 5, "WIB": 7, "HKT": 8, "SGT": 8, "JST": 9, "KST": 9,
    "AWST": 8, "ACST": 9.5, "ACDT": 10.5, "AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13,
}
# fmt: on


class _UnclearZoneError(ValueError):
    pass


class DateReader:
    """Reads one file's dates. Day-first or month-first is settled by the values, or refused."""

    def __init__(self, name: str, order: str) -> None:
        self._name = name
        self._day_first = None if order == "auto" else order == "day-first"

    def read(self, column: pa.Array) -> tuple[pa.Array, pa.Array]:
        """Microseconds in UTC, or null; and for each cell that is neither a date nor missing, the reason."""
        if pa.types.is_timestamp(column.type) or pa.types.is_date(column.type):
            zone = getattr(column.type, "tz", None)
            micros = column.cast(pa.timestamp("us", zone), safe=False).cast(pa.int64())
            return micros, pa.nulls(len(column), pa.string())
        if pa.types.is_floating(column.type):  # As text, Arrow would give a long number an exponent.
            column = pa.array([None if number is None else f"{number:f}" for number in column.to_pylist()], pa.string())
        encoded = pc.utf8_trim_whitespace(strings(column)).dictionary_encode()
        values = encoded.dictionary.to_pylist()
        self._settle_order(values)
        read = [self._one(value) for value in values]
        micros = pa.array([micros for micros, _ in read], pa.int64())
        faults = pa.array([fault for _, fault in read], pa.string())
        return micros.take(encoded.indices), faults.take(encoded.indices)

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
                "Set --date-order to day-first or month-first."
            )

    def _one(self, value: str) -> tuple[int | None, str | None]:
        """A cell's time, or why it has none."""
        if is_missing(value) or value.startswith("0000-00-00"):
            return None, None
        try:
            if re.fullmatch(r"\d+(\.\d+)?", value):
                return _from_number(value), None
            try:
                return times.to_micros(datetime.fromisoformat(value)), None
            except ValueError:
                return self._spelled(value), None
        except _UnclearZoneError:
            return None, UNCLEAR_ZONE
        except (ValueError, OverflowError):
            return None, UNREADABLE

    def _spelled(self, value: str) -> int:
        if len(value) > 80 or not (re.search(r"\d{4}", value) or _DAY_AND_MONTH.match(value)):
            raise ValueError(value)
        day_first = bool(self._day_first and _DAY_AND_MONTH.match(value))
        # People mean nine hours east by `GMT+9`. The parser would follow POSIX, where it is west.
        value = re.sub(r"(?i)(?:GMT|UTC?) ?([+-][\d:]+)(?: \(.*\))?", r" \1", value.replace("−", "-"))
        value = re.sub(r"( [+-]\d{4}) [A-Z]{3,5}$", r"\1", value)  # An offset needs no name after it.
        if re.search(r":\d\d.*[A-Z]{3}[+-]\d", value):
            raise _UnclearZoneError(value)
        moment = parser.parse(value, default=datetime(1970, 1, 1), dayfirst=day_first, tzinfos=_seconds_east)
        return times.to_micros(moment)


def _seconds_east(zone: str | None, offset: int | None) -> int:
    if offset is not None or zone is None:
        return offset or 0
    if zone not in _ZONES:
        raise _UnclearZoneError(zone)
    return round(_ZONES[zone] * 3600)


def _from_number(value: str) -> int:
    """A date's own digits, a spreadsheet's days, or a count since 1970. The length and the start tell them apart."""
    digits = value.partition(".")[0]
    # As seconds since 1970, ten digits that start like a year of the web would lie in 2033 or later.
    is_calendar = re.match("199|20" if len(digits) == 10 else "1[89]|20", digits)
    if is_calendar and len(digits) in (4, 6, 8, 10, 12, 14, 17):
        if len(digits) == 4 and float(value) != int(digits):  # Such as 2024.03 or 2024.25.
            raise ValueError(value)
        year, rest = int(digits[:4]), digits[4:14]
        full = rest + "0101000000"[len(rest) :]
        month, day, hour, minute, second = (int(full[at : at + 2]) for at in range(0, 10, 2))
        return times.to_micros(datetime(year, month, day, hour, minute, second)) + int(digits[14:] or 0) * 1_000
    if len(digits) == 5:
        return round((float(value) - _SPREADSHEET_DAYS_TO_1970) * 86_400) * 1_000_000
    micros_per_unit = {9: 1e6, 10: 1e6, 12: 1e3, 13: 1e3, 16: 1, 19: 1e-3}
    if len(digits) not in micros_per_unit:
        raise ValueError(value)
    return round(float(value) * micros_per_unit[len(digits)])
