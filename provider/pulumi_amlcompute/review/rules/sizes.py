"""Checks that a compute's VM size is offered in its region and is not being retired, and suggests other sizes."""

import difflib
import re
from collections.abc import Iterable

from ...model.azure.capacity import VmSize
from ...model.azure.hardware import can_recommend, check_retirement_date, find_retirement, is_retired
from ...model.diagnostics import CannotCheck, Diagnostic, if_known
from ...model.planning.machines import Machines
from ...model.planning.step import Operation, Step
from ...model.spelling import normalize_region
from ..facts import Facts
from ..quotas import subscription_quotas
from ..registry import CREATE, WRITE_OR_EXISTS, Findings, rule
from ..run import grows, has_new_size

_ALWAYS = WRITE_OR_EXISTS | {Operation.STAYS}
_SUGGESTIONS = 3
_TYPO_SIMILARITY = 0.9


def _closest_sizes(wanted: str, listed: VmSize | None, offered: Iterable[VmSize]) -> list[str]:
    """Return a few sizes to use instead. `listed` is the wanted size, if Azure describes it."""
    name = wanted.lower().removeprefix("standard_")
    # Failing a description, go by the name: the N series has GPUs, and the first number counts the cores.
    number = re.search(r"\d+", name)
    cores_in_name = int(number[0]) if number else 0
    cores = listed.vcpus if listed else cores_in_name
    has_gpu = listed.gpus > 0 if listed else name.startswith("n")

    def distance(size: VmSize) -> tuple[bool, bool, int, float]:
        """Put likely typos first, and then the machines that are most alike."""
        similarity = difflib.SequenceMatcher(None, name, size.name.lower().removeprefix("standard_")).ratio()
        is_typo = similarity >= _TYPO_SIMILARITY
        core_difference = 0 if is_typo else abs(size.vcpus - cores)
        return not is_typo, (size.gpus > 0) != has_gpu, core_difference, -similarity

    current = (size for size in offered if can_recommend(size.name))
    return [size.name for size in sorted(current, key=distance)[:_SUGGESTIONS]]


def _suggest_successor(new: Machines, facts: Facts, successor: str) -> str | None:
    """Return advice that names the successor and its quota, or None if the region does not offer it."""
    size = facts.sizes(new.region).get(successor.lower())
    if size is None or not size.serves(new.compute_type, new.priority):
        return None
    if quotas := if_known(lambda: list(subscription_quotas(facts, new.region, size, new.priority))):
        quota = min(quotas, key=lambda quota: quota.limit)
        return f"Its successor is {size.name}: a node takes {size.vcpus} cores, and {quota} allows {quota.limit}."
    return f"Its successor is {size.name}."


def _suggest_closest(new: Machines, facts: Facts) -> str:
    sizes = facts.sizes(new.region)
    offered = (size for size in sizes.values() if size.serves(new.compute_type, new.priority))
    if closest := _closest_sizes(new.vm_size, sizes.get(new.vm_size), offered):
        return f"The closest sizes on offer are {', '.join(closest)}."
    return "Run `amlcompute sizes` to list the sizes on offer."


@rule("the VM size", "region-unknown", on=CREATE)
def check_region(step: Step, facts: Facts) -> Findings:
    """Azure ML must serve the cluster's region. If it does not, no size can be checked either."""
    new = step.machines
    try:
        facts.sizes(new.region)
    except CannotCheck as error:
        if error.arm_code != "NoRegisteredProviderFound":
            raise
        # ARM has the same code for an API version that it lacks, and the workspace's own region is certainly served.
        workspace_location = normalize_region(facts.workspace(new.workspace_id).location)
        if new.location != workspace_location:
            cause = f"Azure does not know {new.location!r} as a region of Azure Machine Learning."
            remedy = f"Correct location, or remove it to use the workspace's region, {workspace_location}."
            yield Diagnostic(step.likely_refusal_severity, "region-unknown", cause, remedy)


@rule("the VM size", "size-not-offered", on=_ALWAYS, only_if=grows, needs_region=True)
def check_size_offered(step: Step, facts: Facts) -> Findings:
    """The region must offer the size for this kind of compute and this priority."""
    new = step.machines
    if facts.size_of(new):
        return
    spelled = new.value("vm_size", "")
    listed = facts.sizes(new.region).get(new.vm_size)
    retirement = find_retirement(spelled) if is_retired(spelled, facts.today()) else None
    successor = _suggest_successor(new, facts, retirement.successor) if retirement else None
    remedy = successor or _suggest_closest(new, facts)
    if listed and listed.serves(new.compute_type):
        cause = f"The VM size {listed.name} is not offered at low priority in {new.location}."
        remedy = f"Use vm_priority='dedicated', or another size. {remedy}"
    else:
        kind = "clusters" if new.is_cluster else "instances"
        cause = f"The VM size {spelled} is not offered for {kind} in {new.location}."
        if retirement:
            cause += f" It was retired on {retirement.on}."
    if step.exists and new.is_cluster:
        remedy = f"Change vm_size, which replaces the cluster. {remedy}"
    if not has_new_size(step):
        # Only a warning, because it is not known whether Azure still scales up a cluster of such a size.
        cause += " The cluster may get no more nodes, and its quota and cost were not checked."
    yield Diagnostic("error" if has_new_size(step) else "warning", "size-not-offered", cause, remedy)


@rule("the VM size", "size-retired", "size-retiring", on=_ALWAYS, only_if=grows)
def check_retirement(step: Step, facts: Facts) -> Findings:
    """Warn of a size that has a retirement date, unless `check_size_offered` already reports the size."""
    new = step.machines
    retirement = find_retirement(new.vm_size)
    if retirement is None:
        return
    remedy = ""
    if if_known(lambda: facts.sizes(new.region)):
        if not facts.size_of(new):
            return
        not_offered = f"Its successor, {retirement.successor}, is not on offer here. {_suggest_closest(new, facts)}"
        remedy = _suggest_successor(new, facts, retirement.successor) or not_offered
    if remedy and not new.is_cluster:
        remedy += " An existing instance can move only to a size that Azure lists for resizing it."
    yield from check_retirement_date(new.value("vm_size"), facts.today(), remedy, step.advice_severity)
