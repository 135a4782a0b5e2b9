"""Turns a program's arguments into complete inputs: validated, and with every default filled in."""

from dataclasses import replace
from typing import Any

from ..arm.deadline import retry
from ..model import ids
from ..model.azure.computes import LiveWorkspace
from ..model.diagnostics import AmlComputeError, Diagnostic
from ..model.planning.plan import keep_previous_spelling
from ..model.planning.state import STABLE_OUTPUT_NAMES, Inputs
from ..model.schema.compute import WorkspaceResourceSpec
from ..model.values import UNKNOWN, Values, is_known
from .session import Call


def complete_inputs(call: Call[WorkspaceResourceSpec], given: Values, old: Inputs | None) -> Inputs:
    """Return the complete inputs. Raise, listing every problem at once, if the arguments are not valid."""
    spec = call.spec
    old_values = old.values if old else {}
    values, problems = spec.parse(_drop_copied_segments(spec, given, old_values))
    if problems:
        raise AmlComputeError("These arguments need correcting:", code="invalid-arguments", details=problems)
    explicit = set(values)
    if not explicit & {"workspace_id", "subscription_id"}:
        values["subscription_id"] = _default_subscription(call, values)
    values = spec.complete(values)
    if "location" in spec.arguments() and "location" not in values:
        values["location"] = _default_location(call, values, old)

    secrets = spec.with_id_segments([*call.meta.secrets, *_copied_secrets(call, old)])
    if "workspace_id" in secrets and "subnet_name" in explicit:
        # The subnet's id is then built from parts of the workspace's id.
        secrets |= spec.with_id_segments(["subnet_id"])
    secret_outputs = STABLE_OUTPUT_NAMES.intersection(call.meta.secrets)
    meta = replace(
        call.meta.with_known_arguments(spec.arguments()),
        defaulted=" ".join(sorted(values.keys() - explicit)),
        secrets=sorted(secrets.intersection(values) | secret_outputs),
    )
    return Inputs(keep_previous_spelling(spec, values, old_values), meta)


def find_workspace(call: Call[WorkspaceResourceSpec], values: Values) -> LiveWorkspace | None:
    """Return the workspace, or None if this preview is yet to create it. Raise if it is missing and will stay so."""
    if not is_known(values["workspace_id"]):
        return None
    workspaces = call.session.workspaces
    read = workspaces.find if call.step.has_pending_dependencies else workspaces.get
    return read(ids.parse(values["workspace_id"], ids.WORKSPACE), call.deadline("read"))


def _copied_secrets(call: Call[WorkspaceResourceSpec], old: Inputs | None) -> list[str]:
    """Return the arguments that were secret and that `ignore_changes` names. Pulumi reuses their old values."""
    ignored = call.ignored_arguments
    return [name for name in old.meta.secrets if name in ignored or "*" in ignored] if old else []


def _drop_copied_segments(spec: type[WorkspaceResourceSpec], given: Values, old: Values) -> Values:
    """Drop the segments of an id, such as `subnet_name`, that `ignore_changes` has copied in beside the id itself."""

    def is_copied(name: str) -> bool:
        id_name = spec.arguments()[name].part_of if name in spec.arguments() else None
        if id_name is None or id_name not in given:
            return False
        return any(given[key] == old.get(key) for key in (name, id_name))

    return {name: value for name, value in given.items() if not is_copied(name)}


def _default_subscription(call: Call[WorkspaceResourceSpec], values: Values) -> Any:
    """Return the subscription that the resource is in already, or else its provider's, or the login's."""
    group = values["resource_group_name"]
    name = values["workspace_name"]
    if not is_known(group, name):
        return UNKNOWN
    before = call.step.old_inputs or call.step.old_state
    old = ids.try_parse(before.values["workspace_id"], ids.WORKSPACE) if before else None
    if old and (old.group.lower(), old.name.lower()) == (group.lower(), name.lower()):
        _report_other_subscription(call, old.subscription)
        return old.subscription
    return call.provider_subscription or retry(call.session.arm.credentials.subscription_id, call.deadline("read"))


def _report_other_subscription(call: Call[WorkspaceResourceSpec], kept: str) -> None:
    wanted = call.provider_subscription
    if isinstance(wanted, str) and wanted.lower() != kept.lower():
        cause = f"The {call.spec.noun} stays in the subscription {kept}, although its provider has {wanted}."
        remedy = (
            f"To keep it there, pass subscription_id={kept!r} to this resource. Passing the other subscription "
            "deletes the resource and creates a new one."
        )
        call.report(Diagnostic("info", "subscription-kept", cause, remedy))


def _default_location(call: Call[WorkspaceResourceSpec], values: Values, old: Inputs | None) -> Any:
    """Return the workspace's region. The old inputs have it, which saves a request, unless the workspace changed."""
    is_same_id = call.spec.arguments()["workspace_id"].same
    if old and not old.is_explicit("location") and is_same_id(values["workspace_id"], old.values["workspace_id"]):
        return old.values["location"]
    workspace = find_workspace(call, values)
    return workspace.location if workspace else UNKNOWN
