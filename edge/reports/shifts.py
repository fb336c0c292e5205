"""Which shift a moment belongs to. Each shift lasts until the next begins, by this computer's clock and time zone."""

from collections.abc import Sequence
from datetime import datetime, time, timedelta
from typing import Annotated

from msgspec import Meta, Struct

START_PATTERN = r"^([01]?[0-9]|2[0-3]):[0-5][0-9]\Z"
Starts = Annotated[tuple[Annotated[str, Meta(pattern=START_PATTERN)], ...], Meta(min_length=1, max_length=24)]
WHOLE_DAYS = ("00:00",)


class Shift(Struct, frozen=True, order=True):
    since_s: float
    until_s: float
    name: str


def shift_at(starts: Sequence[str], time_s: float) -> Shift:
    """`starts` are times of day, such as "06:00", in any order."""
    today, times = datetime.fromtimestamp(time_s).date(), {time.fromisoformat(start.zfill(5)) for start in starts}
    changes_s = [datetime.combine(today + timedelta(days), at).timestamp() for days in (-1, 0, 1) for at in times]
    since_s, until_s = max(s for s in changes_s if s <= time_s), min(s for s in changes_s if s > time_s)
    since, until = datetime.fromtimestamp(since_s), datetime.fromtimestamp(until_s)
    hours = "" if times == {time()} else f" {since:%H:%M} to {until:%H:%M}"
    return Shift(since_s, until_s, f"{since:%Y-%m-%d}{hours}")
