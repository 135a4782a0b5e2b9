"""From a program's arguments to the inputs that Pulumi stores."""

from dataclasses import replace
from typing import Any

from ..model import ids
from ..model.azure.computes import WorkspaceFacts
from ..model.diagnostics import AmlComputeError, bulleted
from ..model.planning.plan import in_earlier_spelling
from ..model.planning.state import MAY_LAST, Declared
from ..model.schema.compute import WORKSPACE_PARTS, InWorkspace
from ..model.values import UNKNOWN, Values, known
from .session import Call


def completed(call: Call[InWorkspace], given: Values, earlier: Declared | None) -> Declared:
    """Validate the arguments and fill in every default. Raise with all the problems at once."""
    spec = call.spec
    values, problems = spec.parse(_without_echoes(spec, given, earlier))
    if problems:
        raise AmlComputeError(bulleted("its arguments need correcting:", problems))
    spelled_out = set(values)
    if earlier and earlier.identified:
        call.session.subscriptions[_pin(call, earlier.values)] = earlier.workspace_id.subscription
    if not values.keys() & {"workspace_id", "subscription_id"}:
        values["subscription_id"] = _subscription(call, values)
    values = spec.complete(values)
    if "location" in spec.arguments() and "location" not in values:
        values["location"] = _default_location(call, values, earlier)

    secrets = spec.sharing(call.book.secrets)
    if "workspace_id" in secrets and "subnet_name" in spelled_out:
        secrets |= spec.sharing(["subnet_id"])
    secrets = secrets & values.keys() | MAY_LAST.intersection(call.book.secrets)
    defaulted = " ".join(sorted(values.keys() - spelled_out))
    book = replace(call.book, defaulted=defaulted, secrets=sorted(secrets))
    return Declared(in_earlier_spelling(spec, values, earlier.values if earlier else {}), book)


def workspace_of(call: Call[InWorkspace], values: Values) -> WorkspaceFacts | None:
    """Return the workspace, or None if a preview cannot see it yet. Raise if it is missing for good."""
    if not known(values["workspace_id"]):
        return None
    workspace, deadline = ids.parse(values["workspace_id"], ids.WORKSPACE), call.deadline("read")
    if call.follows_creates:
        return call.session.find_workspace(workspace, deadline)
    return call.session.workspace(workspace, deadline)


def _without_echoes(spec: type[InWorkspace], given: Values, earlier: Declared | None) -> Values:
    """Drop the segments of an id that `ignore_changes` has copied back in beside the id."""
    old = earlier.values if earlier else {}

    def echoed(name: str) -> bool:
        whole = spec.arguments()[name].part_of if name in spec.arguments() else None
        return whole in given and any(given[key] == old.get(key) for key in (name, whole))

    return {name: value for name, value in given.items() if not echoed(name)}


def _pin(call: Call[InWorkspace], values: Values) -> tuple[str, ...]:
    return call.book.urn, *(str(values[part]).lower() for part in WORKSPACE_PARTS[1:])


def _subscription(call: Call[InWorkspace], values: Values) -> Any:
    if not known([values[part] for part in WORKSPACE_PARTS[1:]]):
        return UNKNOWN
    return call.session.subscriptions.get(_pin(call, values)) or call.session.subscription_id(call.deadline("read"))


def _default_location(call: Call[InWorkspace], values: Values, earlier: Declared | None) -> Any:
    same_workspace = earlier and call.spec.arguments()["workspace_id"].same(
        values["workspace_id"], earlier.values["workspace_id"]
    )
    if earlier and same_workspace and not earlier.spells_out("location"):
        return earlier.values["location"]
    workspace = workspace_of(call, values)
    return workspace.location if workspace else UNKNOWN
