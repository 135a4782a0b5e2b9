"""Facts about VM sizes that Azure's API does not return: GPU models, retirement dates and capacity restrictions.

The dates and restrictions are from Microsoft's page "VM size series retirements, capacity growth restrictions, and
modernization guidance" of 2026-09-24. That page is about virtual machines, and does not mention Azure ML.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from functools import cache

from ..diagnostics import Diagnostic, Severity
from ..spelling import family_key


@dataclass(frozen=True)
class Gpus:
    """The GPUs of one VM."""

    model: str
    memory_gb: int
    """The memory of one whole GPU."""
    count: int
    """A fraction of a GPU counts as one."""

    def __str__(self) -> str:
        return f"{self.count} x {self.model} {self.memory_gb} GB"


@dataclass(frozen=True)
class Retirement:
    """The date on which Azure retires a size, and the size that we suggest instead."""

    on: date
    successor: str
    capacity_restricted: bool
    """Whether new subscriptions cannot deploy the size, and existing ones get no more quota for it."""


# The model, its memory in GB, and the GPU count by size. Azure's counts can be wrong: it lists 12 for ND96isr_H100_v5.
_GPU_SERIES = [
    ("T4", 16, {"NC4as_T4_v3": 1, "NC8as_T4_v3": 1, "NC16as_T4_v3": 1, "NC64as_T4_v3": 4}),
    ("A100", 80, {"NC24ads_A100_v4": 1, "NC48ads_A100_v4": 2, "NC96ads_A100_v4": 4, "ND96amsr_A100_v4": 8}),
    ("A100", 40, {"ND96asr_v4": 8}),
    ("H100", 94, {"NC40ads_H100_v5": 1, "NC80adis_H100_v5": 2}),
    ("H100", 80, {"ND96isr_H100_v5": 8}),
    ("H200", 141, {"ND96isr_H200_v5": 8}),
    ("MI300X", 192, {"ND96isr_MI300X_v5": 8}),
    ("A10", 24, {f"NV{size}_A10_v5": 1 for size in ("6ads", "12ads", "18ads", "36ads", "36adms")}),
    ("A10", 24, {"NV72ads_A10_v5": 2}),
    ("V100", 32, {"ND40rs_v2": 8}),
    ("V100", 16, {"NC6s_v3": 1, "NC12s_v3": 2, "NC24s_v3": 4, "NC24rs_v3": 4}),
    ("P100", 16, {"NC6s_v2": 1, "NC12s_v2": 2, "NC24s_v2": 4, "NC24rs_v2": 4}),
    ("P40", 24, {"ND6s": 1, "ND12s": 2, "ND24s": 4, "ND24rs": 4}),
    ("K80", 12, {"NC6": 1, "NC12": 2, "NC24": 4, "NC24r": 4}),
    ("M60", 8, {"NV6": 1, "NV12": 2, "NV24": 4, "NV12s_v3": 1, "NV24s_v3": 2, "NV48s_v3": 4}),
]
_GPUS = {size.lower(): Gpus(model, gb, count) for model, gb, sizes in _GPU_SERIES for size, count in sizes.items()}

# The successors are our own choice. Each key is the largest number of GPUs or cores that the successor replaces.
_T4 = {1: "NC4as_T4_v3", 4: "NC64as_T4_v3"}
_A100 = {1: "NC24ads_A100_v4", 2: "NC48ads_A100_v4", 4: "NC96ads_A100_v4"}
_GENERAL = {cores: f"D{cores}ds_v5" for cores in (2, 4, 8, 16, 32, 48, 64, 96)}
_MEMORY = {cores: f"E{cores}ds_v5" for cores in (2, 4, 8, 16, 20, 32, 48, 64, 96)}
_CONFIDENTIAL = {cores: f"DC{cores}as_v5" for cores in _GENERAL}
_CONFIDENTIAL_MEMORY = {cores: f"EC{cores}as_v5" for cores in _MEMORY}
# The number in the oldest names is a position in the series, not a count of cores.
_OLD_GENERAL = {2: "D2ds_v5", 3: "D4ds_v5", 4: "D8ds_v5", 5: "D16ds_v5"}
_OLD_MEMORY = {11: "E2ds_v5", 12: "E4ds_v5", 13: "E8ds_v5", 14: "E16ds_v5", 15: "E20ds_v5"}
_UNRESTRICTED_RETIREMENTS = [
    (r"nc(\d+)r?|nv(\d+)", date(2023, 8, 31), _T4),
    (r"nc(\d+)r?s_v2|nd(\d+)r?s", date(2023, 8, 31), _A100),
    (r"a(\d+)", date(2024, 8, 31), _GENERAL),
    (r"hb(60)rs", date(2024, 8, 31), {60: "HB120rs_v3"}),
    (r"nc(\d+)r?s_v3", date(2025, 9, 30), _A100),
    (r"dc(\d+)s?_v2", date(2026, 6, 30), _CONFIDENTIAL),
    (r"dc(\d+)ad?s_cc_v5", date(2026, 9, 1), _CONFIDENTIAL),
    (r"ec(\d+)ad?s_cc_v5", date(2026, 9, 1), _CONFIDENTIAL_MEMORY),
    (r"nv(\d+)s_v3|nv(\d+)as_v4", date(2026, 9, 30), _T4),
    (r"m(192)id?m?s_v2", date(2027, 3, 31), {192: "M176ds_4_v3"}),
    (r"hb(120)(?:-\d+)?rs_v2|hc(44)(?:-\d+)?rs", date(2027, 5, 31), {120: "HB120rs_v3"}),
    (r"np(\d+)s", date(2027, 5, 31), _T4),
    (r"dc(\d+)d?s_v3", date(2029, 10, 31), _CONFIDENTIAL),
]
# These series have also been capacity-restricted since July 2026.
_RESTRICTED_RETIREMENTS = [
    (r"ds?([1-5])(?:_v2)?", date(2028, 5, 1), _OLD_GENERAL),
    (r"ds?(1[1-5])(?:-\d|i)?(?:_v2)?", date(2028, 5, 1), _OLD_MEMORY),
    (r"l(\d+)s", date(2028, 5, 1), _MEMORY),
    (r"f(\d+)(?:s|s_v2)?|a(\d+)m?_v2|b(\d+)(?:l|m)?s", date(2028, 11, 15), _GENERAL),
    (r"gs?(\d)(?:-\d+)?", date(2028, 11, 15), {step: _MEMORY[2**step] for step in range(1, 6)}),
    (r"l(\d+)s_v2", date(2028, 11, 15), _MEMORY),
    (r"d(\d+)s?_v3", date(2029, 11, 15), _GENERAL),
    (r"e(\d+)(?:-\d+)?i?s?_v3", date(2029, 11, 15), _MEMORY),
]
# The same series, as quotas name them.
_RESTRICTED_FAMILIES = r"standard(ds?(v2|v3)?|av2|bs|fs?|fsv2|ei?s?v3|gs?|ls(v2)?)(promo)?family"


def _normalize_size(size: str) -> str:
    return size.lower().removeprefix("standard_").removesuffix("_promo")


def find_gpus(size: str) -> Gpus | None:
    """Return a size's GPUs, or None if it has none or is not in the table above."""
    return _GPUS.get(_normalize_size(size))


@cache
def find_retirement(size: str) -> Retirement | None:
    """Return a size's retirement, or None if we know of none."""
    for row in _UNRESTRICTED_RETIREMENTS + _RESTRICTED_RETIREMENTS:
        pattern, day, successors = row
        if match := re.fullmatch(pattern, _normalize_size(size)):
            # A GPU size that is not in the table counts as one GPU. Other sizes go by the number in their name.
            needed = 1 if successors is _T4 else int(match[match.lastindex or 1])
            if gpus := find_gpus(size):
                needed = gpus.count
            smallest = min((capacity for capacity in successors if capacity >= needed), default=max(successors))
            return Retirement(day, f"Standard_{successors[smallest]}", row in _RESTRICTED_RETIREMENTS)
    return None


def is_retired(size: str, today: date) -> bool:
    retirement = find_retirement(size)
    return retirement is not None and retirement.on <= today


def check_retirement_date(
    size: str, today: date, remedy: str = "", early_severity: Severity = "warning"
) -> Iterator[Diagnostic]:
    """Warn if the size is retired or has a date for it. The default remedy names the successor."""
    retirement = find_retirement(size)
    if retirement is None:
        return
    remedy = remedy or f"Its successor is {retirement.successor}."
    if retirement.on <= today:
        cause = f"The VM size {size} was retired on {retirement.on}, so nodes may fail to start."
        yield Diagnostic("warning", "size-retired", cause, remedy)
    else:
        cause = f"The VM size {size} will be retired on {retirement.on}."
        if retirement.capacity_restricted:
            cause += " Since July 2026, its series is closed to new subscriptions and gets no more quota."
        yield Diagnostic(early_severity, "size-retiring", cause, remedy, group=size.lower())


def can_recommend(size: str) -> bool:
    """Return whether to suggest a size. One with a retirement date is never suggested, restricted yet or not."""
    return find_retirement(size) is None


def is_restricted_family(family: str) -> bool:
    """Return whether Azure has stopped approving more quota for this VM family."""
    return re.fullmatch(_RESTRICTED_FAMILIES, family_key(family)) is not None
