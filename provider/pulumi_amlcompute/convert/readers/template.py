"""Reads the computes of an ARM template. A parameter takes its default; one without is left to stack config."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from ...model import ids
from ...model.values import Values
from ...user_files import FileError
from ..builder import Findings
from ..documents import Node
from ..drafts import RESOURCE_GROUP, Deferred, Setting, Text, is_plain, joined, parts_of, settings_in
from ..fields import Field
from . import rest
from .expressions import ExpressionError, evaluate, functions_in

_MOST_COPIES = 800  # ARM's own limit.
_MOST_STEPS = 500_000
_DEPLOYMENT = "microsoft.resources/deployments"
_KINDS = {"int": int, "bool": bool, "object": object, "secureobject": object, "array": object}
_DEPLOYMENT_KEYS = ("copy", "condition", "dependsOn", "comments", "metadata")


def looks_like(document: Field) -> bool:
    return document.has("resources") and document.has("contentVersion", "$schema", "parameters")


def read(template: Field, findings: Findings) -> None:
    try:
        _read_resources(template["resources"], _Scope(template), findings)
    except RecursionError:
        raise template.error("its expressions are nested too deeply, or refer to themselves. Correct them.") from None


@dataclass
class _Scope:
    """What the expressions of one template can refer to."""

    template: Field
    passed: dict[str, Callable[[], Any]] = field(default_factory=dict)
    """The parameters that an outer template gives."""
    index: int | None = None
    """In a copy loop."""
    group: Text = RESOURCE_GROUP
    known: dict[tuple[str, str], Any] = field(default_factory=dict)
    steps: Iterator[int] = field(default_factory=lambda: iter(range(_MOST_STEPS)))

    def resolved(self, node: Node) -> Node:
        """Return the node with its expressions worked out."""
        self._step(node.line)
        if isinstance(node.value, list):
            return Node([self.resolved(item) for item in node.value], node.line)
        if isinstance(node.value, dict):
            members = {self._key(key, item.line): self.resolved(item) for key, item in node.value.items()}
            if len(members) < len(node.value):  # Keys that cannot be worked out look alike, and one would be lost.
                secret = any(each.secret for each in settings_in(_plain(Node(members, node.line))))
                return Node(Setting(kind=object, secret=secret), node.line)
            return Node(members, node.line)
        return node if node.null else self._node(self._evaluated(node.value, node.line), node.line)

    def value_of(self, place: Field) -> Any:
        place.skip()
        return _plain(self.resolved(place.node))

    def _evaluated(self, text: Text, line: int) -> Any:
        look_ups: Any = {"parameters": self._parameter, "variables": self._variable, "copyindex": self._copy_index}
        try:
            return evaluate(text, look_ups | functions_in(self.group)) if isinstance(text, str) else text
        except ExpressionError as error:
            raise FileError(self.template.file, str(error), line) from None

    def _key(self, key: Text, line: int) -> Text:
        value = self._evaluated(key, line)
        return value if isinstance(value, str | Deferred) else Setting()

    def _node(self, value: Any, line: int) -> Node:
        self._step(line)
        if isinstance(value, list):
            return Node([self._node(item, line) for item in value], line)
        if isinstance(value, dict):
            return Node({key: self._node(item, line) for key, item in value.items()}, line)
        return Node("" if value is None else value, line, value is None)

    def _step(self, line: int) -> None:
        if next(self.steps, None) is None:
            cause = f"it expands to more than {_MOST_STEPS:,} values. Check that it is the right file."
            raise FileError(self.template.file, cause, line)

    def _declared(self, section: str, name: str) -> tuple[str, Field]:
        for key, declaration in self.template[section].members().items():
            if key.lower() == name.lower():
                return key, declaration
        if self.template[section].has("copy"):
            raise LookupError  # A loop may make it.
        raise ExpressionError(f"{name[:80]!r} is not among the template's {section}. Declare it.")

    def _once(self, section: str, name: str, find: Callable[[str, Field], Any]) -> Any:
        if (section, name.lower()) not in self.known:
            self.known[section, name.lower()] = find(*self._declared(section, name))
        return self.known[section, name.lower()]

    def _variable(self, name: str) -> Any:
        return self._once("variables", name, lambda _, declaration: self.value_of(declaration))

    def _parameter(self, name: str) -> Any:
        return self._once("parameters", name, self._parameter_value)

    def _parameter_value(self, name: str, declaration: Field) -> Any:
        kind = declaration["type"].word()
        setting = Setting(_config_key(name), _KINDS.get(kind, str), kind.startswith("secure"))
        if name.lower() in self.passed:
            value = self.passed[name.lower()]()
            setting = replace(setting, key="")  # Each use of a module may pass another value.
        elif declaration.has("defaultValue"):
            value = self.value_of(declaration["defaultValue"])
        else:
            return None if declaration["nullable"].flag() else setting
        unsettled = isinstance(value, Deferred) and not all(each.key for each in settings_in(value))
        if isinstance(value, Setting) and setting.secret and not unsettled:
            return replace(value, secret=True)
        return setting if unsettled or (setting.secret and value) else value

    def _copy_index(self, *arguments: str) -> str:
        if self.index is None:
            raise LookupError
        return str(self.index + sum(int(each) for each in arguments if each.lstrip("-").isdigit()))


def _config_key(parameter: str) -> str:
    """Spell out each character that a key or a shell could misread, so that two parameters never share a key."""
    return re.sub(r"^-|[^\w-]", lambda found: f"_{ord(found[0]):x}_", parameter, flags=re.ASCII) or "_"


def _plain(node: Node) -> Any:
    if isinstance(node.value, list):
        return list(map(_plain, node.value))
    if isinstance(node.value, dict):
        return {key: _plain(item) for key, item in node.value.items()}
    return None if node.null else node.value


def _read_resources(resources: Field, scope: _Scope, findings: Findings, workspace: Text | None = None) -> None:
    for listed in resources.members().values() if resources.is_mapping else resources.items():
        resource = listed.as_root()
        kind = resource["type"].word()
        if kind == ids.COMPUTE.lower() or (kind == "computes" and workspace is not None):
            for copy in _copies(resource, scope, findings):
                _read_compute(resource, copy, findings, workspace if kind == "computes" else None)
        elif kind == _DEPLOYMENT and resource["properties.template"].is_mapping:
            if resource["subscriptionId"]:
                findings.warn(resource["subscriptionId"], "is not carried over: the program uses the login's.")
            for copy in _copies(resource, scope, findings):
                _read_resources(resource["properties.template.resources"], _inside(resource, copy), findings)
        elif not resource["existing"].flag():
            findings.warn(resource["type"], f"{str(resource['type'].text())[:80]!r} is no compute, and is left out.")
        if kind == ids.WORKSPACE.lower() and resource["resources"]:
            _read_resources(resource["resources"], scope, findings, _text_of(resource["name"], scope))


def _copies(resource: Field, scope: _Scope, findings: Findings) -> Iterator[_Scope]:
    """Yield a scope for each time that the resource is deployed."""
    if resource["existing"].flag():
        return
    scopes, count = [scope], resource["copy.count"]
    if count:
        number = Field(scope.resolved(count.node), count.file, count.path).number()
        if not isinstance(number, int) or not 0 <= number <= _MOST_COPIES:
            raise count.error(f"is not known to be 0 to {_MOST_COPIES}. Give its parameter a default.")
        scopes = [replace(scope, index=index) for index in range(number)]
    for each in scopes:
        condition = resource["condition"]
        holds = Field(each.resolved(condition.node), condition.file, condition.path).flag()
        if holds is False:
            findings.warn(condition, "is false with the defaults, so the resource is left out.")
            continue
        if isinstance(holds, Setting):
            findings.warn(condition, "is not carried over: the program always declares the resource.")
        yield each


def _inside(deployment: Field, outer: _Scope) -> _Scope:
    """Return the scope of a nested template, such as a Bicep module."""
    group = _text_of(deployment["resourceGroup"], outer) if deployment["resourceGroup"] else outer.group
    if deployment["properties.expressionEvaluationOptions.scope"].word() != "inner":
        return replace(outer, group=group)

    def passed(given: Field) -> Callable[[], Any]:
        def value() -> Any:
            whole = outer.value_of(given)
            return whole.get("value", Setting()) if isinstance(whole, dict) else Setting()

        return value

    given = {name.lower(): passed(each) for name, each in deployment["properties.parameters"].members().items()}
    return _Scope(deployment["properties.template"].as_root(), given, group=group, steps=outer.steps)


def _text_of(place: Field, scope: _Scope) -> Text:
    text: Text | None = Field(scope.resolved(place.node), place.file, place.path).text()
    if text is None:
        raise place.error("is missing. Add it.")
    return text


def _read_compute(resource: Field, scope: _Scope, findings: Findings, workspace: Text | None) -> None:
    body = Field(scope.resolved(resource.node), resource.file)
    for key in _DEPLOYMENT_KEYS:
        body[key].skip()
    parts = parts_of(_text_of(resource["name"], scope))
    name = joined(parts)
    for at, part in enumerate(parts):
        if isinstance(part, str) and "/" in part:
            before, _, after = part.partition("/")
            workspace, name = joined([*parts[:at], before]), joined([after, *parts[at + 1 :]])
            break
    named: Values = {"resource_group_name": scope.group, "workspace_name": workspace, "compute_name": name}
    if workspace is None:
        if is_plain(name):
            raise resource["name"].error("does not name the workspace. Use the form workspace/compute.")
        named = {"compute_name": Setting()}
    rest.read(body, findings, named)
