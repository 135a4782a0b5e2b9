"""Values to ARM's body and back, both from the spec's declarations."""

from collections.abc import Iterable

from ..azure.computes import LiveCompute
from ..diagnostics import AmlComputeError
from ..owner_tag import OWNER_TAG_NAME, OwnerTag
from ..schema.compute import ComputeSpec
from ..values import Json, Values, get_path, set_path
from .plan import Difference


def to_wire(spec: type[ComputeSpec], values: Values, location: str, stamp: OwnerTag) -> Json:
    """Return the body of a PUT. `location` is the ARM resource's region, which is not always the nodes'."""
    body: Json = {"location": location, "properties": {"computeType": spec.compute_type(values)}}
    for name, arg in spec.arguments().items():
        if arg.path and values.get(name) is not None:
            set_path(body, arg.path, arg.encode(values[name]))
    for path, value in spec.implied(values).items():
        set_path(body, path, value)
    body["tags"] = {**body.get("tags", {}), OWNER_TAG_NAME: str(stamp)}
    return body


def to_update_body(spec: type[ComputeSpec], values: Values, live: LiveCompute, stamp: OwnerTag) -> Json:
    """Return the body of a PUT over a live compute."""
    body = to_wire(spec, values, live.body["location"], stamp)
    for path in spec.preserved_paths:
        if kept := get_path(live.body, path):
            set_path(body, path, kept)
    if "identity" in live.body:
        # Whether a PUT that omits the identity removes it is unknown, so say so.
        body.setdefault("identity", {"type": "None"})
    return body


def actions(spec: type[ComputeSpec], changes: Iterable[Difference]) -> list[tuple[str, Json, str]]:
    """Return the method, body and path of the calls that make these changes where a second PUT does not."""
    calls = []
    for each in changes:
        arg = spec.arguments()[each.name]
        value = arg.cleared if each.new is None else arg.encode(each.new)
        calls.append(("POST", {str(arg.path).rpartition(".")[2]: value}, f"/{arg.action}"))
    return calls


def from_wire(spec: type[ComputeSpec], live: LiveCompute) -> Values:
    """Return what Azure says of each argument: None if it is not set, and no key if Azure does not say."""
    values = spec.inferred(live.body)
    for name, arg in spec.arguments().items():
        if arg.path is None:
            continue
        raw = get_path(live.body, arg.path)
        if raw is None and arg.fallback_path:
            raw = get_path(live.body, arg.fallback_path)
        try:
            value = None if raw is None else arg.decode(raw)
        except (ValueError, TypeError, AttributeError, KeyError):
            raise AmlComputeError(f"Azure reports {name} as {raw!r}, which cannot be read. Please report it.") from None
        always_set = name in spec.defaults() or spec.model_fields[name].is_required()
        if value is not None or not (arg.may_be_omitted or always_set):
            values[name] = value
    return values
