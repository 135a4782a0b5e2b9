"""Formats the roles that one identity gains and loses as the cells of a table row."""

import re
from itertools import takewhile

from ..model.values import UNKNOWN
from .access import name_identity, shorten_scope
from .escaping import code, code_list, join_some, prose
from .model import Access
from .steps import HIDDEN_VALUES


def group_by_identity(access: list[Access]) -> list[list[Access]]:
    """Keep the order. Principals that are secret or unknown may all differ, so each has a group of its own."""
    groups: dict[tuple[str, str, str], list[Access]] = {}
    for each in access:
        identity = each.assignment if each.principal in HIDDEN_VALUES else each.principal
        groups.setdefault((each.stack, identity, each.object_id), []).append(each)
    return list(groups.values())


def is_urgent(access: Access) -> bool:
    return access.action == "lose" or bool(_list_marks(access))


def name_group(grants: list[Access]) -> str:
    """Name a principal that is only an id by the words that its role assignments' names start with, and by the id."""
    principal = grants[0].principal
    if grants[0].object_id:
        return f"{code(principal)} (id {code(grants[0].object_id)})"
    if name_identity(grants[0]) == principal:
        return code(principal)
    columns = zip(*(re.split(r"(?=[-_.])", each.assignment) for each in grants), strict=False)
    shared = "".join(words[0] for words in takewhile(lambda words: len(set(words)) == 1, columns))
    return f"{code(shared or grants[0].assignment)} (id {code(principal)})"


def format_grants(grants: list[Access]) -> str:
    """Return a line for each scope, with the lines that need attention first."""
    roles: dict[tuple[str, str], list[str]] = {}
    for each in sorted(grants, key=lambda each: (not _list_marks(each), each.action == "gain")):
        marks = _list_marks(each)
        scope = _format_scope(each) + (f" **({', '.join(marks)})**" if marks else "")
        roles.setdefault((each.action, scope), []).append(prose(each.role))
    return join_some([f"{action}s {join_some(names)} on {scope}" for (action, scope), names in roles.items()], "<br>")


def _list_marks(access: Access) -> list[str]:
    marks = {
        "privileged": access.privileged,
        "account-wide write": access.account_wide_write and not access.privileged and not access.for_workspace,
        "undoes drift": access.drift,
    }
    return [mark for mark, applies in marks.items() if applies and access.action == "gain"]


def _format_scope(access: Access) -> str:
    if access.scope != repr(UNKNOWN):
        return code(shorten_scope(access.scope)) + (" (the workspace's storage)" if access.for_workspace else "")
    if access.for_workspace:
        return "the workspace's storage"
    # The program may add to what these resources give, such as a container's name to an account's id.
    if access.scope_from:
        return f"{code_list(access.scope_from)} or a part of it (the exact scope is known after `pulumi up`)"
    return f"the scope of {code(access.assignment)} (known after `pulumi up`)"
