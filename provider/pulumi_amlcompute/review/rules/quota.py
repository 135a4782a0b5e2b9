"""Checks a cluster or an instance against the quotas, and says what its idle nodes cost."""

from dataclasses import replace

from ...model.azure.capacity import SPOT_ESTIMATE, VmSize
from ...model.diagnostics import CannotCheck, Diagnostic, Severity, if_known, join_with_and, plural
from ...model.ids import name_of
from ...model.planning.step import Operation, Step
from ..alternatives import describe_alternatives
from ..facts import Facts
from ..quotas import (
    REQUEST_QUOTA,
    CoreQuota,
    machines_in_workspace,
    readable_quotas,
    subscription_quotas,
    workspace_quota,
)
from ..registry import CREATE, WRITE_OR_EXISTS, Findings, grade_missing, rule
from ..run import adds_compute, grows, raises_minimum

_MAX_HOLDERS_NAMED = 5


@rule("quota", "no-quota", on=WRITE_OR_EXISTS, only_if=grows, needs_region=True)
def check_subscription_quota(step: Step, facts: Facts) -> Findings:
    """The subscription's quotas must allow `min_nodes`, and at least one node."""
    new = step.machines
    if not (size := facts.size_of(new)):
        return
    for quota in subscription_quotas(facts, new.region, size, new.priority):
        if cause := _describe_shortfall(step, size, quota):
            alternative = "lower min_nodes" if size.vcpus <= quota.limit else "choose another vm_size"
            remedy = f"{quota.advise(alternative)}\n{describe_alternatives(facts, new, size)}"
            can_run_jobs = step.exists and size.vcpus <= quota.limit
            yield Diagnostic("warning" if can_run_jobs else "error", "no-quota", cause, remedy.strip())
            return


@rule("quota", "workspace-quota", on=WRITE_OR_EXISTS, only_if=grows, needs_region=True)
def check_workspace_quota(step: Step, facts: Facts) -> Findings:
    """The same for the workspace's own quota, which the same run can raise."""
    # The limits are read first, so that this request goes out beside the one for the sizes.
    if not step.machines.awaits_workspace:
        if_known(lambda: facts.quotas(step.machines.region))
    size = facts.size_of(step.machines)
    quota = workspace_quota(facts, step.machines, size) if size else None
    if not size or not quota or not (cause := _describe_shortfall(step, size, quota)):
        return
    if step.exists:
        severity: Severity = "warning" if size.vcpus <= quota.limit else "error"
        yield Diagnostic(severity, "workspace-quota", cause, "Raise that quota, for example with a WorkspaceQuota.")
    else:
        remedy = "Raise that quota first, for example with a WorkspaceQuota in depends_on, or Azure will refuse this."
        yield grade_missing(step, "WorkspaceQuota", Diagnostic("warning", "workspace-quota", cause, remedy))


def _describe_shortfall(step: Step, size: VmSize, quota: CoreQuota) -> str | None:
    """Return why Azure would refuse the compute for this quota, or None if it would not."""
    if not raises_minimum(step):
        return None
    # Azure demands quota for at least one node, even when min_nodes is 0.
    nodes = max(step.machines.min_nodes, 1)
    if size.vcpus * nodes <= quota.limit:
        return None
    needed = f"{plural(size.vcpus * nodes, 'core')} for {plural(nodes, 'node')} of {size.name}"
    return f"The compute needs {needed}, but {quota} in {quota.region.location} allows {quota.limit}."


@rule("quota", "quota-reach", on=WRITE_OR_EXISTS, only_if=grows, needs_region=True)
def check_room_to_scale(step: Step, facts: Facts) -> Findings:
    """The cores that are free now, with those that the compute already holds, should allow `max_nodes`."""
    new = step.machines
    if not (size := facts.size_of(new)):
        return
    quotas = readable_quotas(facts, new, size)
    if not quotas or any(_describe_shortfall(step, size, quota) for quota in quotas):
        return
    own = [step.predecessor] if step.predecessor else []
    sizes = facts.sizes(new.region)
    quotas = [replace(each, used=each.used - sum(each.cores_of(own, sizes, False).values())) for each in quotas]
    tightest = min(quotas, key=lambda quota: quota.free)
    possible_nodes = tightest.free // size.vcpus
    if possible_nodes < new.max_nodes:
        room = f"allows only {plural(possible_nodes, 'node')}" if possible_nodes else "has no room for a node"
        cause = (
            f"{new.describe_max_nodes()}, but {tightest} {room} "
            f"({plural(tightest.free, 'core')} left for this compute, {size.vcpus} per node). "
            f"{_name_holders(step, facts, tightest)}"
        )
        can_run = new.is_cluster and possible_nodes
        remedy = tightest.advise("lower max_nodes" if can_run else "free cores that other computes use")
        severity: Severity = "error" if step.operation is Operation.EXISTS and not possible_nodes else "warning"
        yield Diagnostic(severity, "quota-reach", cause.strip(), remedy)


def _name_holders(step: Step, facts: Facts, quota: CoreQuota) -> str:
    """Return a sentence about who uses the quota's cores, apart from the compute itself, or an empty string."""
    beside = if_known(lambda: machines_in_workspace(step.machines, facts))
    if beside is None:
        return ""
    others = [each for each in beside.values() if not step.predecessor or each.key != step.predecessor.key]
    cores = quota.cores_of(others, facts.sizes(quota.region), at_max_nodes=False)
    largest = sorted((key for key in cores if cores[key]), key=lambda key: (-cores[key], key))
    holders = [f"{name_of(key)} ({cores[key]})" for key in largest[:_MAX_HOLDERS_NAMED]]
    if rest := sum(cores[key] for key in largest[_MAX_HOLDERS_NAMED:]):
        holders.append(f"other computes of this workspace ({rest})")
    if (elsewhere := quota.used - sum(cores.values())) > 0:
        holders.append(f"the subscription's other workspaces, endpoints and serverless jobs ({elsewhere})")
    return f"The other cores are held by {join_with_and(holders)}." if holders else ""


@rule("quota", "quota-shared", on=WRITE_OR_EXISTS, only_if=grows, needs_region=True)
def check_shared_quota(step: Step, facts: Facts) -> Findings:
    """The computes that share a quota should all be able to reach `max_nodes` at once."""
    new = step.machines
    computes = facts.run.machines_afterwards(machines_in_workspace(new, facts))
    if not (size := facts.size_of(new)):
        return
    if any(check_room_to_scale(step, facts)):
        return  # One warning about quota is enough, and that one says how many nodes fit.
    for quota in readable_quotas(facts, new, size):
        total = sum(quota.cores_of(computes, facts.sizes(new.region), at_max_nodes=True).values())
        # If this compute alone exceeds the quota, another rule says so.
        if total > max(quota.limit, size.vcpus * new.max_nodes):
            cause = (
                f"The computes that share {quota} in {new.location} need at least {total} cores to reach max_nodes "
                f"together, but it allows {quota.limit}."
            )
            remedy = f"Jobs will queue when all are busy. {quota.advise('lower max_nodes on some clusters')}"
            group = f"{quota.name} {new.region}"
            yield Diagnostic(step.advice_severity, "quota-shared", cause, remedy, group=group, limit=quota.name)
            return


@rule("quota", "no-slot", on=CREATE, only_if=adds_compute, needs_region=True)
def check_compute_count(step: Step, facts: Facts) -> Findings:
    """The region's limit on the number of computes must allow one more."""
    new = step.machines
    row = next((row for row in facts.usages(new.region) if row.kind == "computes"), None)
    if row is None:
        raise CannotCheck("Azure reports no usage for the number of computes")
    added_before = facts.run.count_added_before(new)
    if row.limit is not None and row.used + added_before >= row.limit:
        cause = f"The limit in {new.location} is {row.limit} computes, and {row.used} already exist."
        if added_before:
            cause += f" This run adds {added_before} more before this one."
        yield Diagnostic("error", "no-slot", cause, f"{REQUEST_QUOTA}, or delete a compute first.")


@rule("cost", "idle-cost", on=WRITE_OR_EXISTS, kinds=["AmlCompute"], only_if=raises_minimum, needs_region=True)
def check_idle_cost(step: Step, facts: Facts) -> Findings:
    new = step.machines
    if not new.min_nodes or not (size := facts.size_of(new)):
        return
    cost = size.monthly_cost(new.priority, new.os_type, new.min_nodes)
    if cost is None:
        raise CannotCheck(f"Azure lists no price for {size.name}")
    nodes = plural(new.min_nodes, "node")
    cause = f"min_nodes keeps {nodes} of {size.name} running even when idle, for {cost} a month."
    if new.priority == "lowpriority":
        cause += f" {SPOT_ESTIMATE}"
    yield Diagnostic(step.advice_severity, "idle-cost", cause, "Set min_nodes to 0, unless jobs must start at once.")
