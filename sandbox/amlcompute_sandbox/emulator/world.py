"""The emulator's state, called the world: every resource, operation and quota in the emulated cloud.

The sandbox saves it as world.json between runs, so the field names of `World` are a stored format.
"""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import get_type_hints

from pydantic import TypeAdapter, ValidationError

from ..errors import SandboxError
from .ids import name_of, resource_group_id_of, type_of
from .messages import ApiError, Json

WORLD_VERSION = 1
UNMODELLED_TYPE = "Sandbox/unmodelled"
"""The type of a resource of which the emulator knows only the ID and the location."""
_GATEWAY_HEADERS = {"x-ms-failure-cause": "gateway"}


@dataclass
class World:
    """Everything that exists in the emulated cloud, as plain JSON data."""

    resources: dict[str, Json] = field(default_factory=dict)
    """The ARM body of every resource group and resource except computes, by lower-case ID."""
    computes: dict[str, Json] = field(default_factory=dict)
    """The record of every compute, by lower-case ID. `compute_records` describes the format."""
    operations: dict[str, Json] = field(default_factory=dict)
    """Running and recent asynchronous operations, by the name in their status URL."""
    detached_sizes: dict[str, str] = field(default_factory=dict)
    """The VM size of each cluster that was detached rather than deleted, by lower-case ID."""
    sizes: list[Json] = field(default_factory=list)
    """The available VM sizes, which are the same in every region."""
    usages: list[Json] = field(default_factory=list)
    """The rows of ARM's usages list, the same in every region. Responses add the computes' usage to `currentValue`."""
    workspace_quotas: dict[str, int] = field(default_factory=dict)
    """The core limits that were set on workspaces, by lower-case quota ID."""
    policy_tags: dict[str, str] = field(default_factory=dict)
    """Tags that an Azure Policy adds to every compute that is written."""
    policy_disables_local_auth: bool = False
    """Whether an Azure Policy sets `disableLocalAuth` on every compute that is written."""
    policy_assignments: dict[str, Json] = field(default_factory=dict)
    """The Azure Policy assignments that deny or audit computes, by lower-case ID. `policy.assign` makes them."""
    group_members: dict[str, list[str]] = field(default_factory=dict)
    """The members of each Microsoft Entra group, including those of nested groups, by the group's object ID."""
    caller_actions: dict[str, list[Json]] = field(default_factory=lambda: {"/": [{"actions": ["*"]}]})
    """The permissions of the signed-in principal's roles, by scope. They are reported but not enforced."""

    def add(self, resource_id: str, location: str | None = None, **properties: object) -> Json:
        """Store a resource, replacing any with the same ID, and return its body for the caller to change."""
        body: Json = {
            "id": resource_id,
            "name": name_of(resource_id),
            "type": type_of(resource_id),
            "properties": properties,
        }
        if location:
            body["location"] = location
            body["tags"] = {}
        self.resources[resource_id.lower()] = body
        return body

    def find(self, resource_id: str | None) -> Json | None:
        """Return a resource, or None if it does not exist. This does not find computes."""
        return self.resources.get((resource_id or "").lower())

    def require(self, resource_id: str, as_parent: bool = False) -> Json:
        """Return a resource, or raise the 404 that ARM's gateway sends (recorded).

        Pass `as_parent` if the request is for a child of this resource, because the error code differs.
        """
        if resource := self.find(resource_id):
            return resource
        is_in_group = resource_id.count("/") >= 4
        group_id = resource_group_id_of(resource_id)
        if is_in_group and not self.find(group_id):
            message = f"Resource group '{name_of(group_id)}' could not be found."
            raise ApiError(404, "ResourceGroupNotFound", message, _GATEWAY_HEADERS)
        code = "ParentResourceNotFound" if as_parent else "ResourceNotFound"
        raise ApiError(404, code, f"The resource '{resource_id}' could not be found.", _GATEWAY_HEADERS)

    def of_type(self, resource_type: str, under: str = "") -> list[Json]:
        """Return the resources of a type. With `under`, return only those whose ID is below that scope."""
        prefix = f"{under.lower()}/"
        return [
            body
            for key, body in self.resources.items()
            if key.startswith(prefix) and body["type"].lower() == resource_type.lower()
        ]

    def dumps(self) -> str:
        """Return the content of world.json."""
        return json.dumps({"version": WORLD_VERSION, **asdict(self)})

    @staticmethod
    def load(path: Path) -> "World":
        """Read a world.json. Raise SandboxError if it is damaged or was written by a newer release."""
        with reporting_damage(path):
            data = dict(json.loads(path.read_bytes()))
            if data.pop("version") > WORLD_VERSION:
                raise SandboxError(f"{path} was written by a newer release. Upgrade pulumi-amlcompute.")
            world = World(**data)
            _check_types(world)
            # Fail now, not on exit, if the JSON is nested too deeply to be saved again.
            world.dumps()
            return world


@contextmanager
def reporting_damage(path: Path) -> Iterator[None]:
    """Turn what goes wrong with the content of a world.json into SandboxError."""
    try:
        yield
    except (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RecursionError) as error:
        reason = f"{error} is missing" if isinstance(error, KeyError) else error
        raise SandboxError(
            f"{path} is damaged ({reason}). Restore the file, or delete {path.parent} to start with a new sandbox."
        ) from None


def _check_types(world: World) -> None:
    for name, declared in get_type_hints(World).items():
        try:
            TypeAdapter(declared).validate_python(getattr(world, name), strict=True)
        except ValidationError as error:
            place = " > ".join(map(str, (name, *error.errors()[0]["loc"])))
            raise ValueError(f"{place} has the wrong type") from None
    for key, body in world.resources.items():
        if not isinstance(body["id"], str) or not isinstance(body["type"], str):
            raise ValueError(f"resources > {key} has no ID or no type")
