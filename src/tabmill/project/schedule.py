"""When a pipeline runs. Dagster reads cron with its own copy of croniter, so the two agree."""

import zoneinfo
from datetime import datetime, timedelta
from functools import cache
from itertools import pairwise
from typing import Any

from croniter import croniter
from pydantic import Field, field_validator, model_validator

from tabmill.errors import suggest
from tabmill.options import Options

_START = datetime(2001, 1, 1)
"""Any moment would do that has no skipped leap year, such as 2100, in the decades after it."""
_LEAP_CYCLE = timedelta(days=4 * 365 + 1)


class Schedule(Options):
    cron: str = Field(description="Five fields, such as `0 3 * * *`.")
    timezone: str = Field("UTC", description="An IANA name, such as Europe/Paris.")

    @model_validator(mode="before")
    @classmethod
    def _from_cron(cls, value: Any) -> Any:
        return {"cron": value} if isinstance(value, str) else value

    @field_validator("cron")
    @classmethod
    def _runnable(cls, cron: str) -> str:
        if not _is_runnable(cron):
            raise ValueError(f'"{cron}" is not a cron schedule. "0 3 * * 1" is 03:00 on Mondays.')
        return cron

    @field_validator("timezone")
    @classmethod
    def _known_zone(cls, zone: str) -> str:
        try:
            zoneinfo.ZoneInfo(zone)
        except (KeyError, ValueError, OSError):
            raise ValueError(
                f'unknown time zone "{zone}". '
                f"{suggest(zone, sorted(zoneinfo.available_timezones()))}"
            ) from None
        return zone

    @property
    def longest_gap(self) -> timedelta:
        """The longest time between two ticks, on the wall clock: daylight saving is ignored.

        >>> print(Schedule(cron="0 9,17 * * mon-fri").longest_gap)
        2 days, 16:00:00
        """
        # Every day with a tick has the same ones, so times and days are stepped through apart.
        minute, hour, day, month, weekday = croniter(self.cron).expressions
        times = _ticks(f"{minute} {hour} * * *", timedelta(days=1))[:-1]
        days = _ticks(f"0 0 {day} {month} {weekday}", _cycle(day, month, weekday))
        return max(_longest_step(times), _longest_step(days) - (times[-1] - times[0]))


def _is_runnable(cron: str) -> bool:
    """Whether Dagster takes the expression, and it ever ticks."""
    try:
        ticks = croniter(cron, _START)
        ticks.get_next()
    except ValueError:
        return False
    fields = ticks.expressions
    # Dagster has no seconds and no `15W`, and a random field, `R`, is drawn anew at each load.
    if len(fields) != 5 or "w" in fields[2] or any(field.startswith("r") for field in fields):
        return False
    # Dagster refuses these days even where a weekday beside them would tick.
    return ticks.expanded[2:4] not in ([[30], [2]], [[31], [2]])


def _cycle(day: str, month: str, weekday: str) -> timedelta:
    """A time after which the days that these fields pick repeat."""
    if day == month == "*" and not {"#", "l"} & set(weekday):
        return timedelta(weeks=1)
    return _LEAP_CYCLE if weekday == "*" else 7 * _LEAP_CYCLE


@cache
def _ticks(cron: str, span: timedelta) -> tuple[datetime, ...]:
    """The ticks up to the first that is `span` or more after the earliest."""
    upcoming = croniter(cron, _START - timedelta(minutes=1))
    ticks = [upcoming.get_next(datetime)]
    while ticks[-1] - ticks[0] < span:
        ticks.append(upcoming.get_next(datetime))
    return tuple(ticks)


def _longest_step(ticks: tuple[datetime, ...]) -> timedelta:
    return max((later - earlier for earlier, later in pairwise(ticks)), default=timedelta())
