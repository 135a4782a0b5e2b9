"""ARM resource ids. Azure matches them without regard to case."""

import re
from dataclasses import dataclass

from .diagnostics import InvalidValue

WORKSPACE = "Microsoft.MachineLearningServices/workspaces"
COMPUTE = f"{WORKSPACE}/computes"
SUBNET = "Microsoft.Network/virtualNetworks/subnets"
IDENTITY = "Microsoft.ManagedIdentity/userAssignedIdentities"
VIRTUAL_NETWORK = "Microsoft.Network/virtualNetworks"
STORAGE_ACCOUNT = "Microsoft.Storage/storageAccounts"

GUID = r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"
# One name in an id. It cannot hold a separator, a query, an escape or a dot segment, which would change the URL.
SEGMENT = r"[\w()-][\w().-]*"
_ID = re.compile(
    rf"/subscriptions/({SEGMENT})/resourceGroups/({SEGMENT})/providers/({SEGMENT})((?:/{SEGMENT}/{SEGMENT})+)/?",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class ArmId:
    subscription: str
    group: str
    type: str
    names: tuple[str, ...]

    def __str__(self) -> str:
        namespace, *types = self.type.split("/")
        path = "/".join(f"{kind}/{name}" for kind, name in zip(types, self.names, strict=True))
        return f"{self.group_id}/providers/{namespace}/{path}"

    @property
    def name(self) -> str:
        return self.names[-1]

    @property
    def group_id(self) -> str:
        return f"/subscriptions/{self.subscription}/resourceGroups/{self.group}"

    @property
    def parent(self) -> "ArmId":
        return ArmId(self.subscription, self.group, self.type.rpartition("/")[0], self.names[:-1])

    @property
    def canonical(self) -> str:
        """The id with every name in lower case, which is how state holds it."""
        names = tuple(name.lower() for name in self.names)
        return str(ArmId(self.subscription.lower(), self.group.lower(), self.type, names))

    def child(self, kind: str, name: str) -> "ArmId":
        return ArmId(self.subscription, self.group, f"{self.type}/{kind}", (*self.names, name))


def name_of(resource_id: str) -> str:
    """Return the last segment of any resource id, also of one that has no resource group."""
    return resource_id.rpartition("/")[2]


def try_parse(text: object, resource_type: str | None = None) -> ArmId | None:
    """Return the id, or None if the text is not an id (of that type, where one is given)."""
    match = _ID.fullmatch(text) if isinstance(text, str) else None
    if match is None:
        return None
    subscription, group, namespace, path = match.groups()
    steps = path.strip("/").split("/")
    found = "/".join([namespace, *steps[::2]])
    if resource_type and found.lower() != resource_type.lower():
        return None
    return ArmId(subscription, group, resource_type or found, tuple(steps[1::2]))


def parse(text: object, resource_type: str) -> ArmId:
    """Return the id. Raise InvalidValue, showing the expected shape, if it is not one of that type."""
    parsed = try_parse(text, resource_type)
    if parsed is None:
        shape = ArmId("<subscription>", "<group>", resource_type, ("<name>",) * resource_type.count("/"))
        raise InvalidValue(f"The value {text!r} is not an ARM id of the right type.", f"Use the form {shape}.")
    return parsed
