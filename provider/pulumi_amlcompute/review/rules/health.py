"""Reports the failures and states that Azure shows on a compute itself."""

from ...model.az_commands import amlcompute_command
from ...model.azure.computes import FAILED, LiveCompute
from ...model.diagnostics import Diagnostic, if_known, plural
from ...model.ids import ArmId
from ...model.planning.step import Operation, Step
from ..facts import Facts
from ..quotas import REQUEST_QUOTA, count_free_nodes
from ..registry import Findings, rule

_TOPIC = "the compute's state"
_REPLACE = "Fix the cause, then run `pulumi up --replace` with the compute's URN."
_FAILURE_REMEDIES = {
    "AmlCompute": "Fix the cause, then run `pulumi up --refresh`, which replaces a failed cluster.",
    "ComputeInstance": f"{_REPLACE} That erases the instance's disk.",
}
_NODE_ERROR_REMEDIES = {
    "ClusterCoreQuotaReached": (
        f"{REQUEST_QUOTA}, or lower max_nodes. `amlcompute sizes` marks the series that get no more quota."
    ),
    "DiskFull": "Mount the data instead of downloading it, or choose a vm_size with a larger disk.",
}


@rule(_TOPIC, "provisioning-failed", "not-ready", "instance-unusable", "node-errors", on={Operation.EXISTS}, kinds=None)
def check_provisioning(step: Step, facts: Facts) -> Findings:
    """The compute must have been provisioned, and it and its nodes must be usable."""
    if not (live := step.live):
        return
    compute = step.resource.compute_id
    state = f"The compute's provisioning state is {live.provisioning_state}."
    remedy = _FAILURE_REMEDIES.get(live.compute_type, _REPLACE)
    if live.provisioning_state in FAILED:
        yield Diagnostic("error", "provisioning-failed", f"{state} {live.failure.rstrip('. ')}.", remedy)
    elif live.provisioning_state == "Deleting":
        remedy = "When it is gone, run `pulumi up --refresh` to create it again."
        yield Diagnostic("error", "not-ready", "The compute is being deleted.", remedy)
    elif live.provisioning_state != "Succeeded":
        yield Diagnostic("warning", "not-ready", state, "Wait for it:", command=amlcompute_command("wait", compute))
    elif live.unusable:
        cause = f"The instance's state is {live.instance_state}. {_quote_errors(live)}"
        yield Diagnostic("error", "instance-unusable", cause.strip(), remedy)
    elif live.nodes("unusable") or live.notices:
        yield _describe_node_errors(compute, live)


def _describe_node_errors(compute: ArmId, live: LiveCompute) -> Diagnostic:
    cause = _quote_errors(live)
    if unusable := live.nodes("unusable"):
        cause = f"The compute has {plural(unusable, 'unusable node')}. {cause}".strip()
    if remedies := [remedy for code, remedy in _NODE_ERROR_REMEDIES.items() if code in live.notices]:
        return Diagnostic("warning", "node-errors", cause, " ".join(remedies))
    command = amlcompute_command("nodes" if live.compute_type == "AmlCompute" else "show", compute)
    return Diagnostic("warning", "node-errors", cause, "Fix the cause. To see the current state, run:", command=command)


def _quote_errors(live: LiveCompute) -> str:
    return f"Azure reports {live.notices.rstrip('. ')}." if live.notices else ""


@rule(_TOPIC, "no-nodes", "nodes-taken", on={Operation.EXISTS}, kinds=["AmlCompute"])
def check_free_nodes(step: Step, facts: Facts) -> Findings:
    max_nodes = step.machines.max_nodes
    if max_nodes == 0:
        yield Diagnostic("error", "no-nodes", "max_nodes is 0, so no job can get a node.", "Raise max_nodes.")
    elif step.live and step.live.nodes("running", "preparing") >= max_nodes:
        cause = f"Every node is taken: jobs hold all {plural(max_nodes, 'node')} that max_nodes allows. New jobs queue."
        remedy = f"Wait, or {_advise_on_more_nodes(step, facts)}. To see the jobs, run:"
        yield Diagnostic(
            "info", "nodes-taken", cause, remedy, command=amlcompute_command("runs", step.resource.compute_id)
        )


def _advise_on_more_nodes(step: Step, facts: Facts) -> str:
    size = if_known(lambda: facts.size_of(step.machines))
    free_nodes = (
        if_known(lambda: count_free_nodes(facts, step.machines, size, step.machines.priority)) if size else None
    )
    return "get more quota, which is used up, and then raise max_nodes" if free_nodes == 0 else "raise max_nodes"


@rule(_TOPIC, "stopped", on={Operation.EXISTS}, kinds=["ComputeInstance"], only_if=lambda step: step.must_be_running)
def check_running(step: Step, facts: Facts) -> Findings:
    live = step.live
    if live and live.provisioning_state == "Succeeded" and live.instance_state in ("Stopped", "Stopping"):
        cause = f"The instance's state is {live.instance_state}."
        command = amlcompute_command("start", step.resource.compute_id)
        yield Diagnostic("error", "stopped", cause, "Start it:", command=command)
