"""`amlcompute doctor`: why a job cannot find a compute, start on it, or read its data. It only reads."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import get_args

from .arm.parallel import read_all
from .model import ids
from .model.az_commands import amlcompute_command, az_ml
from .model.azure.computes import LiveCompute
from .model.azure.responses import Record
from .model.azure.uses import Use
from .model.diagnostics import AmlComputeError, CannotCheck, Diagnostic, Severity, if_known, not_checked
from .model.planning.step import Step
from .model.spelling import did_you_mean
from .review.data import is_meant, list_datastores
from .review.facts import Facts
from .review.observe import observe_live
from .review.registry import review
from .workspace.connection import Connection


class Finding(Record):
    """A diagnostic, under the keys that the command prints. An error stops every job, and a warning only some."""

    level: Severity
    rule: str
    evidence: str
    fix: str | None
    command: str | None


class Diagnosis(Record):
    """The findings for one compute, with errors first. A finding about no single compute is under the workspace."""

    name: str
    id: str
    findings: tuple[Finding, ...]
    skipped_datastores: tuple[str, ...] = ()
    """The datastores that were not examined, because nothing shows that the compute is meant to read them."""

    @property
    def has_problems(self) -> bool:
        return any(finding.level in ("error", "warning") for finding in self.findings)


def run_doctor(connection: Connection, name: str | None, datastores: Sequence[str] = ()) -> list[Diagnosis]:
    """Diagnose the named compute, or all of them and those that are gone but still in use.

    Raise AmlComputeError if the computes cannot be read.
    """
    facts = Facts(connection)
    if name is None:
        computes = connection.list_computes()
        facts.remember_computes(connection.id, computes)
    elif live := connection.computes.get(connection.compute_id(name), connection.deadline()):
        computes = [live]
    else:
        return [_diagnose_missing(connection, facts, connection.compute_id(name))]
    _require_datastores(facts, connection.id, datastores)

    asked = [each.lower() for each in datastores]
    observed = (observe_live(connection.id, live, facts) for live in computes)
    steps = [replace(each, datastores=asked, must_be_running=name is not None) for each in observed]
    diagnoses = []
    for step, findings in review(steps, facts).items():
        diagnostics = [each.diagnostic for each in findings]
        if step.unread:
            diagnostics.append(step.unread.describe(["anything but the provisioning state"]))
        diagnoses.append(_to_diagnosis(step.resource.compute_id, diagnostics, _list_skipped_datastores(step, facts)))
    if name is None:
        diagnoses += _diagnose_broken_uses(connection, facts, computes)
    return diagnoses


def _require_datastores(facts: Facts, workspace: ids.ArmId, wanted: Sequence[str]) -> None:
    """Raise for a mistyped name, which would otherwise pass as a datastore with no problems."""
    if not wanted or (datastores := if_known(lambda: facts.datastores(str(workspace)))) is None:
        return
    names = [each.name for each in datastores]
    for name in wanted:
        if name.lower() not in map(str.lower, names):
            remedy = did_you_mean(name, names) or f"Run `{az_ml('datastore list', workspace)}` to see its datastores."
            raise AmlComputeError(f"The workspace has no datastore {name!r}.", remedy, code="datastore-missing")


def _list_skipped_datastores(step: Step, facts: Facts) -> list[str]:
    if step.new is None or not (stores := if_known(lambda: facts.datastores(step.machines.workspace_id))):
        return []
    examined = [each.store for each in list_datastores(step, facts) if if_known(partial(is_meant, step, facts, each))]
    return sorted(each.name for each in stores if each not in examined)


def _diagnose_missing(connection: Connection, facts: Facts, compute: ids.ArmId) -> Diagnosis:
    """Explain why a job cannot find its compute: the name is wrong, or the compute is in another workspace."""
    name, workspace = compute.name, compute.parent
    cause = f"The workspace {workspace.name!r} has no compute {name!r}."
    names = [each.name for each in if_known(lambda: facts.computes(workspace)) or ()]
    remedy = (
        f"{did_you_mean(name, names)} Check that the last `pulumi up` succeeded. "
        "A job names its compute by compute_name, which can differ from the resource's name in Pulumi."
    )
    try:
        facts.workspace(str(workspace))
    except CannotCheck as error:
        if error.is_not_found:
            cause = f"The resource group {workspace.group!r} has no workspace {workspace.name!r}."
            remedy = "Correct the workspace's name and resource group."

    diagnostics = list(_search_other_workspaces(facts, compute, cause))
    if not any(each.severity == "error" for each in diagnostics):
        diagnostics.append(Diagnostic("error", "not-found", cause, remedy.strip()))
    uses = connection.uses.uses_of(compute, connection.deadline())
    return _to_diagnosis(compute, [*diagnostics, *map(_describe_use, uses.found), *map(_describe_unread, uses.unread)])


def _search_other_workspaces(facts: Facts, compute: ids.ArmId, cause: str) -> Iterator[Diagnostic]:
    def search(other: ids.ArmId) -> Diagnostic | None:
        candidate = other.child("computes", compute.name)
        try:
            if not facts.compute(candidate, confirm=True):
                return None
        except CannotCheck as error:
            return error.describe(["other workspaces"])
        found = f"The workspace {other.name!r}, in the resource group {other.group!r}, has a compute {compute.name!r}."
        remedy = "Submit the job to that workspace, or change the compute's workspace_id. To check that compute, run:"
        return Diagnostic(
            "error", "wrong-workspace", f"{cause} {found}", remedy, command=amlcompute_command("doctor", candidate)
        )

    try:
        workspaces = facts.workspaces(compute.subscription)
    except CannotCheck as error:
        yield error.describe(["other workspaces"])
        return
    others = [each for each in workspaces if each.canonical != compute.parent.canonical]
    yield from filter(None, read_all(search, others))


def _diagnose_broken_uses(connection: Connection, facts: Facts, computes: Iterable[LiveCompute]) -> Iterator[Diagnosis]:
    """Yield a diagnosis for each missing compute that is still named, and one for the workspace if a read failed."""
    uses = connection.uses.uses_in(connection.id, connection.deadline())
    unread = list(uses.unread)
    for name in sorted({use.compute_name for use in uses.found} - {each.name.lower() for each in computes}):
        compute = connection.id.child("computes", name)
        try:
            # A list can miss a compute, because pages can shift while they are read.
            if not facts.compute(compute, confirm=True):
                yield _to_diagnosis(compute, [_describe_use(use) for use in uses.found if use.compute_name == name])
        except CannotCheck as error:
            unread.append(error.reason)
    if unread:
        yield _to_diagnosis(connection.id, map(_describe_unread, unread))


def _describe_use(use: Use) -> Diagnostic:
    """This is only a warning, because a schedule or a caller may override the compute that is named."""
    cause = f"The workspace has no compute {use.compute_name!r}, but {use} names it."
    return Diagnostic(
        "warning", "uses-missing-compute", cause, f"Create the compute again, or stop using it. {use.remedy}"
    )


def _describe_unread(reason: str) -> Diagnostic:
    return not_checked("whether anything names a compute that is gone", reason)


def _to_diagnosis(compute: ids.ArmId, diagnostics: Iterable[Diagnostic], skipped: Sequence[str] = ()) -> Diagnosis:
    findings = (
        Finding(
            level=each.severity,
            rule=each.code,
            evidence=each.text if each.subjects else each.cause,
            fix=each.remedy or None,
            command=each.command or None,
        )
        for each in sorted(diagnostics, key=lambda each: get_args(Severity).index(each.severity))
    )
    return Diagnosis(
        name=compute.name, id=str(compute), findings=tuple(dict.fromkeys(findings)), skipped_datastores=tuple(skipped)
    )
