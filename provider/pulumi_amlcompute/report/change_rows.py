"""Formats a change to a resource as the cells of a table row."""

import base64
import hashlib
import json
import re
from collections.abc import Iterator
from typing import Any

from ..model import ids
from ..model.diagnostics import plural
from ..model.schema.kinds import SPECS
from ..model.values import UNKNOWN, leaves, map_leaves
from .access import OWN_ROLE_ASSIGNMENT
from .escaping import code, join_some, prose
from .model import DESTRUCTIVE, Change, Field, OtherChange
from .summary import format_difference

_MAX_FIELDS_NAMED = 3
_BASE64 = "[A-Za-z0-9+/]"
_SSH_KEY = re.compile(
    rf"(?m)^(?:ssh|ecdsa|sk)-\S+ +((?:{_BASE64}{{4}})+(?:{_BASE64}{{2}}==|{_BASE64}{{3}}=)?)(?: .*)?$"
)
_ONE_SIDED = ("create", "delete", "detach", "forget")
"""The actions whose fields have only an old value or only a new one."""
_UNREMARKABLE = ("enable_node_public_ip=false", "identity_type=UserAssigned")


def needs_attention(change: Change | OtherChange) -> bool:
    has_jobs = isinstance(change, Change) and bool(change.jobs)
    return change.action in DESTRUCTIVE or has_jobs or change.drift or any(each.risky for each in change.fields)


def format_other_details(change: OtherChange) -> str:
    lines = ["Its data is deleted."] if change.loses_data else []
    if change.fields:
        lines.append(join_some([_format_field(each) for each in change.fields], "<br>"))
    elif change.action == "forget":
        lines.append("The resource leaves the stack, and is not deleted.")
    elif change.drift:
        lines.append("**undoes drift**")
    elif change.type == OWN_ROLE_ASSIGNMENT and change.action == "update":
        lines.append("Access does not change. Only Pulumi's state is updated.")
    elif change.action in ("update", "replace"):
        lines.append("A secret value may change. The preview hides it.")
    return "<br>".join(lines)


def format_details(change: Change) -> str:
    lines = [f"**At risk:** {prose(change.risk)}"] if change.risk else []
    if change.action in _ONE_SIDED:
        lines.append(", ".join(_list_values(change)))
    else:
        lines += map(_format_field, change.fields)
    lines += map(prose, change.notes)
    is_idle = change.jobs is not None and not change.jobs and not change.jobs.shortfall
    if is_idle and "max_nodes" in SPECS[change.kind].arguments():
        lines.append("No job was running.")
    return "<br>".join(filter(None, lines))


def format_short_details(change: Change) -> str:
    """Return only the jobs at risk and the names of a few fields, for a comment that would be too long."""
    names = [code(each.name) for each in change.fields if each.replaces or change.action in ("update", "adopt")]
    if len(names) > _MAX_FIELDS_NAMED:
        names[_MAX_FIELDS_NAMED:] = ["..."]
    if change.jobs:
        names.insert(0, f"**At risk:** {prose(str(change.jobs))}")
    return ", ".join(names)


def format_cost(change: Change) -> str:
    """Return the change in the cost of a month at maximum nodes. Without a price the cell is empty."""
    before, after = change.cost.before, change.cost.after
    lacks_before = before is None and change.action != "create"
    lacks_after = after is None and change.action != "delete"
    if lacks_before or lacks_after:
        return ""
    difference = format_difference(before.at_max if before else None, after.at_max if after else None)
    # An amount that wraps is hard to read.
    amount = "\N{NO-BREAK SPACE}".join(difference.rsplit(" ", 1))
    return f"{amount} (Spot estimate)" if change.cost.is_estimated and before != after else amount


def _list_values(change: Change) -> Iterator[str]:
    """Yield the size and the node counts without their names, then the risky values, and then the others."""
    values = {each.name: side for each in change.fields for side in _show_sides(each) if side is not None}
    if "vm_size" in values and change.action != "create":
        # These are enough to recognise a compute that goes.
        values = {
            name: values[name] for name in ("vm_size", "min_nodes", "max_nodes", "workspace_id") if name in values
        }
    if "vm_size" in values:
        yield code(values.pop("vm_size"))
    if "min_nodes" in values and "max_nodes" in values:
        yield prose(f"{values.pop('min_nodes')} to {values.pop('max_nodes')} nodes")
    for name in (each.name for each in change.fields if each.risky):
        yield f"**risky:** {code(f'{name}={values.pop(name)}')}"
    unknown = [name for name, value in values.items() if value == repr(UNKNOWN)]
    assignments = (f"{name}={value}" for name, value in values.items() if name not in unknown)
    yield from (code(each) for each in assignments if each not in _UNREMARKABLE)
    if unknown:
        yield f"{plural(len(unknown), 'value')} not known yet"


def _format_field(field: Field) -> str:
    old, new = ("not set" if side is None else code(side) for side in _show_sides(field))
    effects = {"forces the replacement": field.replaces, "undoes drift": field.drift, "risky": field.risky}
    text = f"{code(field.name)}: {old} → {new}"
    if applying := [effect for effect, applies in effects.items() if applies]:
        text += f" (**{', '.join(applying)}**)"
    return text


def _shorten_value(value: Any) -> Any:
    """Return the names in an id, and for an SSH key the fingerprint that `ssh-keygen -l` prints."""

    def fingerprint(key: re.Match[str]) -> str:
        digest = hashlib.sha256(base64.b64decode(key[1])).digest()
        return f"SHA256:{base64.b64encode(digest).decode().rstrip('=')}"

    if parsed := ids.try_parse(value):
        return "/".join(parsed.names)
    return _SSH_KEY.sub(fingerprint, value.strip()) if isinstance(value, str) and "AAAA" in value else value


def _show_sides(field: Field) -> list[str | None]:
    """Return the old and the new value as text. Ids and keys are shortened, unless both would then look the same."""
    sides = map_leaves(_shorten_value, [field.old, field.new])
    old_words, new_words = (sorted(str(leaf).lower() for leaf in leaves(side)) for side in sides)
    if old_words == new_words:
        sides = [field.old, field.new]
    return [side if isinstance(side, str | None) else json.dumps(side, ensure_ascii=False) for side in sides]
