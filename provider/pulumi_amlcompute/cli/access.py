"""The verb `amlcompute access`, which prints the roles of the computes' identities."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import typer

from ..model import ids
from ..model.diagnostics import not_checked, plural
from .options import OptionalName, Output, OutputFormat, with_workspace
from .printing import print_list, print_note, printable, showing_progress

if TYPE_CHECKING:
    from ..workspace import Workspace
    from ..workspace.access import ComputeAccess, HeldRole

_HEADERS = ("COMPUTE", "IDENTITY", "ROLE", "ON", "MAY", "MADE BY", "NOTE")


@with_workspace
def access(
    workspace: "Workspace",
    name: OptionalName = None,
    output: OutputFormat = Output.TABLE,
) -> None:
    """Show which compute may read or write what.

    This reads the role assignments of each compute's identities, and of their groups, in every subscription that the
    login can see. A role assignment is marked "! no stack" unless a Pulumi stack made it with this package. The exit
    status is 1 if anything could not be read, because the answer is then incomplete.
    """
    from ..workspace.access import read_access
    from ..workspace.client import connection_of

    with showing_progress("lists of role assignments") as progress:
        result = read_access(connection_of(workspace), name, progress)
    rows = [(each.name, *row) for each in result.computes for row in _list_rows(each)]
    print_list(result, output, "computes", _HEADERS, rows)
    for reason in result.unread:
        print_note(printable(not_checked("some role assignments", reason)))
    if output is Output.TABLE and rows:
        searched = plural(len(result.subscriptions), "subscription")
        scope = f"Searched {searched}." if result.subscriptions else "There is no identity to search for."
        print_note(f"{scope} Not covered: {'; '.join(result.not_covered)}.")
    raise typer.Exit(1 if result.unread else 0)


def _list_rows(compute: "ComputeAccess") -> Iterator[tuple[str, ...]]:
    no_role = ("", "", "", "")
    if not compute.identities:
        yield "", *no_role, "not read" if compute.identities is None else "no identity"
    for identity in compute.identities or ():
        name = ids.name_of(identity.identity_id) if identity.identity_id else "system-assigned"
        yield from ((name, *_describe_role(each, compute.id)) for each in identity.roles)
        if not identity.is_complete:
            yield name, *no_role, "not read in full"
        elif not identity.roles:
            yield name, *no_role, "no role"


def _describe_role(role: "HeldRole", compute_id: str) -> tuple[str, ...]:
    from ..report.access import shorten_scope

    notes = []
    if role.condition:
        notes.append("under a condition")
    if role.group_id:
        notes.append(f"through group {role.group_id}")
    subscription = role.scope.lower().split("/")[1:3]
    if subscription[:1] == ["subscriptions"] and subscription != compute_id.lower().split("/")[1:3]:
        notes.append(f"in subscription {subscription[-1]}")
    allows = "not known" if role.allows is None else ", ".join(role.allows) or "other actions"
    made_by = "a stack" if role.made_by_stack else "! no stack"
    return role.role, shorten_scope(role.scope), allows, made_by, ", ".join(notes)
