"""Tells the provider what a program knows about its role assignments. This runs in the user's program.

Pulumi never calls a provider in the preview of a removal. So a compute gets its identities' grants as a hidden input,
and its `check` warns, or refuses, before a role assignment's own `delete` would. `check` also judges the access that
they give.
"""

import asyncio
import itertools
from collections import defaultdict
from collections.abc import Awaitable
from typing import Any
from weakref import WeakKeyDictionary

import pulumi
from pulumi import Output, dynamic

from ..model.owner_tag import owner_hash
from ..model.planning.assignments import list_claims
from ..model.planning.state import ResourceMetadata, name_in_urn
from ..model.schema.role_assignment import RoleAssignmentSpec
from ..model.values import Json
from .internals.parts import OUR_TYPES
from .internals.program import without_dependencies
from .options import has_pending_dependencies
from .saved_state import find_outputs_by_type, find_stack_mark

_ASSIGNMENT_TYPE = f"{OUR_TYPES}{RoleAssignmentSpec.kind}"

_declared: WeakKeyDictionary[pulumi.Resource, tuple[int, str, Json]] = WeakKeyDictionary()
"""Each role assignment's position in the program, its name and its grant."""
_positions = itertools.count()

_Claims = defaultdict[str, set[str]]
"""The role assignments in state that lack this stack's mark, by Pulumi name and by principal."""
_claims: WeakKeyDictionary[pulumi.Resource, Awaitable[_Claims]] = WeakKeyDictionary()


class ExternalGrant(dynamic.Resource, module="amlcompute", name="ExternalGrant"):
    """Tells the provider of a grant that the program leaves to someone else, so that this run does not revoke it.

    Pulumi only reads this resource, so it plans no change. The provider answers without asking Azure.
    """

    def __init__(self, provider: Any, name: str, grant: Json, parent: pulumi.Resource) -> None:
        meta = ResourceMetadata(RoleAssignmentSpec.kind, external=True)
        opts = pulumi.ResourceOptions(parent=parent, id="external")
        super().__init__(provider, name, grant | meta.to_properties(), opts)


def describe_ownership(name: str, principal_id: Any, opts: pulumi.ResourceOptions) -> Json:
    """Return the hidden inputs by which the provider knows which existing role assignments are this stack's."""
    mark = owner_hash(pulumi.get_organization(), f"{pulumi.get_project()}/{pulumi.get_stack()}")

    async def find_claims() -> str | None:
        principal = await Output.from_input(principal_id).future()
        stack = pulumi.runtime.get_root_resource()
        if stack is None:
            return None
        if stack not in _claims:
            _claims[stack] = asyncio.ensure_future(_read_claims(mark, opts))
        claims = await _claims[stack]
        return " ".join(sorted(claims[name] | claims[str(principal).lower()])) or None

    return {"__owning_stack": mark, "__claims": Output.from_input(find_claims())}


async def _read_claims(mark: str, opts: pulumi.ResourceOptions) -> _Claims:
    mark += await find_stack_mark(opts) or ""
    claims: _Claims = defaultdict(set)
    for urn, outputs in (await find_outputs_by_type(_ASSIGNMENT_TYPE, opts)).items():
        without_mark = [each for each in list_claims(outputs) if not each.endswith(mark)]
        claims[name_in_urn(urn)].update(without_mark)
        claims[outputs["principal_id"].lower()].update(without_mark)
    return claims


def declare_grant(
    assignment: pulumi.CustomResource,
    name: str,
    *,
    argument: str,
    principal_id: Output[str],
    role: Output[str],
    scope: Output[str],
    opts: pulumi.ResourceOptions | None,
    datastore_type: Output[str | None] | None = None,
) -> None:
    """Give this grant to every compute whose `identity_ids` depend on the role assignment with this Pulumi name.

    `argument` asks for the grant in the component that has the options `opts`. `role` is a GUID, if that is known.
    `datastore_type` is that of the datastore which the component declares for the scope.
    """

    async def is_new() -> bool:
        # An id is unknown only if the resource is being created or replaced.
        return not await assignment.id.is_known()

    # The compute already depends on the role assignment.
    grant: Json = {
        "principal": without_dependencies(principal_id),
        "role": without_dependencies(role),
        "scope": without_dependencies(scope),
        "external": isinstance(assignment, ExternalGrant),
        "argument": argument,
        "is_secret": Output.from_input(scope.is_secret()),
    }
    if pulumi.runtime.is_dry_run():
        # Outside a preview, Azure has the datastore by the time that the compute is checked.
        grant["datastore_type"] = datastore_type
        grant["is_new"] = Output.from_input(is_new())
        grant["scope_is_pending"] = Output.from_input(
            has_pending_dependencies([scope], opts or pulumi.ResourceOptions())
        )
    _declared[assignment] = (next(_positions), name, grant)


async def find_grants(identity_ids: Output[Any]) -> Json | None:
    """Return the grants that were declared for these identities, by name, or None if there are none."""
    found = [_declared[resource] for resource in await identity_ids.resources() if resource in _declared]
    grants: Json = {}
    for _, name, grant in sorted(found):
        grants[_unused_name(name, grants)] = grant
    return grants or None


def _unused_name(name: str, grants: Json) -> str:
    """Resources that have different parents can have the same name."""
    return f"{name} ({len(grants) + 1})" if name in grants else name
