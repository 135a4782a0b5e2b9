"""The doctor's findings. An error stops every job on the compute, and a warning only some."""

import shlex

from ..model.diagnostics import Severity
from ..model.ids import ArmId
from .storage import Datastore


def command(program: str, *arguments: str) -> str:
    """`program` is our own text, and the arguments are quoted."""
    return f"{program} {shlex.join(arguments)}"


def own_command(verb: str, compute: ArmId) -> str:
    return command(f"amlcompute {verb}", compute.name, "--workspace-id", str(compute.parent))


def az_target(resource: ArmId, name_option: str = "--name") -> tuple[str, ...]:
    return name_option, resource.name, "--resource-group", resource.group, "--subscription", resource.subscription


def level_for(datastore: Datastore) -> Severity:
    """Every job uses the workspace's own storage."""
    return "error" if datastore.is_system else "warning"


def title_of(datastore: Datastore) -> str:
    """The workspace's own datastores share a title, so that one fault in their account is one finding."""
    return "the workspace's storage" if datastore.is_system else f"the datastore {datastore.name}"
