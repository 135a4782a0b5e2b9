"""Works out the expressions of an ARM template, as far as that is possible without a deployment.

Every scalar is text here, as in a document. What cannot be worked out is a setting with no key.
"""

import base64
import json
import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from ..drafts import SUBSCRIPTION, Deferred, Setting, Text, is_plain, joined, settings_in

MOST_CHARACTERS = 100_000
GROUP_LOCATION = Setting("location", optional=True)

_TOKEN = re.compile(r"\s*('[^']*(?:''[^']*)*'|-?\d+|[A-Za-z_$][\w$]*|\S)")
_Lazy = Callable[[], Any]


class ExpressionError(Exception):
    """The cause, and the remedy."""


def _truth(value: object) -> str:
    return "true" if value else "false"


def _is_true(value: Any) -> bool:
    return {"true": True, "1": True, "false": False, "0": False}[value.lower()]


def _text(*texts: Any) -> Text:
    if not all(isinstance(text, str | Deferred) for text in texts):
        raise TypeError
    _limit(sum(len(text) if isinstance(text, str) else len(getattr(text, "parts", "1")) for text in texts))
    return joined(texts)


def _limit(size: int) -> None:
    if size > MOST_CHARACTERS:
        raise ExpressionError(f"its value is longer than {MOST_CHARACTERS:,}. Check that it is the right file.")


def _concat(*values: Any) -> Any:
    if not any(isinstance(value, list) for value in values):
        return _text(*values)
    _limit(sum(map(len, values)))
    return [item for value in values for item in value]


def _format(pattern: str, *values: Any) -> Text:
    pieces = re.split(r"(\{\{|\}\}|\{[^{}]*\})", pattern)
    marks = {"{{": "{", "}}": "}"} | {f"{{{index}}}": value for index, value in enumerate(values)}
    return _text(*(marks[piece] if index % 2 else piece for index, piece in enumerate(pieces)))


def _replace(text: str, old: str, new: str) -> str:
    _limit(text.count(old) * len(new))
    return text.replace(old, new)


def _resource_id(own_group: Text, *values: Any) -> Text:
    at = [isinstance(value, str) and "/" in value for value in values].index(True)
    subscription, group = [SUBSCRIPTION, own_group][: 2 - at] + list(values[:at])
    namespace, *types = values[at].strip("/").split("/")
    path = [step for kind, name in zip(types, values[at + 1 :], strict=True) for step in (f"/{kind}/", name)]
    return _text("/subscriptions/", subscription, "/resourceGroups/", group, f"/providers/{namespace}", *path)


def _union(*values: Any) -> Any:
    if all(isinstance(value, list) for value in values):
        return list(dict.fromkeys(item for value in values for item in value))
    merged: dict[Any, Any] = {}
    for key, item in (pair for value in values for pair in value.items()):
        merged[key] = (
            _union(merged[key], item) if isinstance(item, dict) and isinstance(merged.get(key), dict) else item
        )
    return merged


def _json(text: str) -> Any:
    def as_text(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: as_text(item) for key, item in value.items()}
        if isinstance(value, list):
            return list(map(as_text, value))
        return _truth(value) if isinstance(value, bool) else value

    return as_text(json.loads(text, parse_int=str, parse_float=str))


def member(container: Any, key: Any) -> Any:
    if isinstance(container, list):
        return container[int(key)]
    return {str(name).lower(): value for name, value in container.items()}[key.lower()]


def _try_get(container: Any, *keys: Any) -> Any:
    try:
        for key in keys:
            container = container and member(container, key)
    except LookupError:
        return None
    return container


# These give the right answer with settings among their arguments, or fail.
_OPEN_FUNCTIONS: dict[str, Any] = {
    "concat": _concat,
    "format": _format,
    "createarray": lambda *values: list(values),
    "createobject": lambda *values: dict(zip(values[::2], values[1::2], strict=True)),
    "union": _union,
    "string": _text,
    "int": _text,
    "length": lambda value: str(len(value)),
    "empty": lambda value: _truth(value is None or len(value) == 0),
    "coalesce": lambda *values: next((value for value in values if value is not None), None),
    "tryget": _try_get,
    "subscription": lambda: {
        "subscriptionId": SUBSCRIPTION,
        "id": _text("/subscriptions/", SUBSCRIPTION),
        "tenantId": Setting("tenantId"),
    },
    "tenant": lambda: {"tenantId": Setting("tenantId")},
}
_PLAIN_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "true": lambda: "true",
    "false": lambda: "false",
    "null": lambda: None,
    "bool": lambda value: _truth(_is_true(value)),
    "not": lambda value: _truth(not _is_true(value)),
    "and": lambda *values: _truth(all(map(_is_true, values))),
    "or": lambda *values: _truth(any(map(_is_true, values))),
    "equals": lambda one, other: _truth(one == other),
    "greater": lambda one, other: _truth(int(one) > int(other)),
    "less": lambda one, other: _truth(int(one) < int(other)),
    "contains": lambda whole, part: _truth(
        part.lower() in map(str.lower, whole) if isinstance(whole, dict) else part in whole
    ),
    "add": lambda one, other: str(int(one) + int(other)),
    "sub": lambda one, other: str(int(one) - int(other)),
    "mul": lambda one, other: str(int(one) * int(other)),
    "json": _json,
    "tolower": str.lower,
    "toupper": str.upper,
    "trim": str.strip,
    "replace": _replace,
    "split": str.split,
    "first": lambda values: values[0],
    "last": lambda values: values[-1],
    "take": lambda values, count: values[: max(0, int(count))],
    "substring": lambda text, start, length=MOST_CHARACTERS: text[int(start) :][: int(length)],
    "base64": lambda text: _text(base64.b64encode(text.encode()).decode()),
}


def functions_in(group: Text) -> dict[str, Callable[..., Any]]:
    """Return the functions that depend on the resource group to which a template is deployed."""
    group_id = _text("/subscriptions/", SUBSCRIPTION, "/resourceGroups/", group)
    facts = {"name": group, "location": GROUP_LOCATION, "id": group_id}
    return {"resourcegroup": facts.copy, "resourceid": partial(_resource_id, group)}


def evaluate(text: str, look_ups: dict[str, Callable[..., Any]]) -> Any:
    """Return the value of a template's string. `look_ups` has the functions that depend on the template."""
    if not (text.startswith("[") and text.endswith("]")):
        return text
    if text.startswith("[["):
        return text[1:]
    _limit(len(text))
    parser = _Parser(iter(_TOKEN.findall(text[1:-1])), look_ups)
    value = parser.expression()
    parser.expect("")
    return value()


def _applied(function: Callable[..., Any] | None, values: list[Any]) -> Any:
    try:
        if function is not None:
            return function(*values)
    except (TypeError, ValueError, LookupError, AttributeError):
        pass
    return Setting(secret=any(setting.secret for setting in settings_in(values)))


class _Parser:
    """Turns an expression into a function, so that `if` works out only the branch that it takes."""

    def __init__(self, tokens: Iterator[str], look_ups: dict[str, Callable[..., Any]]) -> None:
        self._tokens, self._look_ups = tokens, look_ups
        self._next = next(tokens, "")

    def expect(self, token: str) -> None:
        if self._take() != token:
            raise ExpressionError(f"the expression lacks {token or 'an end'} where one is due. Correct it.")

    def expression(self) -> _Lazy:
        value = self._operand()
        while self._next in (".", "["):
            if self._take() == ".":
                value = self._member(value, self._constant(self._take()))
            else:
                value = self._member(value, self.expression())
                self.expect("]")
        return value

    def _take(self) -> str:
        token, self._next = self._next, next(self._tokens, "")
        return token

    def _operand(self) -> _Lazy:
        token = self._take()
        if len(token) > 1 and token.startswith("'"):
            return self._constant(token[1:-1].replace("''", "'"))
        if token[-1:].isdigit() and not token[0].isalpha():
            return self._constant(token)
        while self._next == ".":  # A function of the template's own has a namespace.
            token += self._take() + self._take()
        self.expect("(")
        arguments: list[_Lazy] = []
        while self._next not in (")", ""):
            if arguments:
                self.expect(",")
            arguments.append(self.expression())
        self.expect(")")
        return lambda: self._call(token.lower(), arguments)

    def _call(self, name: str, arguments: list[_Lazy]) -> Any:
        if name == "if" and len(arguments) == 3:
            condition = _applied(_is_true, [arguments[0]()])
            if isinstance(condition, bool):
                return arguments[1 if condition else 2]()
            return _applied(None, [argument() for argument in arguments[1:]])
        values = [argument() for argument in arguments]
        function = self._look_ups.get(name) or _OPEN_FUNCTIONS.get(name)
        return _applied(function or (_PLAIN_FUNCTIONS.get(name) if is_plain(values) else None), values)

    @staticmethod
    def _constant(value: str) -> _Lazy:
        return lambda: value

    @staticmethod
    def _member(container: _Lazy, key: _Lazy) -> _Lazy:
        return lambda: _applied(member, [container(), key()])
