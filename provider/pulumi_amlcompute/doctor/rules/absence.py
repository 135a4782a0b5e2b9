"""Rules about a name that the workspace does not have."""

from collections.abc import Iterator

from ...model.diagnostics import Diagnostic
from ...model.spelling import did_you_mean
from ...preflight.evaluation import require
from ...preflight.facts import Unavailable
from ..commands import own_command
from ..facts import Absence


def not_here(absence: Absence) -> Iterator[Diagnostic]:
    name, workspace, here = absence.id.name, absence.id.parent, absence.names_here
    evidence = f"The workspace {workspace.name} has no compute {name}."
    if here is None:
        evidence = f"The resource group {workspace.group} has no workspace {workspace.name}."
    others = {} if isinstance(absence.elsewhere, Unavailable) else absence.elsewhere
    homes = [other for other, has_it in others.items() if has_it is True]
    for home in homes:
        yield Diagnostic(
            "error",
            "wrong-workspace",
            f"{evidence} The workspace {home.name}, in the resource group {home.group}, has one of that name.",
            "Submit the job to that workspace, or change the compute's workspace_id. To check that one:",
            command=own_command("doctor", home.child("computes", name)),
        )
    if not homes:
        suggestion = did_you_mean(name, here) if isinstance(here, list) else ""
        fix = "A job names its compute by compute_name, which can differ from the resource's name in Pulumi."
        fix = "Correct the workspace's name and resource group." if here is None else f"{suggestion} {fix}".strip()
        yield Diagnostic("error", "not-found", evidence, fix)


def searched_everywhere(absence: Absence) -> Iterator[Diagnostic]:
    """Finds nothing, and is "not checked" if a workspace could not be searched."""
    others = require(absence.elsewhere)
    if unread := [each for each in others.values() if isinstance(each, Unavailable)]:
        require(Unavailable(", and ".join(each.reason for each in unread)))
    yield from ()
