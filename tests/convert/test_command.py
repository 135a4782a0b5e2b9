"""`amlcompute convert` as a process, with no login."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from amlcompute_sandbox.emulator import seed
from pulumi_amlcompute.convert.program import Program
from support.convertible import CLUSTER
from support.programs import only
from support.shared import REPOSITORY

CONFIG = json.dumps({"subscription_id": seed.SUBSCRIPTION, "resource_group": "sandbox", "workspace_name": "managed"})


@pytest.fixture
def convert(tmp_path):
    (tmp_path / "cluster.yml").write_text(CLUSTER, encoding="utf-8")
    (tmp_path / "sitecustomize.py").write_text("import socket\nsocket.socket.connect = None\n")

    def run(*arguments, piped=b""):
        command = [Path(sys.executable).with_name("amlcompute"), "convert", *arguments]
        variables = {"PATH": os.defpath, "LC_ALL": "C", "PYTHONPATH": str(tmp_path)}
        result = subprocess.run(command, cwd=tmp_path, env=variables, input=piped, capture_output=True)
        return result.returncode, result.stdout.decode(), result.stderr.decode()

    return run


def test_the_program_goes_to_standard_output_and_warnings_beside_it(convert):
    status, program, errors = convert("-", piped=(CLUSTER + '"\\e[31m": 1\n').encode("utf-16"))

    assert (status, only(Program(program, []))["tags"]["équipe"]) == (0, "日本語")
    assert errors.startswith("warning: [ignored-key] standard input, line 19, '\\x1b[31m': ")


@pytest.mark.slow
def test_the_workspace_comes_from_options_or_a_config_json(convert, tmp_path):
    def arguments(*more):
        return only(Program(convert("cluster.yml", *more)[1], []), {"workspaceId": "from config"})

    (tmp_path / "other.json").write_text(CONFIG)
    assert arguments("other.json")["workspace_id"] == seed.MANAGED_WORKSPACE
    (tmp_path / "config.json").write_text("{}")
    assert arguments()["workspace_id"] == "from config"
    (tmp_path / "config.json").write_text(CONFIG)
    assert arguments()["workspace_id"] == seed.MANAGED_WORKSPACE
    assert arguments("--workspace-id", seed.WORKSPACE)["workspace_id"] == seed.WORKSPACE
    assert arguments("-g", "a", "-w", "b").items() > {"resource_group_name": "a", "workspace_name": "b"}.items()


@pytest.mark.slow
def test_one_bad_file_gives_no_program(convert, tmp_path):
    with (tmp_path / "huge.yml").open("wb") as huge:
        huge.truncate(51 * 2**20)

    for file, code in {"huge.yml": "file-over-limit", "missing\x1b.yml": "unreadable-file"}.items():
        status, program, errors = convert("cluster.yml", file)
        assert (status, program) == (1, "")
        assert errors.startswith(f"error: [{code}] {ascii(file)[1:-1]}: ")
    assert convert("cluster.yml", "-g", "alone")[0] == 2


def test_the_program_in_the_docs_is_what_the_command_prints(convert):
    page = (REPOSITORY / "docs" / "bring.md").read_text()
    file, _, rest = page.partition("```yaml\n")[2].partition("```")

    assert convert("-", piped=file.encode())[1] == rest.partition("```python\n")[2].partition("```")[0]
