"""Starts a sandbox: locks its folder, serves the emulator, saves the emulator's state, and runs commands against it."""

import json
import os
import signal
import subprocess
import threading
import time
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from .emulator.azure import Azure
from .emulator.cloud import Cloud
from .emulator.compute_records import render_compute
from .emulator.faults import Fault
from .emulator.operations import prune_old_operations
from .emulator.seed import seeded_world
from .emulator.server import Emulator
from .emulator.world import World, reporting_damage
from .engine.install import Engine
from .errors import SandboxError
from .isolation import STACK, environment_for, sandbox_environment
from .outside import Outside

HOME_VARIABLE = "AMLCOMPUTE_SANDBOX_HOME"
"""Tells a command the folder of the sandbox in which it runs."""

_SAVE_INTERVAL_SECONDS = 0.5
_ACTION_TIMEOUT_SECONDS = 30


@dataclass(frozen=True)
class Sandbox:
    """A running emulator, and the environment variables that point a command at it."""

    emulator: Emulator
    environment: dict[str, str]

    def select_stack(self, project_folder: Path) -> None:
        """Select the sandbox's Pulumi stack, and create it if it does not exist."""
        command = ["pulumi", "stack", "select", "--create", "--non-interactive", STACK]
        result = subprocess.run(command, cwd=project_folder, env=self.environment, capture_output=True, text=True)
        if result.returncode:
            raise SandboxError(f"the stack {STACK!r} could not be selected: {result.stderr.strip()}")

    def run(self, command: Sequence[str], folder: Path | None = None) -> int:
        """Run a command, and return its exit status. As in a shell, a command killed by signal N gives 128 + N."""
        try:
            process = subprocess.Popen(command, cwd=folder, env=environment_for(command, self.environment))
        except OSError as error:
            raise SandboxError(f"{command[0]!r} could not be started ({error.strerror}). Check the command.") from None
        # Ignore Ctrl-C here: the terminal also sends it to the command, which needs the emulator until it has exited.
        handlers = {signal.SIGINT: lambda *_: None, signal.SIGTERM: lambda *_: process.terminate()}
        previous_handlers = {number: signal.signal(number, handler) for number, handler in handlers.items()}
        try:
            status = process.wait()
        finally:
            for number, handler in previous_handlers.items():
                signal.signal(number, handler)
        return status if status >= 0 else 128 + abs(status)


@contextmanager
def running(home: Path, engine: Engine, faults: Sequence[Fault] = (), **cloud_settings: Any) -> Iterator[Sandbox]:
    """Run a sandbox for the duration of a `with` block.

    The emulator's state and Pulumi's are kept in `home`. `cloud_settings` are passed to `Cloud`.
    Raise SandboxError if another sandbox is using `home`.
    """
    home.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(home / "lock").acquire(blocking=False)
    except Timeout:
        raise SandboxError(
            f"another sandbox is using {home}. Run your command inside that sandbox, or wait until it exits."
        ) from None
    with lock:
        _ignore_in_git(home)
        world_file = home / "world.json"
        cloud = open_cloud(world_file, **cloud_settings)
        azure = Azure(cloud, faults)
        with _autosave(azure, world_file), Emulator(azure) as emulator:
            yield Sandbox(emulator, {**sandbox_environment(home, emulator, engine), HOME_VARIABLE: str(home)})


def _ignore_in_git(home: Path) -> None:
    _replace_file(home / ".gitignore", "*\n")


def act_outside(home: Path, action: str, arguments: dict[str, Any]) -> str | None:
    """Call a method of `Outside` on the world in `home`, and return its result once the world is saved.

    Only the holder of the lock may change the world. The request is therefore left in a file, for a running sandbox
    to answer. If none runs, or it exits first, this process takes the lock and answers the request itself.
    """
    home.mkdir(parents=True, exist_ok=True)
    request = home / f"{uuid.uuid4()}.request"
    answer = request.with_suffix(".answer")
    world_file = home / "world.json"
    deadline = time.monotonic() + _ACTION_TIMEOUT_SECONDS
    try:
        _replace_file(request, json.dumps([action, arguments]))
        while not answer.exists():
            if time.monotonic() > deadline:
                raise SandboxError(f"the sandbox that is using {home} does not answer. End it, and try again.")
            with suppress(Timeout), FileLock(home / "lock", timeout=0.05):
                _ignore_in_git(home)
                _answer_requests(Azure(open_cloud(world_file)), world_file)
        outcome = json.loads(answer.read_bytes())
    finally:
        request.unlink(missing_ok=True)
        answer.unlink(missing_ok=True)
    if "error" in outcome:
        raise SandboxError(outcome["error"])
    result: str | None = outcome["result"]
    return result


def _answer_requests(azure: Azure, world_file: Path) -> None:
    """Carry out the requests that `act_outside` has left. The caller holds the folder's lock."""
    for request in world_file.parent.glob("*.request"):
        try:
            content = request.read_bytes()
            request.unlink()
        except FileNotFoundError:  # Its sender has given up.
            continue
        try:
            with reporting_damage(world_file):
                action, arguments = json.loads(content)
                outcome = {"result": getattr(Outside(lambda: azure), action)(**arguments)}
            _save_world(azure, world_file)
        except SandboxError as error:
            outcome = {"error": str(error)}
        _replace_file(request.with_suffix(".answer"), json.dumps(outcome))


def open_cloud(world_file: Path, **cloud_settings: Any) -> Cloud:
    """Return the cloud of a world.json, or a new one if there is no file. Raise SandboxError if it is damaged."""
    world = World.load(world_file) if world_file.exists() else seeded_world()
    cloud = Cloud(world, **cloud_settings)
    with reporting_damage(world_file):
        prune_old_operations(world, cloud.clock())
        # Render every compute, so that a damaged record fails now and not halfway through the user's command.
        for compute in world.computes.values():
            render_compute(compute)
    return cloud


@contextmanager
def _autosave(azure: Azure, world_file: Path) -> Iterator[None]:
    """Save the world after write requests and on exit, so that it agrees with Pulumi's state even after a kill.

    The same thread answers `act_outside`, so that no two saves overlap.
    """
    stopped = threading.Event()

    def save_after_writes() -> None:
        requests_seen = 0
        while not stopped.wait(_SAVE_INTERVAL_SECONDS):
            new_requests = azure.requests[requests_seen:]
            # A failed save is tried again in the next round. The one on exit reports the failure.
            with suppress(SandboxError, OSError):
                _answer_requests(azure, world_file)
                if any(request.method != "GET" for request in new_requests):
                    _save_world(azure, world_file)
                requests_seen += len(new_requests)

    thread = threading.Thread(target=save_after_writes, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stopped.set()
        thread.join()
        _save_world(azure, world_file)


def _save_world(azure: Azure, world_file: Path) -> None:
    with azure.lock:
        text = azure.cloud.world.dumps()
    _replace_file(world_file, text)


def _replace_file(path: Path, text: str) -> None:
    """Write and then rename, so that a kill or a full disk leaves the earlier file whole."""
    draft = path.with_suffix(".draft")
    try:
        with draft.open("w") as stream:
            stream.write(text)
            stream.flush()
            os.fsync(stream.fileno())  # Some file systems report a full disk only now.
        draft.replace(path)
    except OSError as error:
        with suppress(OSError):
            draft.unlink()
        cause = f"{path} could not be saved ({error.strerror}), so any earlier version is unchanged."
        raise SandboxError(f"{cause} Free some space, or check the folder's permissions.") from None
