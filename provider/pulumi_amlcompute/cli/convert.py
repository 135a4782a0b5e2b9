"""The verbs that print a Pulumi program: `convert` makes it from files, and `export` from a live workspace."""

import os
import shlex
import subprocess
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..model.diagnostics import AmlComputeError, Diagnostic, not_checked
from . import options
from .printing import print_note, print_output

if TYPE_CHECKING:
    from ..convert.program import Program
    from ..workspace import Workspace

SecretsToStack = Annotated[
    str | None,
    typer.Option(
        metavar="STACK",
        help="The program leaves out setup scripts and other text that may be a credential. Store that text as secrets "
        "in this stack's config. Run the command in the Pulumi project's folder.",
    ),
]


def convert(
    files: Annotated[
        list[Path], typer.Argument(metavar="FILE", help="The files to convert. `-` is standard input.", readable=False)
    ],
    workspace_id: options.WorkspaceId = None,
    resource_group: options.ResourceGroup = None,
    workspace_name: options.WorkspaceName = None,
    subscription: options.Subscription = None,
    secrets_to_stack: SecretsToStack = None,
) -> None:
    """Print a Pulumi program for the computes in files.

    The files can be `az ml` compute YAML, the output of `az ml compute list` or `show`, REST bodies, ARM templates with
    their parameter files, Terraform state, or Ray cluster files. No login is needed. The workspace options put every
    compute into one workspace. Without them, a compute goes into the workspace that its file names, or else into the
    one in config.json.

    \b
    amlcompute convert cluster.yml instance.yml > computes.py
    terraform show -json | amlcompute convert - > computes.py
    """
    from ..convert.files import convert_files
    from ..user_files import name_of_input, read_file

    workspace = None
    if resource_group and workspace_name and workspace_id is None and subscription is None:
        # Finding the subscription needs a login, so that is left to the generated program.
        workspace = {"resource_group_name": resource_group, "workspace_name": workspace_name}
    elif any(option is not None for option in (workspace_id, resource_group, workspace_name, subscription)):
        opened = options.open_workspace(workspace_id, resource_group, workspace_name, subscription)
        workspace = {"workspace_id": opened.id}
    texts = ((name_of_input(file), read_file(file)) for file in files)
    _print_program(convert_files(texts, date.today(), workspace, _find_configured_workspace), secrets_to_stack)


@options.with_workspace
def export(
    workspace: "Workspace",
    names: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="NAME", help="The computes to export. Default: all.", autocompletion=options.compute_names
        ),
    ] = None,
    secrets_to_stack: SecretsToStack = None,
    import_file: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            readable=False,
            help="For a stack in any language: write FILE for `pulumi import --file`, and print the resources as "
            "Pulumi YAML instead of Python. An existing file is never overwritten.",
        ),
    ] = None,
) -> None:
    """Print a Pulumi program for a workspace's computes.

    The program imports each compute unchanged. Computes that a Pulumi stack already manages are listed and left out.
    This command changes nothing in Azure.

    \b
    amlcompute export -g my-group -w my-workspace > computes.py
    amlcompute export -g my-group -w my-workspace --import-file import.json > computes.yaml
    """
    from ..arm.computes import add_settings_of_other_version
    from ..arm.parallel import read_all
    from ..convert.export import export_computes, export_import_file
    from ..lifecycle.session import Session
    from ..model.settings import Settings
    from ..workspace.client import connection_of

    connection = connection_of(workspace)
    distinct_names = {name.lower(): name for name in names or ()}.values()
    computes = read_all(connection.get_compute, list(distinct_names)) or connection.list_computes()
    completed = read_all(
        lambda each: add_settings_of_other_version(connection.arm, each, connection.deadline()), computes
    )
    for index, (compute, complete) in enumerate(zip(computes, completed, strict=True)):
        if complete:
            computes[index] = complete
        else:
            settings = f"root access, OS patching and quota release of {compute.name!r}"
            print_note(f"warning: {not_checked(settings, 'Azure refused the preview API version that has them')}")
    if import_file is None:
        _print_program(export_computes(computes, connection.id, connection.get_workspace()), secrets_to_stack)
        return
    session = Session(connection.arm, Settings())
    text, program = export_import_file(session, computes, connection.id, connection.get_workspace())
    _write_new_file(import_file, text.encode())
    _print_program(program, secrets_to_stack)
    _print_import_steps(import_file, secrets_to_stack)


def _write_new_file(path: Path, content: bytes) -> None:
    """Never overwrite a file. One that has this content already is no error, so that the command can be repeated."""
    try:
        if path.is_file() and path.stat().st_size == len(content) and path.read_bytes() == content:
            return
        with path.open("xb") as file:
            file.write(content)
    except OSError as error:
        cause = f"The import file {str(path)!r} was not written ({error.strerror})."
        remedy = "Give the path of a new file in an existing folder."
        raise AmlComputeError(cause, remedy, code="file-not-written") from None


def _print_import_steps(path: Path, stack: str | None) -> None:
    # Pulumi cannot generate code for a dynamic provider, and would fail after the import.
    command = ["pulumi", "import", f"--file={path}", "--generate-code=false", *([f"--stack={stack}"] if stack else [])]
    print_note("The import file is written. In the Pulumi project's folder, run:")
    print_note(f"    {shlex.join(command)}")
    print_note("Pulumi protects what it imports from deletion, unless you add --protect=false.")
    print_note("Then declare the printed resources, under the same names, and run `pulumi up`.")
    print_note("A TrainingCluster or a PersonalInstance needs no import: set its argument `adopt` instead.")


def _print_program(program: "Program", stack: str | None) -> None:
    if stack is not None:
        for key, value in program.secrets.items():
            _set_secret(stack, key, value)
            print_note(f"Set the secret {key} in the config of stack {stack!r}.")
    elif program.secrets:
        cause = f"The program reads {', '.join(program.secrets)} from secret config, because they may be credentials."
        remedy = "To set them, repeat this command with --secrets-to-stack STACK."
        print_note(f"warning: {Diagnostic('warning', 'value-from-config', cause, remedy)}")
    print_output(program.text)
    for warning in program.warnings:
        print_note(f"warning: {warning}")


def _set_secret(stack: str, key: str, value: str) -> None:
    """Pass the value on standard input, because other users of the machine can see a command's arguments."""
    command = ["pulumi", "config", "set", "--non-interactive", f"--stack={stack}", "--secret", "--", key]
    # Pulumi removes one line ending, which must not be the script's own.
    piped = f"{value}{os.linesep}".encode(errors="replace")
    try:
        subprocess.run(command, input=piped, capture_output=True, check=True)
    except (OSError, subprocess.CalledProcessError) as error:
        reason = error.strerror if isinstance(error, OSError) else error.stderr.decode(errors="replace").strip()
        cause = f"`pulumi config set` could not set {key} ({reason})."
        remedy = "Run this in the project's folder, with Pulumi installed and logged in, and name a stack that exists."
        raise AmlComputeError(cause, remedy, code="config-not-set") from None


def _find_configured_workspace() -> str | None:
    from ..workspace.config import NoConfig, find_config, read_config

    try:
        return str(read_config(find_config(Path())))
    except NoConfig:
        return None
    except AmlComputeError as error:
        # This is only a warning, because many unrelated programs have a config.json too.
        print_note(f"warning: {error} The generated program takes the workspace from stack config instead.")
        return None
