"""Maps argument values to the body of an ARM request, and a response back, as each spec declares."""

from collections.abc import Collection
from typing import NamedTuple

from ..azure.computes import LiveCompute
from ..azure.responses import UnexpectedResponse
from ..owner_tag import OWNER_TAG_NAME, OwnerTag
from ..schema.compute import ComputeSpec
from ..values import Json, Values, get_path, set_path
from .plan import Difference


class WriteRequest(NamedTuple):
    method: str
    body: Json
    suffix: str = ""
    """What follows the compute's id in the URL."""


def to_wire(spec: type[ComputeSpec], values: Values, location: str, owner_tag: OwnerTag | None = None) -> Json:
    """Return the body of a PUT. `location` is the region of the ARM resource, which the nodes need not share."""
    body: Json = {"location": location, "properties": {"computeType": spec.compute_type(values)}}
    for path, value in spec.implied(values).items():
        set_path(body, path, value)
    for name, arg in spec.arguments().items():
        if arg.path and not arg.same(values.get(name), None):
            set_path(body, arg.path, arg.encode(values[name]))
    if owner_tag:
        body["tags"] = {**body.get("tags", {}), OWNER_TAG_NAME: str(owner_tag)}
    return body


def put_create(spec: type[ComputeSpec], values: Values, location: str, owner_tag: OwnerTag) -> WriteRequest:
    """Return the PUT that creates a compute. It names another API version only if one of its values needs that."""
    version = api_version_for(spec, values)
    suffix = f"?api-version={version}" if version else ""
    return WriteRequest("PUT", to_wire(spec, values, location, owner_tag), suffix)


def api_version_for(spec: type[ComputeSpec], names: Collection[str]) -> str | None:
    """Return the API version that these arguments need, or None if the provider's usual one has them all."""
    return next((arg.api_version for name, arg in spec.arguments().items() if arg.api_version and name in names), None)


def put_update(spec: type[ComputeSpec], values: Values, live: LiveCompute, owner_tag: OwnerTag) -> WriteRequest:
    """Return the PUT that gives a live compute these values, and keeps its settings that have no argument."""
    body = to_wire(spec, values, live.require_location(), owner_tag)
    for path in spec.preserved_paths:
        if value := get_path(live.body, path):
            set_path(body, path, value)
    if "identity" in live.body:
        # It is not known whether a PUT that omits the identity removes it, so the removal is spelled out.
        body.setdefault("identity", {"type": "None"})
    return WriteRequest("PUT", body)


def post_update(spec: type[ComputeSpec], change: Difference) -> WriteRequest:
    """Return the POST that makes one change, for a kind of compute that cannot be updated with a PUT."""
    arg = spec.arguments()[change.name]
    key = arg.action_key or str(arg.path).rpartition(".")[2]
    value = arg.cleared if change.new is None else arg.encode(change.new)
    return WriteRequest("POST", {key: value}, f"/{arg.action}")


def from_wire(spec: type[ComputeSpec], live: LiveCompute) -> Values:
    """Return the live value of each argument: None if it is not set, and no key if Azure does not report it."""
    values = spec.inferred(live.body)
    for name, arg in spec.arguments().items():
        if arg.path is None:
            continue
        raw = get_path(live.body, arg.path)
        if raw is None and arg.fallback_path:
            raw = get_path(live.body, arg.fallback_path)
        try:
            value = None if raw is None else arg.decode(raw)
        except ValueError:
            # The value is left out, because the argument may be secret.
            cause = f"Azure returned {name} in an unexpected form, at {arg.path}."
            raise UnexpectedResponse(cause, "Please report this to pulumi-amlcompute.") from None
        always_set = name in spec.defaults() or spec.model_fields[name].is_required()
        if value is not None or not (arg.may_be_omitted or always_set):
            values[name] = value
    return values
