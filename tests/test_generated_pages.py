"""The generated pages leave nothing out. tests/model/test_signatures.py checks that they are up to date."""

import json
import re

import pytest
import typer
from tools import generate

from pulumi_amlcompute.cli.main import app
from pulumi_amlcompute.model.schema.kinds import SPECS
from release import surface
from support.shared import REPOSITORY

VERBS = typer.main.get_command(app).commands


def read_tables():
    """Return the name and the default in each row, by the names in the table's marker."""
    tables = re.findall(r"<!-- arguments: (.+) -->\n\n(?:A change.*\n\n)?((?:\|.*\n)*)", generate.REFERENCE.read_text())
    return {tuple(names.split()): re.findall(r"^\| `(\w+)` \| (.*?) \|", rows, re.MULTILINE) for names, rows in tables}


@pytest.mark.parametrize("kind", SPECS)
def test_each_argument_of_a_resource_is_listed_once(kind):
    listed = [name for kinds, rows in read_tables().items() if kind in kinds for name, _ in rows]

    assert sorted(listed) == sorted(SPECS[kind].arguments())


@pytest.mark.parametrize(
    ("name", "required"),
    [
        ("AmlCompute", ["vm_size"]),
        ("TrainingCluster", ["workspace_id", "vm_size"]),
        ("ComputeIdentity", ["workspace_id"]),
        ("ComputeSubnet", ["virtual_network_id", "address_prefix", "egress"]),
        ("StorageAccess", ["account_id"]),
        ("Grant", ["scope", "role"]),
    ],
)
def test_the_required_arguments_come_first(name, required):
    rows = read_tables()[name,]

    assert rows[: len(required)] == [(argument, "required") for argument in required]
    assert "required" not in [default for _, default in rows[len(required) :]]


@pytest.mark.parametrize("verb", VERBS)
def test_each_option_of_a_verb_is_in_its_row_or_names_the_workspace(verb):
    verbs, _, workspace = generate.COMMAND.read_text().partition("## Naming the workspace")
    (usage,) = re.findall(rf"^\| `{verb}\b(.*?)` \|", verbs, re.MULTILINE)
    listed = re.findall(r"--[\w-]+", usage)
    if "[WORKSPACE]" in usage:
        listed += re.findall(r"^\| `(--[\w-]+)", workspace, re.MULTILINE)
    flags = [flag for parameter in VERBS[verb].params for flag in parameter.opts if flag.startswith("--")]

    assert sorted(listed) == sorted(flags)


def test_the_next_snapshot_finds_the_rule_ids_of_the_last_release_and_only_real_ones():
    released = json.loads((REPOSITORY / "tests/fixtures/release-9d95d04/surface.json").read_text())["rule_ids"]
    documented = surface.find_documented_rule_ids(REPOSITORY / "docs")

    assert set(released) - documented == {"preview"}  # That was a value of the report's key `rule`, and no code.
    assert documented - surface.find_possible_rule_ids() == set()
