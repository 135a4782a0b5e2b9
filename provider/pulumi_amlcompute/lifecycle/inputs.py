"""From a program's arguments to the inputs that Pulumi stores."""

from dataclasses import replace
from typing import Any

from ..model import ids
from ..model.azure.computes import LiveWorkspace
from ..model.diagnostics import AmlComputeError, bulleted
from ..model.planning.plan import keep_previous_spelling
from ..model.planning.state import STABLE_OUTPUT_NAMES, Inputs
from ..model.schema.compute import WORKSPACE_PARTS, WorkspaceResourceSpec
from ..model.values import UNKNOWN, Values, is_known
from .session import Call


def completed(call: Call[WorkspaceResourceSpec], given: Values, earlier: Inputs | None) -> Inputs:
    """Validate the arguments and fill in every default. Raise with all the problems at once."""
    spec = call.spec
    values, problems = spec.parse(_without_echoes(spec, given, earlier))
    if problems:
        raise AmlComputeError(bulleted("its arguments need correcting:", problems))
    spelled_out = set(values)
    if earlier and earlier.has_known_id:
        call.session.subscriptions[_pin(call, earlier.values)] = earlier.workspace_id.subscription
    if not values.keys() & {"workspace_id", "subscription_id"}:
        values["subscription_id"] = _subscription(call, values)
    values = spec.complete(values)
    if "location" in spec.arguments() and "location" not in values:
        values["location"] = _default_location(call, values, earlier)

    secrets = spec.with_id_segments(call.meta.secrets)
    if "workspace_id" in secrets and "subnet_name" in spelled_out:
        secrets |= spec.with_id_segments(["subnet_id"])
    secrets = secrets & values.keys() | STABLE_OUTPUT_NAMES.intersection(call.meta.secrets)
    defaulted = " ".join(sorted(values.keys() - spelled_out))
    meta = replace(call.meta, defaulted=defaulted, secrets=sorted(secrets))
    return Inputs(keep_previous_spelling(spec, values, earlier.values if earlier else {}), meta)


def workspace_of(call: Call[WorkspaceResourceSpec], values: Values) -> LiveWorkspace | None:
    """Return the workspace, or None if a preview cannot see it yet. Raise if it is missing for good."""
    if not is_known(values["workspace_id"]):
        return None
    workspace, deadline = ids.parse(values["workspace_id"], ids.WORKSPACE), call.deadline("read")
    if call.has_pending_dependencies:
        return call.session.workspaces.find(workspace, deadline)
    return call.session.workspaces.get(workspace, deadline)


def _without_echoes(spec: type[WorkspaceResourceSpec], given: Values, earlier: Inputs | None) -> Values:
    """Drop the segments of an id that `ignore_changes` has copied back in beside the id."""
    old = earlier.values if earlier else {}

    def echoed(name: str) -> bool:
        whole = spec.arguments()[name].part_of if name in spec.arguments() else None
        return whole in given and any(given[key] == old.get(key) for key in (name, whole))

    return {name: value for name, value in given.items() if not echoed(name)}


def _pin(call: Call[WorkspaceResourceSpec], values: Values) -> tuple[str, ...]:
    return call.meta.urn, *(str(values[part]).lower() for part in WORKSPACE_PARTS[1:])


def _subscription(call: Call[WorkspaceResourceSpec], values: Values) -> Any:
    if not is_known([values[part] for part in WORKSPACE_PARTS[1:]]):
        return UNKNOWN
    return call.session.subscriptions.get(_pin(call, values)) or call.session.subscription_id(call.deadline("read"))


def _default_location(call: Call[WorkspaceResourceSpec], values: Values, earlier: Inputs | None) -> Any:
    same_workspace = earlier and call.spec.arguments()["workspace_id"].same(
        values["workspace_id"], earlier.values["workspace_id"]
    )
    if earlier and same_workspace and not earlier.is_explicit("location"):
        return earlier.values["location"]
    workspace = workspace_of(call, values)
    return workspace.location if workspace else UNKNOWN
