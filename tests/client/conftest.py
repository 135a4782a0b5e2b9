"""Fixtures that run the client and the `amlcompute` command in this process, against the emulator."""

import sys
from dataclasses import dataclass

import pytest

from amlcompute_sandbox.emulator import seed
from pulumi_amlcompute import Workspace
from pulumi_amlcompute.arm.client import ArmClient
from pulumi_amlcompute.cli.main import main
from support.loopback import client_for


@pytest.fixture
def workspace(bench, monkeypatch):
    """Every client of the test reaches the bench's emulator, in this process."""
    monkeypatch.setattr(ArmClient, "logged_in", lambda: client_for(bench.azure, bench.clock))
    return Workspace(seed.WORKSPACE)


@pytest.fixture
def box(bench):
    """A running instance, dev-box. The request log starts after it."""
    bench.driver("dev-box", "ComputeInstance").up()
    bench.azure.requests.clear()
    return bench.outside.record("dev-box")


@dataclass
class Result:
    status: int
    out: str
    err: str

    @property
    def rows(self):
        return [line.split() for line in self.out.splitlines()]


@pytest.fixture
def amlcompute(workspace, monkeypatch, capsys, tmp_path):
    """Run the command in a directory whose config.json names the workspace."""
    (tmp_path / "config.json").write_text(f'{{"Scope": "{workspace.id}"}}')
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("COLUMNS", raising=False)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["amlcompute", *arguments])
        with pytest.raises(SystemExit) as ended:
            main()
        return Result(ended.value.code, *capsys.readouterr())

    return run
