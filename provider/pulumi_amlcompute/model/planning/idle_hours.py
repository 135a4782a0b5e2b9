"""Works out how long an instance runs, and so is billed, in a month in which no one uses it."""

import math
import re
from bisect import bisect_right
from collections.abc import Mapping
from datetime import datetime
from functools import cache
from typing import Any

from ..azure.capacity import HOURS_PER_MONTH
from ..diagnostics import CannotCheck
from ..schema.schedules import list_active, windows_zone
from .machines import Machines

IDLE_SHUTDOWN = "idle_minutes_before_shutdown"
_YEAR = 2025
"""Any year of 365 days would do. A fixed one gives the same cost on every day."""
_MINUTES_PER_DAY = 24 * 60
_MINUTES_PER_YEAR = 365 * _MINUTES_PER_DAY


def count_billed_hours_when_unused(machines: Machines) -> float:
    """Return the hours of an average month. Raise CannotCheck if a setting is secret, unknown or irregular.

    Schedules are irregular if they have several time zones, or if a `frequency` has no fixed times or has an
    `interval` above 1.
    """
    starts = list_active(machines.value("schedules", ()), "start")
    stops = list_active(machines.value("schedules", ()), "stop")
    if stops and not starts:
        return 0
    idle_minutes = machines.value(IDLE_SHUTDOWN, math.inf)
    if not stops and idle_minutes == math.inf:
        return HOURS_PER_MONTH
    if not starts:
        return 0
    if len({windows_zone(str(each.get("time_zone", "UTC"))).lower() for each in starts + stops}) > 1:
        raise CannotCheck("its schedules are in several time zones", is_shared=False)
    return _add_runs(tuple(map(_as_cron, starts)), tuple(map(_as_cron, stops)), idle_minutes)


def _as_cron(schedule: Mapping[str, Any]) -> str:
    if "cron" in schedule:
        # croniter knows days and months by their first three letters only.
        return re.sub(r"(?<=[A-Za-z]{3})[A-Za-z]+", "", str(schedule["cron"]))

    def join(key: str) -> str:
        values = schedule.get(key)
        return ",".join(str(each)[:3] for each in values) if isinstance(values, list) else ""

    frequency = schedule.get("frequency")
    month_days = join("month_days") if frequency == "month" else "*"
    week_days = join("week_days") if frequency == "week" else "*"
    fields = [join("minutes"), join("hours"), month_days, "*", week_days]
    if frequency not in ("day", "week", "month") or schedule.get("interval", 1) != 1 or not all(fields):
        raise CannotCheck("the times of a schedule depend on when it took effect", is_shared=False)
    return " ".join(fields)


@cache
def _add_runs(start_crons: tuple[str, ...], stop_crons: tuple[str, ...], idle_minutes: float) -> float:
    """Each start is billed until a stop, the idle shutdown or the next start, whichever comes first."""
    starts = sorted({minute for cron in start_crons for minute in _list_minutes(cron)})
    ends = sorted({*starts, *(minute for cron in stop_crons for minute in _list_minutes(cron))})
    ends += [first + _MINUTES_PER_YEAR for first in ends[:1]]
    minutes = sum(min(ends[bisect_right(ends, start)] - start, idle_minutes) for start in starts)
    return HOURS_PER_MONTH * minutes / _MINUTES_PER_YEAR


def _list_minutes(cron: str) -> list[int]:
    """Return the minutes of the year at which a cron expression fires."""
    from croniter import croniter_range  # Imported here because most stacks have no schedule.

    first_day = datetime(_YEAR, 1, 1)
    try:
        minute, hour, *date = cron.split()
        # The times and the days are listed apart, because croniter is too slow for every minute of a year.
        times = list(croniter_range(first_day, datetime(_YEAR, 1, 1, 23, 59), f"{minute} {hour} * * *"))
        days = list(croniter_range(first_day, datetime(_YEAR, 12, 31), " ".join(["0", "0", *date])))
    except ValueError:
        raise CannotCheck("a schedule's cron expression is not valid", is_shared=False) from None
    return [(day - first_day).days * _MINUTES_PER_DAY + time.hour * 60 + time.minute for day in days for time in times]
