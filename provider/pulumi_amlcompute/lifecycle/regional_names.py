"""An instance's name is part of its web address, so it is unique in the region, among all of Azure's customers."""

from ..model.diagnostics import AmlComputeError
from ..model.planning.state import Inputs
from ..model.schema.compute import ComputeSpec
from ..model.schema.instance import unique_name
from ..model.spelling import normalize_region
from .session import Call

_API = "2020-02-02"
_PATIENCE = 15


def require_free_in_region(call: Call[ComputeSpec], declared: Inputs, location: str) -> None:
    """Refuse a name that another workspace has. The call is azureml-core's, and in no published specification."""
    session, compute = call.session, declared.compute_id
    first = session.declared_by.setdefault(f"{normalize_region(location)} {compute.name.lower()}", declared.meta.urn)
    taken = first != declared.meta.urn
    if not taken and not _frees_the_name(call, declared, location):
        question = {"Name": compute.name, "Type": "Microsoft.BatchAI/DataScienceInstance"}
        deadline = call.deadline("read").within(_PATIENCE)
        try:
            answer = session.arm.fetch(
                f"{compute.parent}/checkComputeNameAvailability", deadline, _API, "POST", question
            )
            taken = answer.body.get("nameAvailable") is False
        except AmlComputeError as error:
            call.reporter.warn(f"[name-not-checked] Could not check whether the name is free in {location}. {error}")
    if taken:
        free = unique_name(compute.name, str(compute.parent))
        raise AmlComputeError(
            f"another workspace in {location} has an instance of this name, and instance names are unique in a whole "
            f"region, across customers. Use another, such as compute_name={free!r}."
        )


def _frees_the_name(call: Call[ComputeSpec], declared: Inputs, location: str) -> bool:
    """Whether the instance that this one replaces holds the name in this region."""
    replaced = call.session.previous.get(declared.meta.urn)
    if replaced is None or replaced.meta.retain or replaced.compute_id.name.lower() != declared.compute_id.name.lower():
        return False
    home = call.session.workspaces.find(replaced.workspace_id, call.deadline("read"))
    return home is not None and normalize_region(home.location) == normalize_region(location)
