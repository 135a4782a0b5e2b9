"""What the doctor knows about a compute that exists, and about a name that it did not find."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from ..model.azure.computes import LiveCompute
from ..model.azure.roles import Permission, Role
from ..model.ids import ArmId
from ..model.values import get_path
from ..preflight.facts import ComputeDemand, Facts, Unavailable
from .storage import Store


@dataclass(frozen=True)
class Identity:
    principal_id: str
    resource_id: str | None = None
    """None for the compute's own, system-assigned one."""

    def __str__(self) -> str:
        return f"identity {self.resource_id.rpartition('/')[2]}" if self.resource_id else "system identity"


def job_identities(live: LiveCompute) -> list[Identity]:
    """Return those that jobs may run as: the system identity, or else any of the user-assigned ones."""
    if live.principal_id:
        return [Identity(live.principal_id)]
    assigned = get_path(live.body, "identity.userAssignedIdentities") or {}
    return [Identity(str(get_path(assigned[key], "principalId") or ""), key) for key in sorted(assigned)]


@dataclass(frozen=True)
class Assignment:
    scope: str
    role: Role | Unavailable
    conditional: bool

    def reaches(self, scope: str) -> bool:
        """For a scope in the account that this was listed for: a management group is listed only if it is above."""
        own = self.scope.lower().rstrip("/")
        return not own.startswith("/subscriptions/") or f"{scope.lower()}/".startswith(f"{own}/")


@dataclass(frozen=True)
class Examination:
    """A cluster or an instance, and its surroundings."""

    id: ArmId
    live: LiveCompute
    footprint: ComputeDemand
    """It names no subnet on a managed network, whose subnet is Microsoft's."""
    facts: Facts
    stores: list[Store] | Unavailable
    subnet_rights: list[Permission] | Unavailable
    """The caller's."""
    principals: Mapping[Identity, str | Unavailable | None] = field(default_factory=dict)
    """For each identity of its jobs, the principal that the identity has now. None: it was deleted."""
    assignments: Mapping[tuple[Identity, ArmId], list[Assignment] | Unavailable] = field(default_factory=dict)
    """By identity and storage account: those at, above and below the account."""


@dataclass(frozen=True)
class Absence:
    id: ArmId
    names_here: list[str] | Unavailable | None
    """None if the workspace does not exist."""
    elsewhere: Mapping[ArmId, bool | Unavailable] | Unavailable
    """Whether each other workspace of the subscription has a compute of that name."""
