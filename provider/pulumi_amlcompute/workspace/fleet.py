"""The computes of every workspace in a subscription or a resource group, with their age, cost and ownership."""

from collections.abc import Sequence
from functools import partial

from ..arm.client import ArmClient
from ..arm.clients import Clients
from ..arm.deadline import Deadline, retry
from ..arm.parallel import Progress, read_all
from ..model import ids
from ..model.azure.capacity import Cost, add_costs
from ..model.azure.computes import LiveCompute, parse_timestamp
from ..model.azure.responses import Record
from ..model.diagnostics import AmlComputeError, CannotCheck, if_known
from ..model.planning.machines import Machines
from ..model.schema.schedules import list_active
from ..review.facts import LONG_LIST_SECONDS, Facts
from ..review.observe import observe_live
from ..review.rules.identities import check_idle_shutdown
from .connection import Connection
from .results import Compute

_UNBILLED_STATES = ("Stopped", "CreateFailed")


class FleetCompute(Compute):
    """A compute, with what it costs and who answers for it. An attached compute has no nodes and no cost here."""

    workspace_id: str
    age_days: int | None
    owned: bool
    """Whether the compute has the owner tag of a stack."""
    billed_nodes: int | None = None
    always_on: bool = False
    """Whether this is a started instance that nothing will stop, or a cluster with a minimum above zero."""
    monthly_cost_now: Cost | None = None
    """A month with the nodes that are billed now."""
    monthly_cost_at_most: Cost | None = None
    """A month at maximum nodes and the dedicated price, which Spot can reach."""

    @property
    def needs_attention(self) -> bool:
        return self.always_on and not self.owned


class Unread(Record):
    workspace_id: str
    reason: str


class Total(Record):
    """The sums of the known costs. A sum is None if there are no known costs, or if they are in several currencies."""

    monthly_cost_now: Cost | None
    monthly_cost_at_most: Cost | None
    is_complete: bool
    """False if a workspace was not read, or if a cluster or an instance has no cost."""


class Fleet(Record):
    workspaces: tuple[str, ...]
    computes: tuple[FleetCompute, ...]
    """Those that need attention come first, and then the most expensive."""
    unread: tuple[Unread, ...]
    unpriced: tuple[str, ...]
    """The ids of the clusters and instances that lack one of their costs."""
    total: Total


def read_fleet(arm: ArmClient, subscription: str | None, group: str | None, progress: Progress) -> Fleet:
    """Raise AmlComputeError if the workspaces cannot be listed. Whatever else cannot be read is in `unread`."""
    # A failed login is reported as such, with its own code and remedy.
    retry(arm.credentials.token, Deadline(arm.clock, LONG_LIST_SECONDS))
    facts = Facts(Clients(arm))
    try:
        workspaces = facts.workspaces(subscription or arm.credentials.subscription_id(), group)
    except CannotCheck as error:
        remedy = "Check the subscription and the resource group, and that the login has the Reader role there."
        raise AmlComputeError(f"Nothing is listed, because {error.reason}.", remedy, code="workspaces-unread") from None
    workspaces.sort(key=lambda each: each.canonical)
    results = read_all(partial(_read_workspace, facts), workspaces, progress)
    # A compute that several workspaces list is paid for once.
    computes = list({each.id.lower() or id(each): each for found, _ in results for each in found}.values())
    unread = tuple(dict.fromkeys(each for _, failures in results for each in failures))
    unpriced = tuple(each.id for each in computes if _lacks_cost(each))
    total = Total(
        monthly_cost_now=_add([each.monthly_cost_now for each in computes]),
        monthly_cost_at_most=_add([each.monthly_cost_at_most for each in computes]),
        is_complete=not unread and not unpriced,
    )
    return Fleet(
        workspaces=tuple(map(str, workspaces)),
        computes=tuple(sorted(computes, key=_rank)),
        unread=unread,
        unpriced=unpriced,
        total=total,
    )


def _read_workspace(facts: Facts, workspace: ids.ArmId) -> tuple[list[FleetCompute], list[Unread]]:
    connection = Connection(facts.azure.arm, workspace)
    try:
        listed = facts.read("its computes", workspace.canonical, connection.list_computes, LONG_LIST_SECONDS)
    except CannotCheck as error:
        return [], [Unread(workspace_id=str(workspace), reason=error.reason)]
    computes = []
    reasons = []
    for live in listed:
        compute = _describe(facts, workspace, live)
        try:
            if machines := Machines.from_live(str(workspace), live):
                compute = _with_costs(facts, compute, machines)
        except CannotCheck as error:
            reasons.append(error.reason)
        except AmlComputeError as error:
            reasons.append(error.diagnostic.cause.rstrip("."))
        computes.append(compute)
    return computes, [Unread(workspace_id=str(workspace), reason=each) for each in reasons]


def _describe(facts: Facts, workspace: ids.ArmId, live: LiveCompute) -> FleetCompute:
    compute = Compute.from_live(live)
    created = parse_timestamp(live.created_on)
    billed_nodes = None
    always_on = False
    if live.compute_type == "ComputeInstance":
        billed_nodes = 0 if live.instance_state in _UNBILLED_STATES else 1
        always_on = bool(billed_nodes) and not _will_stop(facts, workspace, live, compute)
    elif live.compute_type == "AmlCompute":
        # Azure reports no count for a cluster that it has not provisioned.
        billed_nodes = live.current_nodes if live.provisioning_state == "Succeeded" else live.machines
        always_on = live.min_nodes > 0
    return FleetCompute(
        **dict(compute),
        workspace_id=str(workspace),
        age_days=max(0, (facts.azure.arm.clock.now() - created).days) if created else None,
        owned=live.owner_tag is not None,
        billed_nodes=billed_nodes,
        always_on=always_on,
    )


def _will_stop(facts: Facts, workspace: ids.ArmId, live: LiveCompute, instance: Compute) -> bool:
    """Idle shutdown counts only if it is known to work, which an instance's identity can prevent."""
    if list_active(instance.schedules or (), "stop"):
        return True
    if not instance.idle_minutes_before_shutdown:
        return False
    step = observe_live(workspace, live, facts)
    return not step.unread and if_known(lambda: any(check_idle_shutdown(step, facts))) is False


def _with_costs(facts: Facts, compute: FleetCompute, machines: Machines) -> FleetCompute:
    size = facts.sizes(machines.region).get(machines.vm_size)
    if size is None:
        return compute
    nodes = compute.billed_nodes
    costs = {
        "monthly_cost_now": None if nodes is None else size.monthly_cost(machines.priority, machines.os_type, nodes),
        # A cluster whose maximum was just lowered can still have more nodes.
        "monthly_cost_at_most": size.monthly_cost("dedicated", machines.os_type, max(machines.max_nodes, nodes or 0)),
    }
    return compute.model_copy(update=costs)


def _lacks_cost(compute: FleetCompute) -> bool:
    has_nodes = compute.type in ("AmlCompute", "ComputeInstance")
    return has_nodes and not (compute.monthly_cost_now and compute.monthly_cost_at_most)


def _add(costs: Sequence[Cost | None]) -> Cost | None:
    known = [each for each in costs if each]
    return if_known(lambda: add_costs(known)) if known else None


def _rank(compute: FleetCompute) -> tuple[object, ...]:
    now, at_most = (cost.high if cost else 0 for cost in (compute.monthly_cost_now, compute.monthly_cost_at_most))
    return not compute.needs_attention, -now, -at_most, compute.id.lower()
