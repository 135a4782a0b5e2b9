"""The options that several verbs share: the compute's name, the workspace and the output format."""

import functools
import inspect
import re
from collections.abc import Callable
from enum import Enum
from typing import TYPE_CHECKING, Annotated, Any, Concatenate, ParamSpec

import typer

from ..model import ids
from ..model.diagnostics import AmlComputeError

if TYPE_CHECKING:
    from ..workspace import Workspace

OwnOptions = ParamSpec("OwnOptions")
_COMPLETION_TIMEOUT_SECONDS = 3


class Output(str, Enum):
    TABLE = "table"
    JSON = "json"
    YAML = "yaml"


def compute_names(ctx: typer.Context, incomplete: str) -> list[str]:
    """Complete a compute's name from Azure. Offer nothing after an error, which a shell could not show."""
    from ..workspace.client import connection_of

    try:
        connection = connection_of(open_workspace(*map(ctx.params.get, _WORKSPACE_OPTIONS)))
        computes = connection.list_computes(connection.deadline(_COMPLETION_TIMEOUT_SECONDS))
    except (AmlComputeError, typer.BadParameter):
        return []
    return [each.name for each in computes if each.name.startswith(incomplete)]


def require_name(name: str | None) -> str | None:
    if name is not None and not re.fullmatch(ids.SEGMENT, name):
        raise typer.BadParameter(f"{name!r} is not a valid name. Pass the name alone, not a resource id.")
    return name


def _require_subscription_id(given: str | None) -> str | None:
    if given is not None and not re.fullmatch(ids.GUID, given):
        raise typer.BadParameter(f"{given!r} is not a subscription's id. Pass its GUID, not its name.")
    return given


def _name_option(*flags: str, help: str) -> Any:
    return typer.Option(*flags, metavar="NAME", help=help, callback=require_name)


Name = Annotated[str, typer.Argument(metavar="NAME", help="The compute's name.", autocompletion=compute_names)]
OptionalName = Annotated[
    str | None,
    typer.Argument(
        metavar="NAME",
        help="The compute to check. Default: every compute.",
        callback=require_name,
        autocompletion=compute_names,
    ),
]
OutputFormat = Annotated[Output, typer.Option("--output", "-o", case_sensitive=False, help="The output format.")]
WorkspaceId = Annotated[
    str | None, typer.Option(metavar="ID", help="The workspace's ARM id. Default: from the nearest config.json.")
]
ResourceGroup = Annotated[
    str | None,
    _name_option(
        "--resource-group", "-g", help="The workspace's resource group. Pass it with -w. Only `list` accepts it alone."
    ),
]
WorkspaceName = Annotated[
    str | None, _name_option("--workspace-name", "-w", help="The workspace's name. Pass it with -g.")
]
Subscription = Annotated[
    str | None,
    typer.Option(
        metavar="ID",
        help="The subscription's id. Default: the login's subscription.",
        callback=_require_subscription_id,
    ),
]


def open_workspace(
    workspace_id: WorkspaceId = None,
    resource_group: ResourceGroup = None,
    workspace_name: WorkspaceName = None,
    subscription: Subscription = None,
) -> "Workspace":
    """Return the workspace that the options name, or else the one in the nearest config.json."""
    uses_names = resource_group or workspace_name or subscription
    if uses_names and workspace_id is not None:
        raise typer.BadParameter("An id cannot be combined with -g, -w or --subscription.", param_hint="--workspace-id")
    if uses_names and not (resource_group and workspace_name):
        raise typer.BadParameter("Pass both options, or pass --workspace-id instead.", param_hint="-g and -w")

    from ..arm.client import ArmClient
    from ..workspace import Workspace
    from ..workspace.config import NoConfig
    from ..workspace.connection import BadArgument

    if resource_group and workspace_name:
        subscription = subscription or ArmClient.logged_in().credentials.subscription_id()
        return Workspace(str(ids.ArmId(subscription, resource_group, ids.WORKSPACE, (workspace_name,))))
    try:
        return Workspace.from_config() if workspace_id is None else Workspace(workspace_id)
    except NoConfig as error:
        raise BadArgument(f"Pass --workspace-id, or -g with -w. {error.diagnostic.text}", code=error.code) from None


_WORKSPACE_OPTIONS = inspect.signature(open_workspace).parameters


def with_workspace(verb: Callable[Concatenate["Workspace", OwnOptions], None]) -> Callable[..., None]:
    """Give a verb the options of `open_workspace`, and pass it the opened workspace as its first argument."""

    @functools.wraps(verb, assigned=("__name__", "__doc__"))
    def command(*arguments: Any, **options: Any) -> None:
        workspace = open_workspace(*(options.pop(name) for name in _WORKSPACE_OPTIONS))
        verb(workspace, *arguments, **options)

    # Typer reads a command's options from its signature. --output stays last in the help.
    _, *own_options = inspect.signature(verb).parameters.values()
    parameters = sorted([*own_options, *_WORKSPACE_OPTIONS.values()], key=lambda each: each.name == "output")
    command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    return command
