"""Finds a Pulumi CLI for the sandbox, and installs one if there is none.

The sources are tried in this order: a `pulumi` on PATH, the sandbox's cache, the official download, a build with Go.
The YAML language host is built only for a project that needs it, and only if the CLI came without one.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from ..errors import SandboxError

VERSION = "3.277.0"
YAML_HOST = "pulumi-language-yaml"
YAML_HOST_VERSION = "1.36.0"

_GO_PACKAGE = "github.com/pulumi/pulumi/pkg/v3/cmd/pulumi"
_GO_VERSION_SYMBOL = "github.com/pulumi/pulumi/sdk/v3/go/common/version.Version"
_YAML_GO_PACKAGE = f"github.com/pulumi/pulumi-yaml/cmd/{YAML_HOST}"
_YAML_GO_VERSION_SYMBOL = "github.com/pulumi/pulumi-yaml/pkg/version.Version"
_DOWNLOAD_TIMEOUT_SECONDS = 300
_PROGRESS_INTERVAL_SECONDS = 10
_DOWNLOAD_SCRIPT = (
    "import sys, semver; from pulumi.automation import PulumiCommand; "
    "PulumiCommand.install(root=sys.argv[1], version=semver.VersionInfo.parse(sys.argv[2]))"
)
_SANDBOX_PYTHON = "${PULUMI_PYTHON_CMD:-python3}"
_DYNAMIC_PROVIDER_LAUNCHER = f"""\
python="{_SANDBOX_PYTHON}"
if [ -n "$PULUMI_RUNTIME_VIRTUALENV" ]; then
    python="$PULUMI_RUNTIME_VIRTUALENV/bin/python"
    if [ ! -f "$python" ]; then
        echo "The option virtualenv in Pulumi.yaml names $PULUMI_RUNTIME_VIRTUALENV, which is not a virtual" \\
            'environment. Run `pulumi install` to create it.' >&2
        exit 1
    fi
    PATH="$(cd "${{python%/*}}" && pwd):$PATH"
fi
exec "$python" -u -m pulumi.dynamic "$@"
"""

Notify = Callable[[str], None]
"""Shows one line of progress to the user."""


@dataclass(frozen=True)
class Engine:
    """A Pulumi CLI that is ready to run."""

    binary: Path
    origin: str
    """Where the CLI came from, in words that can follow "The engine is"."""
    has_stand_in_host: bool = False

    @property
    def has_yaml_host(self) -> bool:
        """Whether the YAML language host is beside the CLI, as it is in Pulumi's own releases."""
        return any(shutil.which(YAML_HOST, path=each.parent) for each in (self.binary, self.binary.resolve()))


@dataclass(frozen=True)
class _Source:
    """One way to install the CLI. Each has its own folder in the cache."""

    name: str
    origin: str
    install_into: Callable[[Path, Notify], None]
    has_stand_in_host: bool = False

    @property
    def folder(self) -> Path:
        return cache_folder() / self.name

    @property
    def engine(self) -> Engine:
        return Engine(self.folder / "bin" / "pulumi", self.origin, self.has_stand_in_host)


def cache_folder() -> Path:
    caches = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").absolute()
    return caches / "amlcompute-sandbox" / f"pulumi-{VERSION}"


def find_engine(notify: Notify) -> Engine:
    """Return a Pulumi CLI, installing one if necessary. Raise SandboxError if every source fails.

    AMLCOMPUTE_ENGINE=download or AMLCOMPUTE_ENGINE=build allows only that source and its cached copy.
    """
    choice = os.environ.get("AMLCOMPUTE_ENGINE", "")
    on_path = shutil.which("pulumi")
    if on_path and not choice:
        return Engine(Path(on_path).absolute(), f"your own Pulumi, {on_path}")
    sources = _allowed_sources(choice)
    # Check the cache before taking the lock too, because a complete cache may be read-only.
    if cached := _find_cached(sources):
        if cached.has_stand_in_host:
            # Another release of this package may have filled the cache.
            with suppress(OSError):
                write_stand_in_host(cached.binary.parent)
        return cached
    with _lock_cache(notify):
        return _find_cached(sources) or _install_from_any(sources, choice, notify)


def find_yaml_host(notify: Notify) -> Path:
    """Return the YAML language host in the cache, building it if necessary. Raise SandboxError if that fails."""
    folder = cache_folder() / f"yaml-{YAML_HOST_VERSION}"
    host = folder / "bin" / YAML_HOST
    if not host.exists():
        with _lock_cache(notify):
            if not host.exists():
                _install(folder, _build_yaml_host, notify)
    return host


def write_stand_in_host(folder: Path) -> None:
    """Write the two plugins for Python programs that Pulumi's download includes and the Go build lacks."""
    write_launcher(folder / "pulumi-language-python", f"{__package__}.language_host")
    _write_script(folder / "pulumi-resource-pulumi-python", _DYNAMIC_PROVIDER_LAUNCHER)


def write_launcher(path: Path, module: str) -> None:
    """Write a plugin executable that runs a Python module on the sandbox's Python."""
    _write_script(path, f'exec "{_SANDBOX_PYTHON}" -u -m {module} "$@"\n')


def _write_script(path: Path, commands: str) -> None:
    script = f"#!/bin/sh\n{commands}".encode()
    # Another sandbox may be running the file, so leave it alone if it is current.
    if not path.exists() or path.read_bytes() != script:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(script)
        path.chmod(0o755)


def _allowed_sources(choice: str) -> list[_Source]:
    sources = [
        _Source("download", f"Pulumi {VERSION}, the official download", _download),
        _Source(
            "build",
            f"Pulumi {VERSION}, built with Go, with a stand-in Python language host",
            _build,
            has_stand_in_host=True,
        ),
    ]
    allowed = [source for source in sources if choice in ("", source.name)]
    if not allowed:
        raise SandboxError(f"AMLCOMPUTE_ENGINE cannot be {choice!r}. Set it to `download` or `build`, or unset it.")
    return allowed


def _find_cached(sources: Sequence[_Source]) -> Engine | None:
    return next((source.engine for source in sources if shutil.which(source.engine.binary)), None)


def _lock_cache(notify: Notify) -> AbstractContextManager[object]:
    """Take the lock that lets one process at a time install, and tell the user if that means waiting."""
    cache_folder().mkdir(parents=True, exist_ok=True)
    lock = FileLock(cache_folder() / "lock")
    try:
        return lock.acquire(blocking=False)
    except Timeout:
        notify("Waiting for another sandbox, which is installing Pulumi.")
        return lock.acquire()


def _install_from_any(sources: Sequence[_Source], choice: str, notify: Notify) -> Engine:
    """Install from the first source that works. If none does, raise SandboxError with every failure."""
    failures = []
    for source in sources:
        try:
            _install(source.folder, source.install_into, notify)
        except SandboxError as error:
            failures.append(str(error))
            notify(str(error))
        else:
            return source.engine
    message = (
        f"the Pulumi CLI could not be installed. {' '.join(failures)} "
        "Install Pulumi (https://www.pulumi.com/docs/install/), "
        "or install Go 1.26.6 or later (https://go.dev/dl/) so that the sandbox can build Pulumi."
    )
    if choice:
        message += f" AMLCOMPUTE_ENGINE={choice} rules out the other sources; unset it to try them."
    raise SandboxError(message)


def _install(destination: Path, install_into: Callable[[Path, Notify], None], notify: Notify) -> None:
    # Install into a temporary folder and rename it, so that an interrupted run leaves no partial copy in the cache.
    with tempfile.TemporaryDirectory(dir=cache_folder()) as temporary_folder:
        folder = Path(temporary_folder) / "engine"
        folder.mkdir()
        install_into(folder, notify)
        shutil.rmtree(destination, ignore_errors=True)
        folder.rename(destination)


def _download(folder: Path, notify: Notify) -> None:
    notify(f"Downloading Pulumi {VERSION}. Later runs will use the cached copy.")
    command = [sys.executable, "-c", _DOWNLOAD_SCRIPT, str(folder), VERSION]
    try:
        result = subprocess.run(command, capture_output=True, text=True, timeout=_DOWNLOAD_TIMEOUT_SECONDS, check=False)
    except subprocess.TimeoutExpired:
        raise SandboxError(f"The download did not finish in {_DOWNLOAD_TIMEOUT_SECONDS} s.") from None
    if result.returncode:
        last_line = result.stderr.strip().rpartition("\n")[2]
        raise SandboxError(f"The download failed ({last_line}).")


def _build(folder: Path, notify: Notify) -> None:
    if shutil.which("go") is None:
        raise SandboxError("Go is not installed.")
    notify(f"Building Pulumi {VERSION} with Go. This takes about five minutes. Later runs will use the cached copy.")
    _build_with_go(folder, _GO_PACKAGE, VERSION, _GO_VERSION_SYMBOL, notify)
    write_stand_in_host(folder / "bin")


def _build_yaml_host(folder: Path, notify: Notify) -> None:
    if shutil.which("go") is None:
        raise SandboxError(
            f"this project's runtime is YAML, and the Pulumi CLI has no {YAML_HOST} beside it. "
            "Install Pulumi's own release (https://www.pulumi.com/docs/install/), "
            "or install Go 1.26.6 or later (https://go.dev/dl/) so that the sandbox can build that host."
        )
    notify("Building Pulumi's YAML host with Go. This takes about two minutes. Later runs will use the cached copy.")
    _build_with_go(folder, _YAML_GO_PACKAGE, YAML_HOST_VERSION, _YAML_GO_VERSION_SYMBOL, notify)


def _build_with_go(folder: Path, package: str, version: str, version_symbol: str, notify: Notify) -> None:
    """Build a Go program into the folder's `bin`."""
    linker_flags = f"-s -w -X {version_symbol}=v{version}"
    program = folder / "bin" / package.rpartition("/")[2]
    arguments_by_activity = {
        "creating the Go module": ["mod", "init", "engine"],
        "fetching modules": ["get", "-tool", f"{package}@v{version}"],
        "compiling": ["build", "-v", "-ldflags", linker_flags, "-o", str(program), package],
    }
    for activity, arguments in arguments_by_activity.items():
        _run_build_step(["go", *arguments], folder, activity, notify)


def _run_build_step(command: list[str], folder: Path, activity: str, notify: Notify) -> None:
    """Run a Go command and report its progress. Go prints one line for each module or package that it handles."""
    lines: list[str] = []
    started_at = time.monotonic()
    notified_at = started_at
    environment = {**os.environ, "GOWORK": "off"}
    with subprocess.Popen(command, cwd=folder, env=environment, stderr=subprocess.PIPE, text=True) as process:
        for line in process.stderr or ():
            lines.append(line.strip())
            now = time.monotonic()
            if now - notified_at >= _PROGRESS_INTERVAL_SECONDS:
                notified_at = now
                notify(f"  {activity}: {len(lines)} done after {now - started_at:.0f} s")
    if process.returncode:
        raise SandboxError(f"The build failed while {activity} ({' '.join(lines[-3:])}).")
