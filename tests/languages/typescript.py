"""Generates the TypeScript SDK, and uses it on the real engine with a stand-in for the Node language host.

This needs Node and the npm registry, so pytest does not find the file by its name. Run it with `make test-typescript`.
"""

import shutil
import subprocess
from pathlib import Path

import pytest

from amlcompute_sandbox.emulator import seed

ROOT = Path(__file__).parents[2]
SCHEMA = ROOT / "plugin" / "pulumi_amlcompute_plugin" / "schema.json"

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
WRONG_TYPES = """
// @ts-expect-error
new TrainingCluster("text", { ...cluster, maxNodes: "many" });
// @ts-expect-error
new amlcompute.AmlCompute("no-size", { workspaceId });
"""


def run(folder, *command):
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stdout + result.stderr


@pytest.fixture
def project(tmp_path):
    """The template, with the SDK where `pulumi package add` puts it."""
    folder = shutil.copytree(ROOT / "templates" / "typescript", tmp_path / "project")
    run(folder, "generate-sdk", SCHEMA, "sdks/amlcompute")
    run(folder, "npm", "install", "--no-audit", "--no-fund")
    return folder
