"""Waits until no operation is in progress on a compute, or until a cluster has enough nodes."""

from collections.abc import Callable

from ..arm.deadline import Deadline
from ..model.azure.computes import FAILED, IN_PROGRESS, NO_REASON, LiveCompute
from ..model.diagnostics import AmlComputeError, plural
from .connection import Connection, NotFound

_TRANSITIONAL_STATES = (*IN_PROGRESS, "Starting", "Stopping", "Restarting", "Resizing", "SettingUp", "UserSettingUp")
_HOW_TO_REPAIR = "Correct the problem that Azure describes, then replace the compute."


def wait_until_ready(connection: Connection, name: str, nodes: int | None, deadline: Deadline) -> LiveCompute:
    """Return the compute once it is usable and has `nodes` idle or running nodes. Raise if that cannot happen."""

    def describe_wait(live: LiveCompute) -> str | None:
        require_provisioned(live)
        transition = describe_transition(live)
        if transition or not nodes:
            return transition
        if live.max_nodes is not None and nodes > live.max_nodes:
            cause = f"Cluster {live.name!r} cannot reach {plural(nodes, 'node')}: its max_nodes is {live.max_nodes}."
            raise AmlComputeError(cause, "Wait for fewer nodes, or raise max_nodes.", code="above-max-nodes")
        ready = live.nodes("idle", "running")
        if ready >= nodes:
            return None
        return f"waiting for {live.name}, which has {ready} of {plural(nodes, 'node')} ready"

    live = connection.get_compute(name, deadline)
    if nodes is not None:
        require_type(live, "AmlCompute", "has nodes to wait for")
    live = poll(connection, live, describe_wait, deadline)
    if live.unusable:
        cause = f"Instance {live.name!r} is {live.instance_state}: {live.notices or NO_REASON}."
        raise AmlComputeError(cause, _HOW_TO_REPAIR, code="instance-unusable")
    return live


def poll(
    connection: Connection, live: LiveCompute, describe_wait: Callable[[LiveCompute], str | None], deadline: Deadline
) -> LiveCompute:
    """Read the compute again and again, until `describe_wait` returns None instead of a progress message."""
    while activity := describe_wait(live):
        deadline.pause_before_read(deadline.poll_interval() * 2, activity, live.notices)
        latest = connection.computes.get(connection.compute_id(live.name), deadline)
        if latest is None:
            cause = f"Compute {live.name!r} was deleted during the wait."
            raise NotFound(cause, "Run `pulumi up --refresh` to create it again.")
        live = latest
    return live


def describe_transition(live: LiveCompute) -> str | None:
    """Return a progress message if the compute is changing state, and None otherwise."""
    return f"waiting for {live.name}, which is {live.state}" if live.state in _TRANSITIONAL_STATES else None


def require_provisioned(live: LiveCompute) -> None:
    """Raise if provisioning of the compute has failed."""
    if live.provisioning_state in FAILED:
        cause = f"Compute {live.name!r} is {live.provisioning_state}: {live.failure}."
        raise AmlComputeError(cause, _HOW_TO_REPAIR, code="provisioning-failed")


def require_type(live: LiveCompute, compute_type: str, ability: str) -> None:
    """Raise if the compute is of another type. `ability` ends the sentence "Only a cluster ..."."""
    if live.compute_type != compute_type:
        noun = "a cluster" if compute_type == "AmlCompute" else "an instance"
        cause = f"Compute {live.name!r} is of type {live.compute_type}, and only {noun} {ability}."
        raise AmlComputeError(cause, f"Give the name of {noun}.", code="wrong-compute-type")
