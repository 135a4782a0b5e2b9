"""Runs a user's Pulumi project for one test, with the real engine, against an emulator of its own."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from typing_extensions import Self

from pulumi_amlcompute.project_files import find_project

from ..emulator.server import Emulator
from ..engine.install import find_engine
from ..errors import SandboxError
from ..isolation import STACK, install_plugins_for, refuse_real_logins, sandbox_environment
from ..outside import Outside
from ..running import running
from . import config_files
from .results import Result, find_changes, find_codes

_PROVISIONING_SECONDS = 0.05


class Sandbox(Outside):
    """A Pulumi project with an empty stack and a newly seeded Azure, for the duration of a `with` block.

    State and config are kept in a temporary folder, so the project's files and its `.amlcompute-sandbox` do not change.
    A method that takes a compute wants its name in Azure, or its ARM id.

    Args:
        folder: The folder that holds Pulumi.yaml, or a folder below that one.
        stack: The stack's name. Its config file is used, if the project has one.
    """

    config: dict[str, Any]
    """Config values that override the stack's file in each later command. None removes a key."""

    def __init__(self, folder: str | os.PathLike[str], *, stack: str = STACK) -> None:
        start = Path(folder).resolve()
        project_file = find_project(start) if start.is_dir() else None
        if project_file is None:
            raise SandboxError(f"{start} is not in a Pulumi project. Pass the folder of Pulumi.yaml to Sandbox(...).")
        super().__init__(lambda: self._require_emulator().azure)
        self.config = {}
        self._project_file = project_file
        self._project_name = config_files.read_project_name(project_file)
        self._stack = stack
        self._emulator: Emulator | None = None

    def __enter__(self) -> Self:
        self._engine = find_engine(_print_progress)
        with ExitStack() as cleanup:
            self._home = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="amlcompute-test-")))
            started = running(self._home, self._engine, provisioning_seconds=_PROVISIONING_SECONDS)
            self._emulator = cleanup.enter_context(started).emulator
            cleanup.callback(setattr, self, "_emulator", None)
            install_plugins_for(self._project_file, self._home, self._engine, _print_progress)
            self._create_stack()
            self._cleanup = cleanup.pop_all()
        return self

    def __exit__(self, *exception: object) -> None:
        self._cleanup.close()

    def preview(self, *flags: str, check: bool = True) -> Result:
        """Run `pulumi preview` with these flags. With `check`, raise an error that shows the output if it fails."""
        return self._deploy(["preview", *flags], check)

    def up(self, *flags: str, check: bool = True) -> Result:
        """Run `pulumi up --yes` with these flags. With `check`, raise an error that shows the output if it fails."""
        return self._deploy(["up", "--yes", *flags], check)

    def destroy(self, *flags: str, check: bool = True) -> Result:
        """Run `pulumi destroy --yes` with these flags. With `check`, raise an error if it fails."""
        return self._deploy(["destroy", "--yes", *flags], check)

    def outputs(self) -> dict[str, Any]:
        """Return the stack's outputs, with secrets in plain text."""
        self._require_emulator()
        return dict(json.loads(self._run(["stack", "output", "--json", "--show-secrets"], self._home).stdout))

    set_schedule = Outside.add_schedule

    def edit_cluster(
        self,
        cluster: str,
        *,
        min_nodes: int | None = None,
        max_nodes: int | None = None,
        tags: Mapping[str, str] | None = None,
    ) -> None:
        """Call `edit` with the settings that a cluster has."""
        self.edit(cluster, min_nodes=min_nodes, max_nodes=max_nodes, tags=tags)

    def _require_emulator(self) -> Emulator:
        if self._emulator is None:
            raise SandboxError("the sandbox is not running. Use it inside `with Sandbox(...) as sandbox:`.")
        return self._emulator

    @property
    def _config_file(self) -> Path:
        return self._home / f"Pulumi.{self._stack}.yaml"

    def _create_stack(self) -> None:
        """Create the stack from an empty project of the same name, because Pulumi writes to the stack's config file."""
        (self._home / "Pulumi.yaml").write_text(json.dumps({"name": self._project_name, "runtime": "python"}))
        self._config_file.write_text(config_files.read_stack_config(self._project_file, self._stack), "utf-8")
        refuse_real_logins(self._project_file, self._home, ["pulumi", "--stack", self._stack])
        self._run(["stack", "init", self._stack], self._home)
        self._stack_config = self._config_file.read_text("utf-8")

    def _deploy(self, arguments: Sequence[str], check: bool) -> Result:
        self._require_emulator()
        config = config_files.with_config(self._stack_config, self._project_name, self.config)
        self._config_file.write_text(config, "utf-8")
        event_log = self._home / "events.jsonl"
        event_log.write_text("")
        command = [*arguments, "--config-file", str(self._config_file), "--event-log", str(event_log)]
        refuse_real_logins(self._project_file, self._home, ["pulumi", *command])
        process = self._run(command, self._project_file.parent, check)
        output = process.stdout + process.stderr
        events = [json.loads(line) for line in event_log.read_bytes().splitlines()]
        changes = find_changes(events, is_preview=arguments[0] == "preview")
        return Result(succeeded=process.returncode == 0, codes=find_codes(output), changes=changes, output=output)

    def _run(self, arguments: Sequence[str], folder: Path, check: bool = True) -> subprocess.CompletedProcess[str]:
        # Built for each command, so that a test can set a variable such as AMLCOMPUTE_FORCE in between.
        environment = sandbox_environment(self._home, self._require_emulator(), self._engine)
        # Pulumi accepts --event-log only with its debug commands on.
        environment |= {"PULUMI_STACK": self._stack, "PULUMI_DEBUG_COMMANDS": "true"}
        process = subprocess.run(
            ["pulumi", "--non-interactive", "--color=never", *arguments],
            cwd=folder,
            env=environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
        )
        if check and process.returncode:
            raise SandboxError(f"`pulumi {arguments[0]}` failed:\n{process.stdout}{process.stderr}")
        return process


def _print_progress(message: str) -> None:
    print(message, file=sys.stderr)
