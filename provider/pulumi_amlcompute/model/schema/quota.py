"""The arguments of a workspace's quota."""

from collections.abc import Mapping
from typing import Annotated, TypeVar

from pydantic import AfterValidator

from ..spelling import family_key
from .arguments import Arg, Change, matching, whole_number
from .compute import WorkspaceResourceSpec

T = TypeVar("T")


def by_family(values: Mapping[str, T]) -> dict[str, T]:
    return {family_key(family): value for family, value in values.items()}


def _checked(limits: dict[str, int]) -> dict[str, int]:
    if not limits:
        raise ValueError("is empty; name a family, as in {'standardNCADSA100v4Family': 48}")
    if len(by_family(limits)) < len(limits):
        raise ValueError("names one family in two spellings; keep one")
    return limits


class QuotaSpec(WorkspaceResourceSpec):
    kind = "WorkspaceQuota"
    noun = "workspace quota"

    limits: Annotated[
        dict[
            Annotated[str, matching(r"\w[\w -]*", "use a family's name, as `amlcompute quota` lists them")],
            Annotated[int, whole_number(0)],
        ],
        AfterValidator(_checked),
        Arg(
            Change.IN_PLACE,
            "The most dedicated cores, by VM family. Other families are left alone.",
            normalize=by_family,
            other_names=("vm_family", "limit", "quotas"),
        ),
    ]
