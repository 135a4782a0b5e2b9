"""Generates the TypeScript SDK, and uses it on the real engine with a stand-in for the Node language host.

This needs Node and the npm registry, so pytest does not find the file by its name. Run it with `make test-typescript`.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from amlcompute_sandbox.emulator import seed
from amlcompute_sandbox.engine.install import write_launcher
from pulumi_amlcompute_plugin.schema import load_schema
from support.grants import CONTRIBUTOR, DATASETS, READER, grant_writes, granted
from support.stack import Stack, assert_mentions, codes_in

ROOT = Path(__file__).parents[2]
MODELS = DATASETS.replace("datasets", "models")

HEADER = f"""
import * as amlcompute from "@pulumi/amlcompute";

const {{ ComputeIdentity, TrainingCluster }} = amlcompute.components;
const workspaceId = "{seed.WORKSPACE}";
const cluster = {{ workspaceId, vmSize: "Standard_DS3_v2" }};
const reads = {{ data: {{ accountId: "{seed.LAKE}", container: "datasets" }} }};
"""
SEPARATE_IDENTITIES = """
const first = new ComputeIdentity("first", {{ workspaceId, storage: {first} }});
new TrainingCluster("by-object", {{ ...cluster, identity: first }});

const second = new ComputeIdentity("second", {{ workspaceId, storage: {second} }});
new amlcompute.AmlCompute("by-id", {{ ...cluster, identityIds: [second.identityId] }});
"""
TOO_MANY_NODES = 'new TrainingCluster("train", { ...cluster, minNodes: 3, maxNodes: 2 });'
RETAINED_BY_A_TRANSFORM = """
import * as pulumi from "@pulumi/pulumi";

pulumi.runtime.registerResourceTransform(({ type, props, opts }) =>
    type.startsWith("pulumi-python:dynamic") ? { props, opts: { ...opts, retainOnDelete: true } } : undefined,
);
new amlcompute.AmlCompute("by-id", { ...cluster, vmPriority: "lowpriority" });
"""
WRONG_TYPES = """
// @ts-expect-error
new TrainingCluster("text", { ...cluster, maxNodes: "many" });
// @ts-expect-error
new amlcompute.AmlCompute("no-size", { workspaceId });
"""


def run(folder, *command, environment=None):
    result = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stdout + result.stderr


@pytest.fixture
def template(tmp_path, environment):
    """A stack for the template, in the state in which `pulumi install` leaves it."""
    home = Path(environment["PULUMI_HOME"])
    write_launcher(home / "plugins" / "language-nodejs-v1.0.0" / "pulumi-language-nodejs", "tools.sdks.node_host")
    environment = {**environment, "PYTHONPATH": os.pathsep.join([str(ROOT), environment.get("PYTHONPATH", "")])}

    folder = tmp_path / "project"
    new = ["new", ROOT / "templates" / "typescript", "--name=train", f"--dir={folder}", "--generate-only", "--yes"]
    run(tmp_path, "pulumi", *new, environment=environment)
    # The tests' own environment saves a minute of installing, but `pulumi install` cannot run on this link.
    (folder / "amlcompute" / "venv").symlink_to(sys.prefix)
    schema = tmp_path / "schema.json"
    schema.write_text(json.dumps(load_schema()))
    run(folder, "generate-sdk", schema, "sdks/amlcompute")
    run(folder, "npm", "install", "--no-audit", "--no-fund")
    # `check_types` runs the compiler, so Pulumi need not repeat that for each command.
    return Stack(folder, {**environment, "PULUMI_NODEJS_TRANSPILE_ONLY": "true"})


def write(stack, program):
    (stack.folder / "index.ts").write_text(HEADER + program)
    return stack


def check_types(stack):
    run(stack.folder, "node_modules/.bin/tsc", "--strict", "--noEmit")


def test_the_template_deploys_and_a_typescript_program_keeps_the_guard(template, outside, azure):
    """One story, because installing the SDK takes longer than anything else here."""
    stack = template
    check_types(stack)
    stack.deploy()
    stack.run("preview", "--diff", "--expect-no-changes")
    assert stack.exports() == {"computeName": "train"}
    assert outside.get("train")["properties"]["properties"]["scaleSettings"]["maxNodeCount"] == 8
    assert granted(azure) == {(DATASETS, READER), (MODELS, CONTRIBUTOR)}

    check_types(write(stack, WRONG_TYPES + SEPARATE_IDENTITIES.format(first="reads", second="{}")))

    preview = write(stack, TOO_MANY_NODES).preview(fails=True)
    assert_mentions(preview.messages, "minNodes", "maxNodes")
    assert "_nodes" not in preview.messages

    write(stack, SEPARATE_IDENTITIES.format(first="reads", second="reads")).deploy()
    outside.run_jobs("by-object", "fit")
    outside.run_jobs("by-id", "tune")
    since = len(azure.arm_requests)

    assert_revocation_is_refused(stack, "first-grant-data", "by-object", "fit", first="{}", second="reads")
    assert_revocation_is_refused(stack, "second-grant-data", "by-id", "tune", first="reads", second="{}")
    assert grant_writes(azure, since) == []

    outside.run_jobs("by-object")
    outside.run_jobs("by-id")
    # The old cluster would be left in the way of its replacement.
    assert_mentions(write(stack, RETAINED_BY_A_TRANSFORM).preview(fails=True).messages, "retainOnDelete")
    stack.destroy()
    assert outside.names() == outside.own
    assert granted(azure) == set()


def assert_revocation_is_refused(stack, grant, cluster, job, **storage):
    """The preview names the job, which it can do only if the cluster knows its identity's roles. Then `up` refuses."""
    preview = write(stack, SEPARATE_IDENTITIES.format(**storage)).preview()
    assert preview.operations == {grant: "delete"}
    assert "jobs-running" in preview.codes
    assert_mentions(preview.messages, cluster, job)

    output = stack.failing_up()
    assert "jobs-running" in codes_in(output), output
    assert_mentions(output, cluster, job)
