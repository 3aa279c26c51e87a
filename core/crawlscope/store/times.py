"""Times as the store keeps them: microseconds since 1970, in UTC."""

import re
from datetime import UTC, datetime, timedelta

from crawlscope.errors import InputError

DAY = 86_400_000_000
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def to_micros(moment: datetime) -> int:
    """A time with no zone is taken as UTC."""
    return ((moment if moment.tzinfo else moment.replace(tzinfo=UTC)) - _EPOCH) // timedelta(microseconds=1)


def to_text(micros: int | None) -> str | None:
    return None if micros is None else (_EPOCH + timedelta(microseconds=micros)).isoformat().replace("+00:00", "Z")


def to_day(micros: int) -> str:
    return (_EPOCH + timedelta(microseconds=micros)).date().isoformat()


def parse(text: str, end_of_day: bool = False) -> int:
    """An ISO date or time that the user typed. With `end_of_day`, a bare date stands for its last moment."""
    try:
        micros = to_micros(datetime.fromisoformat(text.upper()))
    except ValueError:
        raise InputError(f"{text!r} is not a date. Write it as 2024-03-31 or 2024-03-31T12:00:00Z.") from None
    return micros + DAY - 1 if end_of_day and re.fullmatch(r"[\d-]{8,10}", text) else micros
