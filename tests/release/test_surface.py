"""What a release made public keeps working. Later commits may add to it, and may not remove or change any of it."""

import copy
import json
import runpy
import subprocess
import sys
from pathlib import Path
from typing import TYPE_CHECKING, overload

import pytest

SURFACE_SCRIPT = Path(__file__).with_name("surface.py")
FIXTURES = Path(__file__).parents[1] / "fixtures"
SNAPSHOTS = {file.parent.name: json.loads(file.read_text()) for file in sorted(FIXTURES.glob("release-*/surface.json"))}
RELEASE = SNAPSHOTS["release-9d95d04"]
CLUSTER = "python/pulumi_amlcompute/AmlCompute"
REMOVED = object()
ANNOUNCED_BREAKS = {
    "json_keys/report/.findings[].rule",
    "rule_ids/preview",
    "rule_ids/access-not-checked",
    "rules_found/report/preview",
    "rules_found/report/quota-shared",
    "rules_found/report/account-wide-write",
    "rules_found/doctor/no-identity",
    "rules_found/doctor/blob-role",
}
"""CHANGELOG.md has the upgrade step for each of these."""


def find_breaks(released, current, path=()):
    """Yield (path, fault) for each way in which code written for `released` could fail on `current`.

    A mapping may gain keys and a list may gain items, except that a list named `required` may only lose them.
    """
    where = "/".join(path)
    if isinstance(released, dict) and isinstance(current, dict):
        for key, value in released.items():
            if key in current:
                yield from find_breaks(value, current[key], (*path, key))
            else:
                yield "/".join((*path, key)), "removed"
    elif isinstance(released, list) and isinstance(current, list):
        if path[-1] == "required":
            yield from ((f"{where}/{item}", "now required") for item in current if item not in released)
        else:
            yield from ((f"{where}/{item}", "removed") for item in released if item not in current)
    elif released != current:
        yield where, f"changed from {released!r} to {current!r}"


def alter(surface, path, value):
    """Return a copy in which the key or list item at `path` is set, added or REMOVED."""
    altered = copy.deepcopy(surface)
    *parents, last = path.split("/")
    container = altered
    for key in parents:
        container = container[key]
    if isinstance(container, list) and value is REMOVED:
        container.remove(last)
    elif isinstance(container, list):
        container.append(last)
    elif value is REMOVED:
        del container[last]
    else:
        container[last] = value
    return altered


@pytest.fixture(scope="module")
def current(tmp_path_factory):
    folder = tmp_path_factory.mktemp("surface")
    result = subprocess.run([sys.executable, SURFACE_SCRIPT], cwd=folder, capture_output=True, text=True, timeout=300)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


@pytest.mark.parametrize("release", SNAPSHOTS)
def test_everything_that_a_release_made_public_is_still_there(current, release):
    assert [each for each in find_breaks(SNAPSHOTS[release], current) if each[0] not in ANNOUNCED_BREAKS] == []


@pytest.mark.parametrize("release", SNAPSHOTS)
def test_a_snapshot_has_keys_for_every_verb_that_prints_json(release):
    snapshot = SNAPSHOTS[release]
    verbs = {name for name, verb in snapshot["verbs"].items() if "--output" in verb["parameters"]}

    assert {name for name, keys in snapshot["json_keys"].items() if keys} == verbs


@pytest.mark.parametrize(
    ("path", "value"),
    [
        (CLUSTER, REMOVED),
        (f"{CLUSTER}/attributes/principal_id", REMOVED),
        (f"{CLUSTER}/methods/get", REMOVED),
        (f"{CLUSTER}/constructor/parameters/vm_size", REMOVED),
        (f"{CLUSTER}/constructor/parameters/max_nodes/default", "8"),
        (f"{CLUSTER}/constructor/parameters/resource_name/passed_by/position 0", REMOVED),
        (f"{CLUSTER}/constructor/required/colour", True),
        ("python/pulumi_amlcompute/Schedule/keys/cron", REMOVED),
        ("python/pulumi_amlcompute.workspace/NotFound/bases/LookupError", REMOVED),
        ("python/pulumi_amlcompute_components/TrainingCluster/constructor/parameters/max_nodes", REMOVED),
        ("seed/REGION", "westus"),
        ("verbs/doctor", REMOVED),
        ("verbs/list/parameters/--resource-group/flags/-g", REMOVED),
        ("verbs/list/parameters/--output/default", "json"),
        ("amlcompute-sandbox/--fault", REMOVED),
        ("config_keys/amlcompute:whenBusy", REMOVED),
        ("variables/AMLCOMPUTE_TAKE", REMOVED),
        ("rule_ids/no-quota", REMOVED),
        ("json_keys/doctor/[].findings[].evidence", REMOVED),
        ("json_keys/report/.changes[].jobs.busy_nodes", REMOVED),
    ],
)
def test_a_removal_or_a_change_is_a_break(path, value):
    breaks = find_breaks(RELEASE, alter(RELEASE, path, value))

    assert [where for where, _ in breaks] == [path]


@pytest.mark.parametrize(
    ("path", "value"),
    [
        ("python/pulumi_amlcompute/Provider", {}),
        (f"{CLUSTER}/constructor/parameters/colour", {"passed_by": ["keyword"], "default": "None"}),
        ("python/pulumi_amlcompute_components/TrainingCluster/constructor/required/vm_size", REMOVED),
        ("amlcompute/parameters/--version", {}),
        ("json_keys/report/.findings[].code", True),
    ],
)
def test_an_addition_or_a_looser_requirement_is_no_break(path, value):
    assert list(find_breaks(RELEASE, alter(RELEASE, path, value))) == []


class Released:
    def __init__(self, name, *, vm_size=None): ...


class RequiredUnderTypeChecking:
    if TYPE_CHECKING:

        def __init__(self, name, *, vm_size: str): ...

    else:

        def __init__(self, name, **arguments): ...


class RequiredInAnOverload:
    @overload
    def __init__(self, name, *, vm_size: str): ...
    def __init__(self, name, *, vm_size=None): ...


class RequiredAtRunTime:
    def __init__(self, name, *, vm_size: str): ...


@pytest.mark.parametrize(
    ("later", "compatible"),
    [(RequiredUnderTypeChecking, True), (RequiredInAnOverload, True), (RequiredAtRunTime, False)],
)
def test_a_parameter_may_become_required_for_type_checkers_only(later, compatible):
    script = runpy.run_path(str(SURFACE_SCRIPT))

    def describe(cls):
        return script["describe_function"](cls.__init__, script["find_declared_keywords"]([cls]))

    breaks = list(find_breaks(describe(Released), describe(later)))

    assert (breaks == []) is compatible
