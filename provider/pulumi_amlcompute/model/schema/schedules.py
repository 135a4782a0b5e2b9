"""The schedules that start and stop a compute instance: their form in a program, and the conversion to and from ARM."""

import re
from collections.abc import Iterable, Mapping
from datetime import date
from functools import cache
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, StrictBool
from typing_extensions import Required, TypedDict

from ..azure.responses import AzureModel, parse_as
from ..diagnostics import InvalidValue
from ..values import Json, drop_none
from .arguments import OrPlaceholder
from .validators import matching, one_of, whole_number

MAX_SCHEDULES = 4
_DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_PATTERN_KEYS = {"hours": "hours", "minutes": "minutes", "week_days": "weekDays", "month_days": "monthDays"}
_WEEKDAY_RANGE = re.compile(r"(?P<first>\d+)(?:-(?P<last>\d+))?(?:/(?P<step>\d+))?")
_AS_LIST = BeforeValidator(lambda value: list(value) if isinstance(value, list | tuple) else [value])


def _is_valid_cron(expression: str) -> bool:
    from croniter import croniter  # Imported here because most programs have no schedule.

    # croniter knows days and months by their first three letters only.
    abbreviated = re.sub(r"([A-Za-z]{3})[A-Za-z]+", r"\1", expression)
    return len(expression.split()) == 5 and bool(croniter.is_valid(abbreviated))


def _with_sunday_as_zero(expression: str) -> str:
    """Cron allows 7 for Sunday, but Azure documents only the weekdays 0 to 6."""
    fields = expression.split()
    times = fields[:4]
    weekdays = "".join(fields[4:])
    ranges = [_WEEKDAY_RANGE.fullmatch(part) for part in weekdays.split(",")]
    if "7" not in weekdays or not all(ranges) or not _is_valid_cron(expression):
        return expression
    days = sorted({day for each in ranges if each for day in _weekdays_in(each)})
    # Beside a day of the month, a list of all weekdays means every day and `*` does not.
    is_wildcard = len(days) == len(_DAYS) and times[2] == "*"
    return " ".join([*times, "*" if is_wildcard else ",".join(map(str, days))])


def _weekdays_in(match: re.Match[str]) -> list[int]:
    """Return the days from 0 to 6 in a range. croniter would take one with equal ends, like 7-7, for the whole week."""
    first = int(match["first"])
    implied_last = max(first, 6) if match["step"] else first
    last = int(match["last"] or implied_last)
    if last < first:
        last += len(_DAYS)
    return [day % len(_DAYS) for day in range(first, last + 1, int(match["step"] or 1))]


def _check_cron(expression: str) -> str:
    if not _is_valid_cron(expression):
        remedy = "Use five fields, as in '0 18 * * 1-5': minute 0-59, hour 0-23, day 1-31, month 1-12 and weekday 0-7."
        raise InvalidValue(f"The value {expression!r} is not a valid cron expression.", remedy)
    return expression


def _check_start_time(text: str) -> str:
    try:
        date.fromisoformat(text[:10])
    except ValueError:
        raise InvalidValue(f"The date in {text!r} does not exist.", "Correct the month or the day.") from None
    return text


def windows_zone(name: str) -> str:
    """Return the Windows name, which Azure needs, for an IANA name such as Europe/Berlin. Return any other as it is."""
    return _load_windows_zones().get(name.lower(), name)


@cache
def _load_windows_zones() -> dict[str, str]:
    from tzlocal.windows_tz import tz_win  # Imported here because most stacks have no schedule.

    return {iana.lower(): windows for iana, windows in tz_win.items() if "/" in iana}


def list_active(schedules: Iterable[Mapping[str, Any]], action: str) -> list[Mapping[str, Any]]:
    """Return the schedules with this action that are enabled and have taken effect."""
    today = date.today().isoformat()
    enabled = (each for each in schedules if each.get("action") == action and each.get("enabled", True))
    return [each for each in enabled if str(each.get("start_time") or "")[:10] <= today]


def _check_time_zone(name: str) -> str:
    if not name or "/" in windows_zone(name):
        remedy = "Use an IANA name, such as 'Europe/Berlin', or a Windows name, such as 'Pacific Standard Time'."
        raise InvalidValue(f"The value {name!r} is not a time zone that Azure has.", remedy)
    return name


_TIMESTAMP = matching(r"\d{4}-\d\d-\d\d(T\d\d?:\d\d\S*)?", "Use the form 2030-01-31T18:00:00.")


class Schedule(TypedDict, total=False):
    """When to start or stop an instance. Give an `action`, and either `cron` or `frequency`."""

    action: Required[Annotated[str, one_of("start", "stop")]]
    """`start` or `stop`."""
    time_zone: Annotated[str, AfterValidator(_check_time_zone)]
    """An IANA name such as `Europe/Berlin`, or a Windows name such as `Pacific Standard Time`. Default: `UTC`."""
    start_time: Annotated[str, _TIMESTAMP, AfterValidator(_check_start_time)]
    """When the schedule takes effect, such as `2030-01-31T18:00:00`. A change of this key alone is not applied."""
    enabled: StrictBool
    """Default: `True`."""
    cron: Annotated[str, AfterValidator(_check_cron)]
    """A cron expression with five fields, such as `0 18 * * 1-5`. The weekday 7, for Sunday, is sent as 0."""
    frequency: Annotated[str, one_of("minute", "hour", "day", "week", "month")]
    """The unit of `interval`: `minute`, `hour`, `day`, `week` or `month`."""
    interval: Annotated[int, whole_number(1)]
    """With `frequency`: the number of units between two runs. Default: 1."""
    hours: Annotated[list[Annotated[int, whole_number(0, 23)]], _AS_LIST]
    """With `frequency` and `minutes`: the hours of the day, from 0 to 23."""
    minutes: Annotated[list[Annotated[int, whole_number(0, 59)]], _AS_LIST]
    """With `frequency` and `hours`: the minutes of the hour, from 0 to 59."""
    week_days: Annotated[list[Annotated[str, one_of(*_DAYS)]], _AS_LIST]
    """With `hours` and `minutes`: the days of the week, such as `monday`."""
    month_days: Annotated[list[Annotated[int, whole_number(1, 31)]], _AS_LIST]
    """With `hours` and `minutes`: the days of the month, from 1 to 31."""


def _check_schedule(schedule: Json) -> Json:
    recurrence_keys = [key for key in ("frequency", "interval", *_PATTERN_KEYS) if key in schedule]
    if "cron" in schedule and recurrence_keys:
        raise InvalidValue(f"The schedule has both cron and {', '.join(recurrence_keys)}.", "Keep one or the other.")
    if "cron" not in schedule and "frequency" not in schedule:
        raise InvalidValue("The schedule has no time.", "Give cron, or frequency with hours and minutes.")
    if schedule.keys() & _PATTERN_KEYS and not (schedule.get("hours") and schedule.get("minutes")):
        raise InvalidValue("The schedule needs both hours and minutes.", "Add whichever is missing.")
    return schedule


def _check_count(schedules: list[Json]) -> list[Json]:
    if len(schedules) > MAX_SCHEDULES:
        raise InvalidValue(f"There are {len(schedules)} schedules.", f"Keep at most {MAX_SCHEDULES}.")
    return schedules


Schedules = Annotated[list[Annotated[Schedule, AfterValidator(_check_schedule)]], AfterValidator(_check_count)]


def normalize_schedules(schedules: list[Json]) -> list[str]:
    """Return a form for comparison. Azure reorders schedules and their lists, and may fill in a start time."""

    def normalize(schedule: Json) -> Any:
        pattern = [sorted(set(schedule.get(key) or ())) for key in _PATTERN_KEYS]
        cron = _with_sunday_as_zero(schedule.get("cron", ""))
        trigger = cron.lower().split(), schedule.get("frequency"), schedule.get("interval", 1)
        zone = windows_zone(schedule.get("time_zone", "UTC")).lower()
        return schedule["action"], schedule.get("enabled", True), zone, trigger, pattern

    return sorted(repr(normalize(schedule)) for schedule in schedules)


def encode_schedules(schedules: list[Json]) -> list[Json]:
    return [_encode_schedule(schedule) for schedule in schedules]


def _encode_schedule(schedule: Json) -> Json:
    status = "Enabled" if schedule.get("enabled", True) else "Disabled"
    body = {"status": status, "action": schedule["action"].capitalize()}
    zone = windows_zone(schedule.get("time_zone", "UTC"))
    trigger = drop_none({"timeZone": zone, "startTime": schedule.get("start_time")})
    if "cron" in schedule:
        trigger["expression"] = _with_sunday_as_zero(schedule["cron"])
        return {**body, "triggerType": "Cron", "cron": trigger}
    pattern = {arm_key: schedule[key] for key, arm_key in _PATTERN_KEYS.items() if schedule.get(key)}
    if "weekDays" in pattern:
        pattern["weekDays"] = [day.capitalize() for day in pattern["weekDays"]]
    trigger |= {"frequency": schedule["frequency"].capitalize(), "interval": schedule.get("interval", 1)}
    return {**body, "triggerType": "Recurrence", "recurrence": drop_none({**trigger, "schedule": pattern or None})}


_Lowercase = Annotated[str, AfterValidator(str.lower)]
_Numbers = OrPlaceholder[list[OrPlaceholder[int]]]


class _ArmSchedule(AzureModel):
    action: _Lowercase
    status: Any = None
    trigger_type: Any = None
    # Only the trigger that is in use gets parsed, because the other one may be incomplete.
    cron: Any = None
    recurrence: Any = None


class _ArmPattern(AzureModel):
    hours: _Numbers | None = None
    minutes: _Numbers | None = None
    week_days: list[_Lowercase] | None = None
    month_days: _Numbers | None = None


class _ArmTrigger(AzureModel):
    time_zone: OrPlaceholder[str | None] = None
    start_time: OrPlaceholder[str | None] = None


class _ArmCron(_ArmTrigger):
    expression: OrPlaceholder[str]


class _ArmRecurrence(_ArmTrigger):
    frequency: _Lowercase
    interval: OrPlaceholder[int | None] = None
    schedule: _ArmPattern | None = None


def decode_schedules(value: object) -> list[Json] | None:
    """Convert ARM's schedules to the program's form. Raise ValueError if they are malformed."""
    return [_decode_schedule(entry) for entry in parse_as(list[_ArmSchedule], value)] or None


def _decode_schedule(entry: _ArmSchedule) -> Json:
    schedule: Json = {"action": entry.action}
    trigger: _ArmCron | _ArmRecurrence
    if str(entry.trigger_type).lower() == "cron" or (entry.cron and not entry.trigger_type):
        trigger = _ArmCron.model_validate(entry.cron)
        schedule["cron"] = trigger.expression
    else:
        trigger = _ArmRecurrence.model_validate(entry.recurrence)
        schedule |= {"frequency": trigger.frequency, "interval": trigger.interval}
        schedule |= {key: times for key, times in trigger.schedule or () if times}
    schedule |= {"time_zone": trigger.time_zone, "start_time": trigger.start_time}
    if str(entry.status).lower() == "disabled":
        schedule["enabled"] = False
    return drop_none(schedule)
