"""Rules about what Azure says of the compute itself."""

from collections.abc import Iterator

from ...model.azure.computes import FAILED, LiveCompute
from ...model.diagnostics import Diagnostic, plural
from ...model.ids import ArmId
from ..commands import own_command

_REPLACE = "Remove the cause, then run `pulumi up --replace` with its URN"
_AFTER_FAILURE = {
    "AmlCompute": "Remove the cause, then run `pulumi up --refresh`, which replaces a failed cluster.",
    "ComputeInstance": f"{_REPLACE}. That wipes its disk.",
}
_NOTICE_FIXES = {
    "ClusterCoreQuotaReached": "Request more in Azure ML studio, under Quota, or lower max_nodes.",
    "DiskFull": "Mount the data instead of downloading it, or choose a vm_size with a larger disk.",
}


def provisioning(compute: ArmId, live: LiveCompute) -> Iterator[Diagnostic]:
    fix = _AFTER_FAILURE.get(live.compute_type, f"{_REPLACE}.")
    if live.provisioning_state in FAILED:
        yield Diagnostic(
            "error", "provisioning-failed", f"It is {live.provisioning_state}: {_ended(live.failure)}", fix
        )
    elif live.provisioning_state == "Deleting":
        fix = "When it has gone, `pulumi up --refresh` creates it again."
        yield Diagnostic("error", "not-ready", "It is being deleted.", fix)
    elif live.provisioning_state != "Succeeded":
        yield Diagnostic(
            "warning",
            "not-ready",
            f"Its provisioning state is {live.provisioning_state}.",
            "Wait for it:",
            command=own_command("wait", compute),
        )
    elif live.unusable:
        evidence = f"The instance is {live.instance_state}" + (f": {_ended(live.notices)}" if live.notices else ".")
        yield Diagnostic("error", "instance-unusable", evidence, fix)
    else:
        yield from _node_errors(compute, live)


def _node_errors(compute: ArmId, live: LiveCompute) -> Iterator[Diagnostic]:
    unusable = live.nodes("unusable")
    if not unusable and not live.notices:
        return
    said = [f"It has {plural(unusable, 'unusable node')}."] if unusable else []
    said += [f"Azure reports {_ended(live.notices)}"] if live.notices else []
    fixes = [fix for code, fix in _NOTICE_FIXES.items() if code in live.notices]
    look = "nodes" if live.compute_type == "AmlCompute" else "show"
    yield Diagnostic(
        "warning",
        "node-errors",
        " ".join(said),
        " ".join(fixes) or "Remove the cause. For the present state:",
        command="" if fixes else own_command(look, compute),
    )


def stopped(compute: ArmId, live: LiveCompute) -> Iterator[Diagnostic]:
    if live.provisioning_state == "Succeeded" and live.instance_state in ("Stopped", "Stopping"):
        yield Diagnostic(
            "error",
            "stopped",
            f"The instance is {live.instance_state}.",
            "Start it:",
            command=own_command("start", compute),
        )


def _ended(text: str) -> str:
    return f"{text.rstrip('. ')}."
