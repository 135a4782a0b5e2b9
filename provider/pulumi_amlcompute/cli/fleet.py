"""Prints the computes of every workspace in a subscription or a resource group, for `amlcompute list`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import typer

from ..model import ids
from ..model.diagnostics import plural
from .options import Output
from .printing import format_nodes, format_table, name_type, print_note, print_result, printable, showing_progress

if TYPE_CHECKING:
    from ..workspace.fleet import Fleet, FleetCompute

_HEADERS = ("WORKSPACE", "NAME", "TYPE", "STATE", "SIZE", "NODES", "DAYS", "COST NOW", "AT MOST", "OWNED", "NOTE")
_NUMERIC = ("DAYS", "COST NOW", "AT MOST")
_ABOUT_COSTS = (
    "Costs are list prices for one month, without disks, addresses or attached computes. "
    "AT MOST prices every node as dedicated."
)


def list_fleet(subscription: str | None, group: str | None, output: Output) -> None:
    from ..arm.client import ArmClient
    from ..workspace.fleet import read_fleet

    with showing_progress("workspaces") as progress:
        fleet = read_fleet(ArmClient.logged_in(), subscription, group, progress)
    print_result(fleet, output, lambda: "\n".join(_format_fleet(fleet)))
    for each in fleet.unread:
        print_note(f"error: In the workspace {_name_workspace(each.workspace_id)}, {printable(each.reason)}.")
    raise typer.Exit(1 if fleet.unread else 0)


def _format_fleet(fleet: "Fleet") -> Iterator[str]:
    if fleet.computes:
        yield format_table(_HEADERS, [_to_row(each) for each in fleet.computes], _NUMERIC)
        yield ""
    workspaces = plural(len(fleet.workspaces), "workspace")
    yield f"Found {plural(len(fleet.computes), 'compute')} in the {workspaces} that the login can see."
    if count := sum(each.needs_attention for each in fleet.computes):
        yield f"! marks {plural(count, 'compute')} that nothing will stop and that no stack has tagged as its own."
        yield "Azure cannot tag an existing instance, so an instance that a stack has adopted can be marked too."
    total = fleet.total
    if total.monthly_cost_now and total.monthly_cost_at_most:
        title = "Total" if total.is_complete else "INCOMPLETE total"
        yield printable(f"{title}: {total.monthly_cost_now} now, and {total.monthly_cost_at_most} at most.")
        yield _ABOUT_COSTS
    if unread := dict.fromkeys(_name_workspace(each.workspace_id) for each in fleet.unread):
        yield f"Not read in full: {', '.join(unread)}."
    if fleet.unpriced:
        yield printable(f"No cost is known for: {', '.join(map(ids.name_of, fleet.unpriced))}.")


def _to_row(compute: "FleetCompute") -> tuple[object, ...]:
    is_instance = compute.type == "ComputeInstance"
    note = ""
    if compute.always_on:
        note = "no shutdown" if is_instance else f"min_nodes is {compute.min_nodes}"
    return (
        _name_workspace(compute.workspace_id),
        compute.name,
        name_type(compute.type),
        compute.status.state,
        compute.vm_size,
        format_nodes(compute.billed_nodes, 1 if is_instance else compute.max_nodes),
        compute.age_days,
        compute.monthly_cost_now,
        compute.monthly_cost_at_most,
        "yes" if compute.owned else "no",
        f"! {note}" if compute.needs_attention else note,
    )


def _name_workspace(workspace_id: str) -> str:
    """A workspace's name is unique only in its resource group."""
    workspace = ids.parse(workspace_id, ids.WORKSPACE)
    return f"{workspace.group}/{workspace.name}"
