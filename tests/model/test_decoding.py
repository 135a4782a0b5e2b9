"""Converting Azure's values to the program's form."""

import base64
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pulumi_amlcompute.model.schema import schedules
from pulumi_amlcompute.model.schema.kinds import SPECS

ARGUMENTS = {f"{kind}.{name}": arg for kind, spec in SPECS.items() for name, arg in spec.arguments().items()}
SCHEDULES = ARGUMENTS["ComputeInstance.schedules"]
SCRIPTS = ARGUMENTS["ComputeInstance.setup_scripts"]
WRONG_VALUES = ["", "text", "é", 0, 7, 2.5, 1e300, True, [], [None], [7], [[]], ["a"], {}, {"a": None}, {"a": [7]}]

CRON = {"action": "Stop", "triggerType": "Cron", "cron": {"expression": "0 1 * * *", "timeZone": "UTC"}}
PATTERN = {"hours": [3], "minutes": [0], "weekDays": ["Monday"], "monthDays": [1]}
RECURRENCE = {
    "action": "Start",
    "status": "Disabled",
    "triggerType": "Recurrence",
    "recurrence": {"frequency": "Week", "interval": 1, "startTime": "2030-01-31", "schedule": PATTERN},
}
SCRIPT = {"scriptSource": "inline", "scriptData": "bHM=", "scriptArguments": "-l", "timeout": "5m"}


def damaged_copies(value):
    """Yield copies of a JSON value in which one part is wrong, null or missing."""
    yield from WRONG_VALUES
    if isinstance(value, list):
        yield from ([item] for item in damaged_copies(value[0]))
    elif isinstance(value, dict):
        for key in value:
            yield {other: item for other, item in value.items() if other != key}
            yield from ({**value, key: item} for item in [None, *damaged_copies(value[key])])


def find_crashes(arg, values):
    """Return the values that are neither refused with ValueError nor decoded to something that can be compared."""
    crashes = []
    for value in values:
        try:
            with suppress(ValueError):
                decoded = arg.decode(value)
                arg.same(decoded, decoded)
        except Exception as error:
            crashes.append((value, error))
    return crashes


def test_a_value_of_the_wrong_type_raises_only_value_error():
    crashes = {name: find_crashes(arg, WRONG_VALUES) for name, arg in ARGUMENTS.items() if arg.path}

    assert {name: found for name, found in crashes.items() if found} == {}


@pytest.mark.parametrize(
    ("arg", "valid"),
    [(SCHEDULES, [CRON]), (SCHEDULES, [RECURRENCE]), (SCRIPTS, {"creationScript": SCRIPT})],
    ids=["cron", "recurrence", "script"],
)
def test_damage_anywhere_in_a_schedule_or_script_raises_only_value_error(arg, valid):
    assert arg.decode(valid)
    assert find_crashes(arg, damaged_copies(valid)) == []


@pytest.mark.parametrize(
    "entry", [{}, {"action": "Stop"}, {**CRON, "cron": {}}, {**CRON, "cron": {"expression": 5}}, {**CRON, "action": 1}]
)
def test_a_malformed_schedule_is_refused(entry):
    with pytest.raises(ValueError, match="validation error"):
        SCHEDULES.decode([entry])


def test_a_bug_in_decoding_is_not_mistaken_for_a_malformed_value(monkeypatch):
    monkeypatch.setattr(schedules, "drop_none", lambda schedule: schedule["typo"])

    with pytest.raises(KeyError):
        SCHEDULES.decode([CRON])


def test_nulls_extra_keys_and_an_incomplete_unused_trigger_are_ignored():
    entry = {"action": "stop", "id": "1", "status": None, "recurrence": {}, "cron": {"expression": "0 1 * * *"}}

    assert SCHEDULES.decode([entry]) == [{"action": "stop", "cron": "0 1 * * *"}]


def test_a_placeholder_for_a_computed_value_is_kept():
    computed = object()

    assert SCHEDULES.decode([{**CRON, "cron": {"expression": computed}}]) == [{"action": "stop", "cron": computed}]
    assert SCRIPTS.decode({"startupScript": {"scriptData": computed}}) == {"startup": {"path": computed}}


@settings(deadline=None)
@given(st.sampled_from(["", "\ufeff", "\r\n", "\0"]), st.text(st.characters(codec="utf-8"), min_size=1))
def test_an_inline_script_round_trips_exactly(prefix, text):
    scripts = {"creation": {"inline": prefix + text}}

    assert SCRIPTS.decode(SCRIPTS.encode(scripts)) == scripts


def test_a_script_that_is_not_utf8_can_still_be_read():
    script = {"scriptSource": "inline", "scriptData": base64.b64encode("echo é".encode("cp1252")).decode()}

    assert SCRIPTS.decode({"creationScript": script}) == {"creation": {"inline": "echo \ufffd"}}
