"""Tells an instance's `check` which roles the program grants to its user. This runs in the user's program.

Those roles may not be in Azure yet when the instance is checked, and the instance need not depend on them.
"""

from collections.abc import Awaitable
from typing import Any

from pulumi import Output

from ..model.azure.roles import find_guid
from ..model.schema.role_assignment import is_for_people
from ..model.values import Json, Values
from .saved_state import once_per_run


@once_per_run
def _get_declared() -> list[Values]:
    return []


def note_assignment(arguments: Values) -> None:
    """Remember a RoleAssignment's arguments, if it is for a user or a group."""
    if is_for_people(arguments):
        _get_declared().append(arguments)


def find_user_roles(user_id: Any) -> Awaitable[list[Json] | None]:
    """Return the fields of each `PlannedRole` that may reach this user, wherever the program declares it."""
    declared = _get_declared()
    earlier_count = len(declared)

    async def find() -> list[Json] | None:
        user = _plain(await Output.from_input(user_id).future())
        found = []
        for position, given in enumerate(list(declared)):
            is_group = given["principal_type"] == "Group"
            each = given
            # A later role assignment may depend on the instance, so waiting for one of its values could hang.
            if position < earlier_count:
                # A user's id is only compared here. The other values reach the provider, so they must not be secret.
                each = {
                    name: await _resolve(value, reveal=name == "principal_id" and not is_group)
                    for name, value in given.items()
                    if name in ("principal_id", "role", "workspace_id", "scope")
                }
            principal = each["principal_id"]
            is_anothers = not is_group and user and _plain(principal) not in ("", user)
            if not is_anothers and (role := find_guid(_plain(each["role"]))):
                places = {name: _plain(each.get(name)) for name in ("workspace_id", "scope")}
                found.append({"role": role, "group_id": _plain(principal) if is_group else "", **places})
        return found or None

    return find()


async def _resolve(value: Any, reveal: bool) -> Any:
    """Return an Output's value, or None if it is unknown, or is secret and may not be revealed."""
    if not isinstance(value, Output):
        return value
    return await value.future() if reveal or not await value.is_secret() else None


def _plain(value: Any) -> str:
    """Return text in lower case, and an empty string for an Output, which may be secret."""
    return value.lower() if isinstance(value, str) else ""
