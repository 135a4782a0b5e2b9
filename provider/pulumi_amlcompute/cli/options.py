"""The options that verbs share."""

import re
from enum import Enum
from typing import TYPE_CHECKING, Annotated

import typer

from ..model import ids
from ..model.diagnostics import AmlComputeError

if TYPE_CHECKING:
    from ..workspace import Workspace

_COMPLETION_SECONDS = 3


class Output(str, Enum):
    TABLE = "table"
    JSON = "json"
    YAML = "yaml"


def _bare(name: str | None) -> str | None:
    if name is not None and not re.fullmatch(ids.SEGMENT, name):
        raise typer.BadParameter(f"{name!r} is not valid; give the bare name, not an id.")
    return name


def compute_names(ctx: typer.Context, incomplete: str) -> list[str]:
    """Complete a name from Azure. A shell has no place for an error, and little patience."""
    from ..workspace.client import connection_of

    try:
        where = map(ctx.params.get, ("workspace_id", "resource_group", "workspace_name", "subscription"))
        connection = connection_of(open_workspace(*where))
        computes = connection.all(connection.deadline(_COMPLETION_SECONDS))
    except (AmlComputeError, typer.BadParameter):
        return []
    return [each.name for each in computes if each.name.startswith(incomplete)]


Name = Annotated[str, typer.Argument(metavar="NAME", help="The compute's name.", autocompletion=compute_names)]
WorkspaceId = Annotated[
    str | None,
    typer.Option("--workspace-id", metavar="ID", help="The workspace's ARM id. Default: the nearest config.json's."),
]
ResourceGroup = Annotated[
    str | None,
    typer.Option("--resource-group", "-g", metavar="NAME", callback=_bare, help="With -w, in place of an id."),
]
WorkspaceName = Annotated[
    str | None,
    typer.Option("--workspace-name", "-w", metavar="NAME", callback=_bare, help="With -g, in place of an id."),
]
Subscription = Annotated[
    str | None,
    typer.Option("--subscription", metavar="ID", callback=_bare, help="For -g and -w. Default: the login's."),
]
OutputFormat = Annotated[Output, typer.Option("--output", "-o", case_sensitive=False, help="The format.")]


def open_workspace(
    workspace_id: str | None, resource_group: str | None, workspace_name: str | None, subscription: str | None
) -> "Workspace":
    """Return the workspace that the options name, or else a config.json. A wrong call exits with 2."""
    by_names = resource_group or workspace_name or subscription
    if workspace_id is not None and by_names:
        raise typer.BadParameter("give it alone, without -g, -w and --subscription.", param_hint="--workspace-id")
    if by_names and not (resource_group and workspace_name):
        raise typer.BadParameter("give both, or --workspace-id.", param_hint="-g and -w")

    from ..arm.client import ArmClient
    from ..workspace import Workspace
    from ..workspace.config import NoConfig

    if resource_group and workspace_name:
        subscription = subscription or ArmClient.logged_in().credentials.subscription_id()
        return Workspace(str(ids.ArmId(subscription, resource_group, ids.WORKSPACE, (workspace_name,))))
    try:
        return (
            Workspace.from_config() if workspace_id is None else Workspace(str(ids.parse(workspace_id, ids.WORKSPACE)))
        )
    except ValueError as error:
        raise typer.BadParameter(f"{error}.", param_hint="--workspace-id") from None
    except NoConfig as error:
        raise typer.BadParameter(f"give it, or -g with -w, since {error}", param_hint="--workspace-id") from None
