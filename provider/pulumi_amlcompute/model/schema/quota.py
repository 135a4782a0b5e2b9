"""The arguments of a workspace's quota."""

from collections.abc import Mapping
from typing import Annotated

from pydantic import AfterValidator

from ..diagnostics import InvalidValue
from ..spelling import family_key
from .arguments import Change, T, argument
from .compute import WorkspaceResourceSpec
from .validators import matching, whole_number

_Family = Annotated[str, matching(r"\w[\w -]*", "Use the name of a VM family, as `amlcompute quota` lists it.")]


def by_family(values: Mapping[str, T]) -> dict[str, T]:
    """Return the mapping with its keys, which are VM families, in one spelling."""
    return {family_key(family): value for family, value in values.items()}


def _check_limits(limits: dict[str, int]) -> dict[str, int]:
    if not limits:
        raise InvalidValue("The mapping is empty.", "Name a VM family, as in {'standardNCADSA100v4Family': 48}.")
    if len(by_family(limits)) < len(limits):
        raise InvalidValue("One VM family is given in two spellings.", "Keep one of them.")
    return limits


class QuotaSpec(WorkspaceResourceSpec):
    """Limits the dedicated cores that an Azure Machine Learning workspace may use, by VM family.

    Removing a family, or the whole resource, restores the limit that the workspace had before.
    """

    kind = "WorkspaceQuota"
    noun = "workspace quota"

    limits: Annotated[dict[_Family, Annotated[int, whole_number(0)]], AfterValidator(_check_limits)] = argument(
        Change.IN_PLACE,
        "The number of dedicated cores that the workspace may use, by VM family. Other families are left alone.",
        default=...,
        normalize=by_family,
        other_names=("vm_family", "limit", "quotas"),
    )
    adopt: bool = argument(
        Change.NEVER,
        "Whether to overwrite a limit that someone else has set for one of these families. "
        "Removing the resource restores that limit.",
        default=False,
        normalize=lambda _: None,
    )
