"""When an instance starts and stops."""

import re
from datetime import date
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, StrictBool
from typing_extensions import Required, TypedDict

from ..values import Json, drop_none
from .arguments import matching, one_of, whole_number

MOST_SCHEDULES = 4
_DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_PATTERN_KEYS = {"hours": "hours", "minutes": "minutes", "week_days": "weekDays", "month_days": "monthDays"}
_CRON_FIELDS = (("minute", 0, 59), ("hour", 0, 23), ("day", 1, 31), ("month", 1, 12), ("weekday", 0, 7))
_LISTED = BeforeValidator(
    lambda value: value if isinstance(value, list) else list(value) if isinstance(value, tuple) else [value]
)


class Schedule(TypedDict, total=False):
    """An `action` with either `cron`, or `frequency` and the keys after it."""

    action: Required[Annotated[str, one_of("start", "stop")]]
    time_zone: Annotated[str, matching(r"[^/]+", "use a Windows name, such as 'Pacific Standard Time' or 'UTC'")]
    start_time: Annotated[str, matching(r"\d{4}-\d\d-\d\d(T\d\d?:\d\d\S*)?", "use the form 2030-01-31T18:00:00")]
    enabled: StrictBool
    cron: Annotated[str, matching(r"\s*\S+(\s+\S+){4}\s*", "use five fields, such as '0 18 * * 1-5'")]
    frequency: Annotated[str, one_of("minute", "hour", "day", "week", "month")]
    interval: Annotated[int, whole_number(1)]
    hours: Annotated[list[Annotated[int, whole_number(0, 23)]], _LISTED]
    minutes: Annotated[list[Annotated[int, whole_number(0, 59)]], _LISTED]
    week_days: Annotated[list[Annotated[str, one_of(*_DAYS)]], _LISTED]
    month_days: Annotated[list[Annotated[int, whole_number(1, 31)]], _LISTED]


def _checked(schedule: Json) -> Json:
    recurring = [key for key in ("frequency", "interval", *_PATTERN_KEYS) if key in schedule]
    if "cron" in schedule and recurring:
        raise ValueError(f"has both cron and {', '.join(recurring)}; keep one way")
    if "cron" not in schedule and "frequency" not in schedule:
        raise ValueError("has no time; give cron, or frequency with hours and minutes")
    for field, (unit, least, most) in zip(schedule.get("cron", "").split(), _CRON_FIELDS, strict=False):
        if any(not least <= int(number) <= most for number in re.findall(r"(?<![/\d])\d{1,9}", field)):
            raise ValueError(f"has the {unit} {field} in its cron; use {least} to {most}")
    try:
        date.fromisoformat(schedule.get("start_time", "2030-01-31")[:10])
    except ValueError:
        raise ValueError(f"has the start_time {schedule['start_time']!r}, which is no date; correct it") from None
    if schedule.keys() & _PATTERN_KEYS and not (schedule.get("hours") and schedule.get("minutes")):
        raise ValueError("needs both hours and minutes; add what is missing")
    return schedule


def _at_most(schedules: list[Json]) -> list[Json]:
    if len(schedules) > MOST_SCHEDULES:
        raise ValueError(f"there are {len(schedules)}; keep at most {MOST_SCHEDULES}")
    return schedules


Schedules = Annotated[list[Annotated[Schedule, AfterValidator(_checked)]], AfterValidator(_at_most)]


def meaning(schedules: list[Json]) -> list[str]:
    """Azure reorders schedules and their lists. It may also fill in a start time, so that is not compared."""

    def one(schedule: Json) -> Any:
        pattern = [sorted(set(schedule.get(key) or ())) for key in _PATTERN_KEYS]
        trigger = schedule.get("cron", "").lower().split(), schedule.get("frequency"), schedule.get("interval", 1)
        zone = schedule.get("time_zone", "UTC").lower()
        return schedule["action"], schedule.get("enabled", True), zone, trigger, pattern

    return sorted(repr(one(each)) for each in schedules)


def encode(schedules: list[Json]) -> list[Json]:
    def one(schedule: Json) -> Json:
        when = drop_none({"timeZone": schedule.get("time_zone", "UTC"), "startTime": schedule.get("start_time")})
        status = "Enabled" if schedule.get("enabled", True) else "Disabled"
        common = {"status": status, "action": schedule["action"].capitalize()}
        if "cron" in schedule:
            return {**common, "triggerType": "Cron", "cron": {**when, "expression": schedule["cron"]}}
        pattern = {wire: schedule[key] for key, wire in _PATTERN_KEYS.items() if schedule.get(key)}
        if "weekDays" in pattern:
            pattern["weekDays"] = [day.capitalize() for day in pattern["weekDays"]]
        when |= {"frequency": schedule["frequency"].capitalize(), "interval": schedule.get("interval", 1)}
        return {**common, "triggerType": "Recurrence", "recurrence": drop_none({**when, "schedule": pattern or None})}

    return list(map(one, schedules))


def decode(entries: list[Json]) -> list[Json] | None:
    def one(entry: Json) -> Json:
        is_cron = str(entry.get("triggerType") or ("cron" if entry.get("cron") else "")).lower() == "cron"
        trigger = entry["cron" if is_cron else "recurrence"]
        schedule = {"action": entry["action"].lower()}
        if is_cron:
            schedule["cron"] = trigger["expression"]
        else:
            schedule |= {"frequency": trigger["frequency"].lower(), "interval": trigger.get("interval")}
            schedule |= {key: (trigger.get("schedule") or {}).get(wire) or None for key, wire in _PATTERN_KEYS.items()}
            schedule["week_days"] = schedule["week_days"] and [day.lower() for day in schedule["week_days"]]
        schedule |= {"time_zone": trigger.get("timeZone"), "start_time": trigger.get("startTime")}
        return drop_none({**schedule, "enabled": False if str(entry.get("status")).lower() == "disabled" else None})

    return list(map(one, entries)) or None
