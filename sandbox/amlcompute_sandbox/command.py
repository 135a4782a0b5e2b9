"""The `amlcompute-sandbox` command: parses the options, then runs the demo, an outside action or the user's command."""

import argparse
import math
import os
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import TextIO

from pulumi_amlcompute.project_files import find_project

from .demo import run_demo
from .emulator import seed
from .emulator.faults import KINDS, Fault
from .emulator.ids import name_of
from .engine.install import Engine, find_engine
from .errors import SandboxError
from .isolation import (
    STACK,
    folder_of,
    install_plugins_for,
    pulumi_words,
    refuse_real_logins,
    require_virtualenv,
)
from .outside_command import parse_action
from .running import HOME_VARIABLE, act_outside, running

_EXIT_INTERRUPTED = 130


def main() -> int:
    """Run the command line, and return the exit status."""
    try:
        try:
            return _run(_parse_arguments())
        finally:
            _flush(sys.stdout)
    except (SandboxError, OSError) as error:
        _print_status(f"error: {error}")
        return 1
    except KeyboardInterrupt:
        return _EXIT_INTERRUPTED
    finally:
        with suppress(SandboxError):
            _flush(sys.stderr)


def _flush(stream: TextIO | None) -> None:
    """Raise SandboxError if the stream cannot be written, unless it is closed or the pipe's reader has left."""
    if stream is None:
        return
    try:
        stream.flush()
    except OSError as error:
        # Python flushes once more when it exits, and would report the failure again then.
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        if not isinstance(error, BrokenPipeError):
            raise SandboxError(f"the output could not be written ({error.strerror}). Send it elsewhere.") from None


def _run(options: argparse.Namespace) -> int:
    if options.command == ["demo"]:
        run_demo(_prepare_engine())
        return 0
    if pulumi_words(options.command)[:1] == ["new"]:
        return _create_project(options.command)
    project_file = find_project(folder_of(options.command))
    project_folder = project_file.parent if project_file else Path.cwd()
    home = (options.share or project_folder).resolve() / ".amlcompute-sandbox"
    if options.command[0] == "outside":
        if not options.share:
            home = Path(os.environ.get(HOME_VARIABLE) or home)
        if result := act_outside(home, *parse_action(options.command[1:])):
            print(result)
        return 0
    faults = [Fault.parse(text) for text in options.fault]
    refuse_real_logins(project_file, home, options.command)
    if project_file:
        require_virtualenv(project_file, options.command)
    engine = _prepare_engine()
    with running(
        home,
        engine,
        faults,
        provisioning_seconds=options.provisioning_seconds,
        latency_seconds=options.latency_seconds,
    ) as sandbox:
        if project_file:
            install_plugins_for(project_file, home, engine, _print_status)
            sandbox.select_stack(project_folder)
        return sandbox.run(options.command)


def _create_project(command: list[str]) -> int:
    """Run `pulumi new`. It demands an empty folder, so this sandbox is kept elsewhere, and then discarded."""
    if not any(word.startswith(("--stack", "-s")) for word in command):
        # Otherwise the stack `dev`, which is meant for Azure, would get the sandbox's passphrase.
        command = [*command, "--stack", STACK]
    folders = [folder_of(command) / word for word in pulumi_words(command)[1:]]
    templates = [file for each in folders for file in each.glob("Pulumi.yaml")]
    with tempfile.TemporaryDirectory() as temporary_folder:
        home = Path(temporary_folder)
        refuse_real_logins(None, home, command)
        engine = _prepare_engine()
        with running(home, engine) as sandbox:
            for template in templates:
                install_plugins_for(template, home, engine, _print_status)
            return sandbox.run(command)


def _prepare_engine() -> Engine:
    """Find or install the Pulumi CLI, and tell the user which one will run."""
    engine = find_engine(_print_status)
    _print_status(f"Azure is a local emulator. The engine is {engine.origin}.")
    return engine


def _print_status(message: str) -> None:
    """Print to standard error, if that is possible. Without one, `print` would use standard output."""
    if sys.stderr:
        with suppress(OSError):
            print(f"amlcompute-sandbox: {message}", file=sys.stderr, flush=True)


def _parse_arguments() -> argparse.Namespace:
    parser = _build_parser()
    options = parser.parse_args()
    if options.command[:1] == ["--"]:
        del options.command[0]
    if not options.command:
        parser.error("give a command to run, such as `pulumi up`, or `demo` for a guided tour")
    if options.command[0] == "demo" and sys.argv[1:] not in (["demo"], ["--", "demo"]):
        parser.error("`demo` takes no options or arguments")
    if options.command[0] == "outside" and options.fault:
        parser.error("`outside` sends no request that --fault could affect; remove the option")
    return options


def _describe_seeded_workspace() -> str:
    group = name_of(seed.GROUP)
    workspace = name_of(seed.WORKSPACE)
    return (
        f"A new sandbox has the workspace {workspace!r}, in the resource group {group!r}:\n"
        f"  amlcompute-sandbox amlcompute list -g {group} -w {workspace}\n"
        "In a program, set workspace_id to:\n"
        f"  {seed.WORKSPACE}"
    )


def _build_parser() -> argparse.ArgumentParser:
    fault_lines = [f"  {kind:<19}{effect}" for kind, effect in KINDS.items()]
    parser = argparse.ArgumentParser(
        prog="amlcompute-sandbox",
        description=(
            "Run a command, such as `pulumi up` or a shell, against a local Azure emulator.\n"
            "The emulated resources and Pulumi's state are kept in .amlcompute-sandbox/.\n"
            "For a guided tour, run `amlcompute-sandbox demo`.\n"
            "To start a job, cause drift or assign a policy, see `amlcompute-sandbox outside --help`.\n\n"
            f"{_describe_seeded_workspace()}"
        ),
        epilog="\n".join(["kinds of fault:", *fault_lines]),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument(
        "--share",
        type=folder,
        metavar="FOLDER",
        help="use the sandbox of this folder, so that several projects see each other's resources and stacks",
    )
    parser.add_argument(
        "--provisioning-seconds",
        type=seconds,
        default=1,
        metavar="S",
        help="how long a create, update, delete, start or stop of a compute takes (default: 1)",
    )
    parser.add_argument(
        "--latency-seconds",
        type=seconds,
        default=0,
        metavar="S",
        help="delay added to every request (default: 0)",
    )
    parser.add_argument(
        "--fault",
        action="append",
        default=[],
        metavar="KIND[:METHOD[:PATH[:TIMES]]]",
        help=(
            "inject a fault into requests that use METHOD and whose path contains PATH; "
            "TIMES is the number of requests to affect (default: 1) or `always`"
        ),
    )
    parser.add_argument(
        "command", nargs=argparse.REMAINDER, metavar="COMMAND...", help="the command to run, `demo` or `outside`"
    )
    return parser


def seconds(text: str) -> float:
    """Parse a duration option. argparse shows this function's name to the user: "invalid seconds value"."""
    value = float(text)
    if not 0 <= value < math.inf:
        raise argparse.ArgumentTypeError(f"{text!r} is not a number of seconds; use zero or a positive number")
    return value


def folder(text: str) -> Path:
    """Parse a folder option. The folder must exist, so that a misspelt name does not start an empty sandbox."""
    if not Path(text).is_dir():
        raise argparse.ArgumentTypeError(f"{text!r} is not a folder; name one that exists")
    return Path(text)
