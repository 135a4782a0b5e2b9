"""Waiting for a compute to come to rest, or to have nodes."""

from collections.abc import Callable

from ..arm.deadline import Deadline
from ..model.azure.computes import FAILED, IN_PROGRESS, LiveCompute
from ..model.diagnostics import AmlComputeError, plural
from ..model.values import get_path
from .connection import Connection
from .errors import NotFound
from .results import Status

_CHANGING = (*IN_PROGRESS, "Starting", "Stopping", "Restarting", "Resizing", "SettingUp", "UserSettingUp")


def in_transit(live: LiveCompute) -> str | None:
    """Say what is under way, if anything is."""
    state = Status.from_observed(live).state
    return f"waiting for {live.name}, which is {state}" if state in _CHANGING else None


def watch(
    connection: Connection, live: LiveCompute, pending: Callable[[LiveCompute], str | None], deadline: Deadline
) -> LiveCompute:
    """Read the compute again for as long as `pending` says what is being waited for."""
    while activity := pending(live):
        deadline.pause(deadline.poll_interval() * 2, activity, live.notices)
        if not (fresh := connection.computes.get(connection.compute_id(live.name), deadline)):
            raise NotFound(f"{live.name} has been deleted.")
        live = fresh
    return live


def require_provisioned(live: LiveCompute) -> None:
    if live.provisioning_state in FAILED:
        raise AmlComputeError(
            f"{live.name} is {live.provisioning_state}: {live.failure}. Remove the cause, then replace it."
        )


def wait(connection: Connection, name: str, nodes: int | None, deadline: Deadline) -> LiveCompute:
    def pending(live: LiveCompute) -> str | None:
        require_provisioned(live)
        if activity := in_transit(live):
            return activity
        if not nodes:
            return None
        most = get_path(live.body, "properties.properties.scaleSettings.maxNodeCount")
        if most is not None and nodes > most:
            raise AmlComputeError(f"{live.name} never has {plural(nodes, 'node')}: its max_nodes is {most}.")
        ready = live.nodes("idle", "running")
        return (
            None if ready >= nodes else f"waiting for {live.name}, which has {ready} of {plural(nodes, 'node')} ready"
        )

    first = connection.one(name, deadline)
    if nodes is not None:
        require_type(first, "AmlCompute", "has nodes to wait for")
    live = watch(connection, first, pending, deadline)
    if live.unusable:
        raise AmlComputeError(f"{live.name} is {live.instance_state}: {live.notices or 'Azure gives no reason'}.")
    return live


def require_type(live: LiveCompute, compute_type: str, ability: str) -> None:
    if live.compute_type != compute_type:
        noun = "a cluster" if compute_type == "AmlCompute" else "an instance"
        raise AmlComputeError(f"{live.name} is of type {live.compute_type}, and only {noun} {ability}.")
