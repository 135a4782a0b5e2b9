"""Rules about the machine size."""

import difflib
import re
from collections.abc import Iterable, Iterator
from datetime import date

from ...model.azure.capacity import VmSize
from ...model.azure.hardware import retirement_of
from ...model.diagnostics import Diagnostic
from ..context import RuleContext
from ..evaluation import require
from ..facts import Unavailable
from .quota import pools_of

_SUGGESTIONS = 3


def closest_sizes(wanted: str, offered: Iterable[VmSize], today: date, like: VmSize | None = None) -> list[str]:
    """Return the names of a few sizes that could stand in. `like` is the wanted size, where Azure describes it."""
    has_gpu = like.gpus > 0 if like else wanted.lower().removeprefix("standard_").startswith("n")
    number = re.search(r"\d+", wanted)
    cores = like.vcpus if like else int(number[0]) if number else 0

    def distance(size: VmSize) -> tuple[bool, bool, int, float]:
        one, other = (name.lower().removeprefix("standard_") for name in (wanted, size.name))
        likeness = difflib.SequenceMatcher(None, one, other).ratio()
        # A slip of one letter comes first; failing that, the same sort of machine.
        return likeness < 0.9, (size.gpus > 0) != has_gpu, 0 if likeness >= 0.9 else abs(size.vcpus - cores), -likeness

    current = (size for size in offered if not (end := retirement_of(size.name)) or end.on > today)
    return [size.name for size in sorted(current, key=distance)[:_SUGGESTIONS]]


def _successor_advice(case: RuleContext, successor: str) -> str | None:
    """Name the successor and its quota, or return None if it cannot be had here."""
    size, priority = require(case.facts.sizes).get(successor.lower()), require(case.new.priority)
    if size is None or not size.serves(case.new.compute_type, priority):
        return None
    usages = case.facts.usages
    pools, lacking = ([], usages) if isinstance(usages, Unavailable) else pools_of(size, priority, usages)
    if lacking or not pools:
        return f"Its successor is {size.name}."
    tightest = min(pools, key=lambda pool: pool.limit)
    return (
        f"Its successor is {size.name}: a node takes {size.vcpus} cores, and the quota for {tightest.title} "
        f"is {tightest.limit}."
    )


def _alternatives(case: RuleContext) -> str:
    new, sizes = case.new, require(case.facts.sizes)
    retirement = retirement_of(require(new.vm_size))
    if retirement and retirement.on <= case.today and (advice := _successor_advice(case, retirement.successor)):
        return advice
    offered = (size for size in sizes.values() if size.serves(new.compute_type, require(new.priority)))
    closest = closest_sizes(new.spelled_size, offered, case.today, sizes.get(require(new.vm_size)))
    return f"The closest are {', '.join(closest)}." if closest else "`amlcompute sizes` lists those that are."


def size_offered(case: RuleContext) -> Iterator[Diagnostic]:
    if case.size:
        return
    new, location = case.new, require(case.new.location)
    listed, retirement = require(case.facts.sizes).get(require(new.vm_size)), retirement_of(require(new.vm_size))
    retired = retirement is not None and retirement.on <= case.today
    if listed and listed.serves(new.compute_type):
        evidence = f"vm_size {listed.name} is not offered at low priority in {location}."
        fix = f"Use vm_priority='dedicated', or another size. {_alternatives(case)}"
    else:
        kind = "clusters" if case.is_cluster else "instances"
        evidence = f"vm_size {new.spelled_size} is not offered for {kind} in {location}."
        evidence += f" It was retired on {retirement.on}." if retirement and retired else ""
        fix = _alternatives(case)
    # Whether Azure still grows a cluster of such a size is not known.
    evidence += "" if case.creates else " It may get no more nodes, and its quota and cost were not checked."
    yield Diagnostic("error" if case.creates else "warning", "size-not-offered", evidence, fix)


def size_lifetime(case: RuleContext) -> Iterator[Diagnostic]:
    retirement = retirement_of(require(case.new.vm_size))
    if retirement is None:
        return
    unread = isinstance(case.facts.sizes, Unavailable)
    if not unread and not case.size:
        return  # The rule above says it.
    retired = retirement.on <= case.today
    yield Diagnostic(
        "warning",
        "size-retired" if retired else "size-retiring",
        f"vm_size {case.new.spelled_size} "
        + (f"was retired on {retirement.on}, so it may get no nodes." if retired else f"retires on {retirement.on}."),
        (not unread and _successor_advice(case, retirement.successor)) or f"Its successor is {retirement.successor}.",
        group="" if retired else f"retiring {case.new.vm_size}",
    )
