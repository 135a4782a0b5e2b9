"""Every reader gives a result or a coded error for a valid input that was cut off or changed. Anything else fails."""

import copy
import json
import random
from contextlib import suppress
from datetime import date
from pathlib import Path
from unittest import mock

import pytest
import yaml

from amlcompute_sandbox import running
from amlcompute_sandbox.emulator import seed
from amlcompute_sandbox.errors import SandboxError
from pulumi_amlcompute import AmlComputeError
from pulumi_amlcompute.comment import posting
from pulumi_amlcompute.comment.body import AZURE_REPOS_MARKDOWN
from pulumi_amlcompute.convert import program
from pulumi_amlcompute.convert.files import convert_files
from pulumi_amlcompute.report import reviewing
from pulumi_amlcompute.report.build import build_report
from pulumi_amlcompute.report.markdown import MARKER, render_comment
from pulumi_amlcompute.report.previews import load_preview
from pulumi_amlcompute.user_files import read_file
from pulumi_amlcompute.workspace.config import read_config
from support.convertible import CLUSTER, INSTANCE, TEMPLATE, arm_cluster, ray_file, template
from support.loopback import client_for, virtual_azure

ROUNDS = 60
FIXTURES = Path(__file__).parent / "fixtures"
FRAGMENTS = [
    *(character.encode() for character in "\"'\\[]{}(),:#&*!|`\n\r\t\0\u2028\xb2"),
    *(b"/*", b"//", b"---\n", b"<<: ", b"\xff", b"\\ud800", b'"\\UFFFFFFFF"', b"NaN", b"9" * 5000, b"[" * 2000),
]
VALUES = [None, "", "x", "\ud800", "[secret]", "[x(]", -1, 1.5, 10**400, True, [], [None], [[]], {}, {"x": {}}]


def convert(file, *others):
    return convert_files([(file.name, read_file(file)), *others], date(2026, 1, 1)).text


def convert_parameters(file):
    declared = {"nodes": {"type": "int"}, "size": {"type": "string"}, "tags": {"type": "object"}}
    settings = {"vmSize": "[parameters('size')]", "scaleSettings": {"maxNodeCount": "[parameters('nodes')]"}}
    cluster = arm_cluster(top={"tags": "[parameters('tags')]"}, **settings)
    return convert(file, ("template", template(cluster, parameters=declared)))


def report(file):
    preview = load_preview(file, lambda message: None)
    with mock.patch.object(reviewing.ArmClient, "logged_in", return_value=client_for(*virtual_azure())):
        comment = render_comment(build_report([preview], reviewing.review_previews([preview], print), set(), None))
    assert all(error.diagnostic.code for error in preview.errors)
    return comment if not preview.errors else None


def comment(file):
    return AZURE_REPOS_MARKDOWN.compose(posting._read_report(file), "label")


def world(file):
    return running.open_cloud(file)


REPORT = f"{MARKER}\n## Title\n| a | b |\n| `x` | y<br>z |\n<details><summary>More</summary>\n\ntext\n</details>\n"
PARAMETERS = {
    "$schema": "https://schema.management.azure.com/schemas/2019-04-01/deploymentParameters.json#",
    "parameters": {"nodes": {"value": 20}, "size": {"value": "Standard_D8ds_v5"}, "tags": {"value": {"a": "b"}}},
}
TERRAFORM_ATTRIBUTES = {
    "id": f"{seed.WORKSPACE}/computes/gpu",
    "vm_size": "STANDARD_D8DS_V5",
    "vm_priority": "Dedicated",
    "scale_settings": [{"min_node_count": 0, "max_node_count": 2, "scale_down_nodes_after_idle_duration": "PT2M"}],
    "identity": [{"type": "UserAssigned", "identity_ids": [seed.IDENTITY]}],
    "ssh": [{"admin_username": "admin1", "admin_password": "hunter2"}],
    "tags": {"team": "vision"},
}
TERRAFORM_RESOURCE = {"mode": "managed", "type": "azurerm_machine_learning_compute_cluster", "name": "gpu"}
TERRAFORM_INSTANCES = [{"index_key": 0, "attributes": TERRAFORM_ATTRIBUTES}]
TERRAFORM_STATE = {
    "version": 4,
    "terraform_version": "1.9.0",
    "resources": [{**TERRAFORM_RESOURCE, "module": "module.ml", "instances": TERRAFORM_INSTANCES}],
}
TERRAFORM_MODULE = {
    "address": "module.ml",
    "resources": [{**TERRAFORM_RESOURCE, "index": "a", "values": TERRAFORM_ATTRIBUTES}],
}
TERRAFORM_SHOWN = {"format_version": "1.0", "values": {"root_module": {"child_modules": [TERRAFORM_MODULE]}}}
# Each reader, with the name and the text of a valid file.
READERS = {
    "preview": (report, "preview.json", (FIXTURES / "release-9d95d04" / "preview-changes.json").read_text()),
    "az-cluster": (convert, "cluster.yml", CLUSTER),
    "az-instance": (convert, "instance.yml", INSTANCE),
    "rest": (convert, "body.json", json.dumps(arm_cluster("gpu"), indent=1)),
    "template": (convert, "template.json", TEMPLATE),
    "parameters": (convert_parameters, "parameters.json", json.dumps(PARAMETERS, indent=1)),
    "terraform-state": (convert, "state.json", json.dumps(TERRAFORM_STATE, indent=1)),
    "terraform-show": (convert, "shown.json", json.dumps(TERRAFORM_SHOWN, indent=1)),
    "ray": (convert, "ray.yml", ray_file()),
    "workspace-config": (read_config, "config.json", json.dumps({"Id": None, "Scope": seed.WORKSPACE})),
    "comment": (comment, "report.md", REPORT),
    "world": (world, "world.json", (FIXTURES / "state-1" / "world.json").read_text()),
}


def damage_text(text, chance):
    """Cut the text off, or put a fragment in place of a part of it."""
    content = text.encode()
    position = chance.randrange(len(content))
    if chance.random() < 0.25:
        return content[:position]
    return content[:position] + chance.choice(FRAGMENTS) + content[position + chance.choice([0, 1, 20]) :]


def places_in(value):
    keys = value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    for key in keys:
        yield value, key
        yield from places_in(value[key])


def damage_value(document, chance):
    """Remove or replace one value, at any depth."""
    document = copy.deepcopy(document)
    container, key = chance.choice(list(places_in(document)))
    if chance.random() < 0.2:
        del container[key]
    else:
        container[key] = chance.choice(VALUES)
    return json.dumps(document, default=str).encode()


@pytest.fixture(autouse=True)
def compile_in_place_of_formatting(monkeypatch):
    """Starting the formatter for each program would take most of the time."""

    def check_output(command, input, encoding):
        compile(input.encode(encoding), "program", "exec")
        return input

    monkeypatch.setattr(program.subprocess, "check_output", check_output)


@pytest.mark.parametrize("kind", READERS)
def test_a_damaged_file_gives_a_result_or_a_coded_error(kind, tmp_path):
    read, name, text = READERS[kind]
    file = tmp_path / name
    file.write_text(text)
    assert read(file)

    chance = random.Random(kind)
    damaged = [damage_text(text, chance) for _ in range(ROUNDS)]
    if file.suffix != ".md":
        document = json.loads(text) if file.suffix == ".json" else yaml.safe_load(text)
        damaged += [damage_value(document, chance) for _ in range(ROUNDS)]
    for content in damaged:
        file.write_bytes(content)  # After a failure, the file holds the input that caused it.
        with suppress(AmlComputeError, SandboxError):
            read(file)
