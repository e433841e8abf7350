"""Reading a column of dates. Whether the day or the month comes first is settled for all of it."""

import re
import warnings
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from ...engine.parsing.limits import MessageRefused

_DAY_AND_MONTH = re.compile(r"(?<![\d:./-])(\d\d?)([./-]) ?(\d\d?)\2 ?\d\d")
_SPREADSHEET_DAYS = re.compile(r"\d{5}(?:\.\d+)?")
_SPREADSHEET_EPOCH = datetime(1899, 12, 30)
_UNIX_TIME = re.compile(r"(\d{10})(?:\d{3}|\.\d+)?")
_LONGEST = 80


def is_day_first(values: Iterable[str]) -> bool:
    """Raises `MessageRefused` if nothing in the column says, and it makes a difference."""
    found = [match for value in values if (match := _DAY_AND_MONTH.search(value[:_LONGEST]))]
    day_first = any(int(match[1]) > 12 for match in found)
    if day_first != any(int(match[3]) > 12 for match in found):
        return day_first
    for match in found:
        if match[2] != "." and int(match[1]) != int(match[3]):
            raise MessageRefused(
                f"in the date “{match.string}”, the day or the month could come first. Write dates"
                " as 2026-03-31, or give the command --column date= to leave them out"
            )
    return True


def read(value: str, day_first: bool) -> datetime | None:
    """With no time zone unless it states one. None if it is not a whole date."""
    from dateutil import parser

    if _SPREADSHEET_DAYS.fullmatch(value):
        return _SPREADSHEET_EPOCH + timedelta(seconds=round(float(value) * 86_400))
    if unix := _UNIX_TIME.fullmatch(value):
        return datetime.fromtimestamp(int(unix[1]), UTC)
    date = None
    with suppress(ValueError):
        date = datetime.fromisoformat(value)
    if date is None and len(value) <= _LONGEST:
        day_first = day_first and bool(_DAY_AND_MONTH.search(value))
        # A zone's name that it does not know is passed over, with a warning.
        with suppress(ValueError, OverflowError), warnings.catch_warnings(action="ignore"):
            date = parser.parse(value, default=datetime.min, dayfirst=day_first)
            date.utcoffset()
    return date if date and 1900 < date.year < 9000 else None
