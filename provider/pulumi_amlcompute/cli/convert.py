"""`amlcompute convert`."""

import sys
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..model.diagnostics import AmlComputeError
from .options import ResourceGroup, Subscription, WorkspaceId, WorkspaceName, open_workspace
from .streams import emit

if TYPE_CHECKING:
    from ..convert.program import Program


def convert(
    files: Annotated[
        list[Path], typer.Argument(metavar="FILE", help="What to convert. `-` is standard input.", readable=False)
    ],
    workspace_id: WorkspaceId = None,
    resource_group: ResourceGroup = None,
    workspace_name: WorkspaceName = None,
    subscription: Subscription = None,
) -> None:
    """Print a Pulumi program for the computes in files. It needs no login.

    It reads `az ml` compute YAML, the output of `az ml compute list` and `show`, REST bodies, ARM templates and Ray
    cluster files. The options put every compute into one workspace; without them, a file's own comes first.

    \b
    amlcompute convert cluster.yml instance.yml > __main__.py
    """
    from ..convert.files import convert_files
    from ..workspace.client import connection_of
    from .printing import printable_lines

    workspace = None
    if resource_group and workspace_name and workspace_id is None and subscription is None:
        # The subscription is the login's, which only the program's run has.
        workspace = {"resource_group_name": resource_group, "workspace_name": workspace_name}
    elif any(option is not None for option in (workspace_id, resource_group, workspace_name, subscription)):
        named = open_workspace(workspace_id, resource_group, workspace_name, subscription)
        workspace = {"workspace_id": str(connection_of(named).id)}
    try:
        print_program(convert_files(map(_read, files), date.today(), workspace, _nearest_workspace))
    except AmlComputeError as error:
        raise AmlComputeError(printable_lines(str(error))) from None


def print_program(program: "Program") -> None:
    from .printing import note

    emit(program.text)
    for warning in program.warnings:
        note(f"warning: {warning}")


def _read(file: Path) -> tuple[str, str]:
    from ..user_files import read_file, read_stream

    if str(file) == "-":
        return "standard input", read_stream(sys.stdin.buffer, "standard input")
    return str(file), read_file(file)


def _nearest_workspace() -> str | None:
    from ..workspace.config import NoConfig, find_config, read_config
    from .printing import note

    try:
        return str(read_config(find_config(Path())))
    except NoConfig:
        return None
    except AmlComputeError as error:  # Many programs have a config.json.
        note(f"warning: the workspace comes from stack config, and not from {error}")
        return None
