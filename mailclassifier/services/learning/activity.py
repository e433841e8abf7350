"""How a model's mail has been tagged over time. A bounded number of messages is read."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta

from django.utils import timezone

from ...models import Category, Email, Label, Learner
from . import schedule

MOST_MESSAGES = 5_000
# The most periods that are shown, by unit, from the finest.
UNITS = {"day": 30, "week": 26, "month": 24, "year": 20}
_ENOUGH_SHOWN = 0.8
# Mail that arrived already filed says nothing of how often readers have to correct a tag.
_NOT_CORRECTIONS = (Label.Source.FOLDER, Label.Source.IMPORT)


@dataclass
class Tally:
    by_category: Counter[int | None] = field(default_factory=Counter)
    unlabelled: int = 0
    sure: int = 0
    corrected: int = 0

    @property
    def messages(self) -> int:
        return self.by_category.total()

    @property
    def sure_share(self) -> float | None:
        """Of the messages that nobody has labelled."""
        return self.sure / self.unlabelled if self.unlabelled else None

    @property
    def correction_rate(self) -> float | None:
        return self.corrected / self.messages if self.messages else None


@dataclass(frozen=True, kw_only=True)
class Activity:
    total: Tally
    unit: str
    periods: dict[date, Tally]  # by first day, oldest first, ending with the latest message's
    categories: list[tuple[Category | None, int]]  # with their messages, the largest first


def activity_of(learner: Learner, unit: str = "") -> Activity:
    """The latest messages, by the finest unit that shows most of them unless one is given."""
    if learner.mailbox_id:
        emails = Email.objects.filter(mailbox=learner.mailbox_id).order_by("-date", "-pk")
    else:
        # No index orders several mailboxes' mail by date.
        emails = Email.objects.filter(mailbox__in=schedule.mailboxes_of(learner)).order_by("-pk")
    columns = "date", "category", "sure", "decided_by", "label__corrected", "label__source"
    rows = list(emails.values_list(*columns)[:MOST_MESSAGES])
    days = [_day(row[0]) for row in rows]
    if unit not in UNITS:
        unit = next((unit for unit in UNITS if _shows_enough(days, unit)), "year")
    total, tallies = Tally(), defaultdict[date, Tally](Tally)
    for day, (_, category, sure, decided_by, corrected, source) in zip(days, rows, strict=True):
        for tally in (total, tallies[_start(day, unit)]):
            tally.by_category[category] += 1
            if decided_by != Email.DecidedBy.LABEL:
                tally.unlabelled += 1
                tally.sure += sure
            elif corrected and source not in _NOT_CORRECTIONS:
                tally.corrected += 1
    categories = Category.objects.in_bulk([pk for pk in total.by_category if pk])
    return Activity(
        total=total,
        unit=unit,
        periods={start: tallies[start] for start in _starts(days, unit)},
        categories=[(categories.get(pk), count) for pk, count in total.by_category.most_common()],
    )


def _day(moment: datetime) -> date:
    return timezone.localdate(moment) if timezone.is_aware(moment) else moment.date()


def _start(day: date, unit: str) -> date:
    if unit == "week":
        return day - timedelta(days=day.weekday())
    if unit == "month":
        return day.replace(day=1)
    return day.replace(month=1, day=1) if unit == "year" else day


def _starts(days: Sequence[date], unit: str) -> list[date]:
    if not days:
        return []
    starts, earliest = [_start(max(days), unit)], min(days)
    while len(starts) < UNITS[unit] and starts[-1] > earliest:
        starts.append(_start(starts[-1] - timedelta(days=1), unit))
    return starts[::-1]


def _shows_enough(days: Sequence[date], unit: str) -> bool:
    first = min(_starts(days, unit), default=date.min)
    return sum(day >= first for day in days) >= _ENOUGH_SHOWN * len(days)
