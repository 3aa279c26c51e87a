"""Checks on the arguments of look-ups, so that a slip gets a message and not a wrong answer."""

from collections.abc import Sequence

from crawlscope.errors import InputError


def at_most(limit: int) -> int | None:
    """A limit as SQL and slices take it. 0 gives all rows."""
    if limit < 0:
        raise InputError(f"A limit must be a number of rows, or 0 for all; got {limit!r}.")
    return limit or None


def one_of(choices: Sequence[str], typed: str, what: str) -> str:
    """The choice that was typed, in any letter case."""
    for choice in choices:
        if choice.lower() == str(typed).lower():
            return choice
    raise InputError(f"The {what} must be one of {', '.join(choices)}; got {typed!r}.")


def check_number(number: int, highest: int, what: str) -> None:
    """For topics and clusters, which are numbered from 1."""
    if not 1 <= number <= highest:
        raise InputError(f"There is no {what} {number}; the model has {highest}.")
