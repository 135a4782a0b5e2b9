"""The functions of ARM's template language that can be evaluated without a deployment.

Every scalar is text, as in a parsed file. A call that cannot be evaluated gives a `ConfigRef` without a key, so that
the program reads the value from stack config.
"""

import base64
import json
import operator
import re
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Annotated, Any

from annotated_types import Interval, MinLen
from pydantic import ValidationError

from ...model.schema.arguments import parse_as
from ...model.values import map_leaves
from ..drafts import SUBSCRIPTION, ConfigRef, Text, has_secret, is_literal, join_text, parts_of

Function = tuple[Any, Callable[..., Any]]
"""The type of a function's arguments, such as `tuple[str, int]` or `list[bool]`, and its implementation."""

GET_MEMBER = "get member"
"""The name of the function behind `a.b` and `a[b]`. It has a space, so that no template can call it."""

_MAX_LENGTH = 100_000
_Int = Annotated[int, Interval(ge=-(2**63), lt=2**63)]
_Sequence = str | list[Any]
_Collection = _Sequence | dict[Any, Any]


class ExpressionError(Exception):
    """The expression is wrong. The arguments are the cause and the remedy."""


class CannotEvaluate(Exception):
    """The value is not known until the template is deployed, or the call has a form that is not supported."""


def call(name: str, arguments: list[Any], template_functions: dict[str, Function]) -> Any:
    """Return the result of the function with this lower-case name. If it cannot be evaluated, return a `ConfigRef`."""
    function = template_functions.get(name) or _FOR_ANY_ARGUMENTS.get(name)
    if name in _FOR_LITERAL_ARGUMENTS and is_literal(arguments):
        function = _FOR_LITERAL_ARGUMENTS[name]
    if function is not None:
        types, implementation = function
        with suppress(CannotEvaluate, ValidationError, json.JSONDecodeError):
            return _scalar_to_text(implementation(*parse_as(types, arguments)))
    return ConfigRef(secret=has_secret(arguments))


def check_length(length: int) -> None:
    if length > _MAX_LENGTH:
        raise ExpressionError(f"A value is longer than {_MAX_LENGTH:,} items.", "Check that it is the right file.")


def _require(condition: object) -> None:
    if not condition:
        raise CannotEvaluate


def _scalar_to_text(value: Any) -> Any:
    return str(value).lower() if isinstance(value, bool | int) else value


def _join(*texts: Any) -> Text:
    _require(all(isinstance(text, Text) for text in texts))
    check_length(sum(len(text) if isinstance(text, str) else len(parts_of(text)) for text in texts))
    return join_text(texts)


def _concat(*values: Any) -> Any:
    if not values or not all(isinstance(value, list) for value in values):
        return _join(*values)
    check_length(sum(map(len, values)))
    return [item for value in values for item in value]


def _format(*arguments: Any) -> Text:
    _require(arguments and isinstance(arguments[0], str))
    pattern, *values = arguments
    replacements = {"{{": "{", "}}": "}"} | {f"{{{index}}}": value for index, value in enumerate(values)}
    pieces = re.split(r"(\{\{|\}\}|\{[^{}]*\})", pattern)
    return _join(*(replacements.get(piece) if index % 2 else piece for index, piece in enumerate(pieces)))


def _replace(text: str, old: str, new: str) -> str:
    check_length(text.count(old) * len(new))
    return text.replace(old, new)


def _resource_id(own_group: Text, *values: Any) -> Text:
    """Evaluate `resourceId([subscription,] [group,] type, name...)`."""
    positions = [index for index, value in enumerate(values[:3]) if isinstance(value, str) and "/" in value]
    _require(positions)
    scope = values[: positions[0]]
    resource_type, *names = values[positions[0] :]
    subscription = scope[0] if len(scope) == 2 else SUBSCRIPTION
    group = scope[-1] if scope else own_group
    namespace, *types = resource_type.strip("/").split("/")
    _require(len(types) == len(names))
    path = [part for kind, name in zip(types, names, strict=True) for part in (f"/{kind}/", name)]
    return _join("/subscriptions/", subscription, "/resourceGroups/", group, f"/providers/{namespace}", *path)


def _create_object(*values: Any) -> dict[Any, Any]:
    _require(len(values) % 2 == 0 and all(isinstance(key, Text) for key in values[::2]))
    return dict(zip(values[::2], values[1::2], strict=True))


def _union(*values: Any) -> Any:
    if all(isinstance(value, list) for value in values):
        items = [item for value in values for item in value]
        _require(not any(isinstance(item, list | dict) for item in items))
        return list(dict.fromkeys(items))
    _require(all(isinstance(value, dict) for value in values))
    merged: dict[Any, Any] = {}
    for key, item in (pair for value in values for pair in value.items()):
        both_objects = isinstance(item, dict) and isinstance(merged.get(key), dict)
        merged[key] = _union(merged[key], item) if both_objects else item
    return merged


def _parse_json(text: str) -> Any:
    return map_leaves(_scalar_to_text, json.loads(text, parse_int=str, parse_float=str, parse_constant=str))


def _contains(whole: Any, part: Any) -> bool:
    _require(isinstance(whole, list) or isinstance(part, str))
    return part.lower() in _list_members(whole) if isinstance(whole, dict) else part in whole


def _list_members(container: Any) -> dict[str, Any]:
    """Return the members of an object or an array, by their key or index as lower-case text."""
    _require(isinstance(container, list | dict))
    members = enumerate(container) if isinstance(container, list) else container.items()
    return {str(key).lower(): value for key, value in members}


def _get_member(container: Any, key: str) -> Any:
    members = _list_members(container)
    _require(key.lower() in members)
    return members[key.lower()]


def _try_get(*arguments: Any) -> Any:
    _require(arguments and all(isinstance(key, str) for key in arguments[1:]))
    value, *keys = arguments
    for key in keys:
        value = value and _list_members(value).get(key.lower())
    return value


_TENANT = {"tenantId": ConfigRef("tenantId")}
_SUBSCRIPTION_ID = join_text(["/subscriptions/", SUBSCRIPTION])
# These give the right result even if a part of an argument comes from config.
_FOR_ANY_ARGUMENTS: dict[str, Function] = {
    GET_MEMBER: (tuple[Any, str], _get_member),
    "concat": (list, _concat),
    "format": (list, _format),
    "createarray": (list, lambda *values: list(values)),
    "createobject": (list, _create_object),
    "union": (list, _union),
    "string": (list, _join),
    "int": (list, _join),
    "length": (tuple[_Collection], len),
    "empty": (tuple[_Collection | None], operator.not_),
    "coalesce": (list, lambda *values: next((value for value in values if value is not None), None)),
    "tryget": (list, _try_get),
    "subscription": (tuple[()], lambda: {"subscriptionId": SUBSCRIPTION, "id": _SUBSCRIPTION_ID, **_TENANT}),
    "tenant": (tuple[()], _TENANT.copy),
}
_FOR_LITERAL_ARGUMENTS: dict[str, Function] = {
    "true": (tuple[()], lambda: True),
    "false": (tuple[()], lambda: False),
    "null": (tuple[()], lambda: None),
    "bool": (tuple[bool], bool),
    "not": (tuple[bool], operator.not_),
    "and": (list[bool], lambda *values: all(values)),
    "or": (list[bool], lambda *values: any(values)),
    "equals": (tuple[Any, Any], operator.eq),
    "greater": (tuple[_Int, _Int], operator.gt),
    "less": (tuple[_Int, _Int], operator.lt),
    "contains": (tuple[_Collection, Any], _contains),
    "add": (tuple[_Int, _Int], operator.add),
    "sub": (tuple[_Int, _Int], operator.sub),
    "mul": (tuple[_Int, _Int], operator.mul),
    "json": (tuple[str], _parse_json),
    "tolower": (tuple[str], str.lower),
    "toupper": (tuple[str], str.upper),
    "trim": (tuple[str], str.strip),
    "replace": (tuple[str, str, str], _replace),
    "split": (tuple[str, Annotated[str, MinLen(1)]], str.split),
    "first": (tuple[Annotated[_Sequence, MinLen(1)]], operator.itemgetter(0)),
    "last": (tuple[Annotated[_Sequence, MinLen(1)]], operator.itemgetter(-1)),
    "take": (tuple[_Sequence, _Int], lambda values, count: values[: max(0, count)]),
    "substring": (tuple[str, _Int] | tuple[str, _Int, _Int], lambda text, start, length=None: text[start:][:length]),
    "base64": (tuple[str], lambda text: _join(base64.b64encode(text.encode(errors="replace")).decode())),
}


def group_functions(group: Text) -> dict[str, Function]:
    """Return the functions that depend on the resource group to which a template is deployed."""
    group_id = join_text([_SUBSCRIPTION_ID, "/resourceGroups/", group])
    properties = {"name": group, "location": ConfigRef("location", optional=True), "id": group_id}
    return {"resourcegroup": (tuple[()], properties.copy), "resourceid": (list, partial(_resource_id, group))}
