"""Reads the computes of an ARM template. A parameter takes its default, and one without a default comes from config."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import count
from typing import Any

from ...model import ids
from ...model.values import Values
from ...user_files import FileError, limit_error
from ..builder import Conversion
from ..documents import Node
from ..drafts import RESOURCE_GROUP, ConfigRef, FromConfig, Text, has_secret, is_literal, lacks_key, partition_text
from ..fields import Field
from . import rest
from .expressions import evaluate
from .functions import CannotEvaluate, ExpressionError, group_functions

_MAX_COPIES = 800  # This is ARM's own limit.
_MAX_VALUES = 500_000
_PARAMETER_KINDS = {"int": int, "bool": bool, "object": object, "secureobject": object, "array": object}


def matches(document: Field) -> bool:
    return document.has("resources") and document.has("contentVersion", "$schema", "parameters")


def read(template: Field, conversion: Conversion) -> None:
    try:
        _read_resources(template["resources"], _Scope(template), conversion)
    except RecursionError:
        cause = "The template's expressions refer to themselves, or are nested too deeply."
        raise template.error(cause, "Correct them.", code="invalid-expression") from None


@dataclass
class _Scope:
    """The parameters, variables, loop index and resource group that the expressions of one template refer to."""

    template: Field
    passed_parameters: dict[str, Callable[[], Any]] = field(default_factory=dict)
    """The parameters that an outer template passes to this one. Each is evaluated only if it is used."""
    copy_index: int | None = None
    group: Text = RESOURCE_GROUP
    cache: dict[tuple[str, str], Any] = field(default_factory=dict)
    value_counter: Iterator[int] = field(default_factory=count)

    def resolve(self, source: Field) -> Field:
        """Return a copy of the field in which every expression is evaluated."""
        return Field(self._resolve_node(source.node), source.file, source.path)

    def resolve_text(self, source: Field) -> Any:
        text = self.resolve(source).as_text()
        if text is None:
            raise source.missing_error()
        return text

    def resolve_data(self, source: Field) -> Any:
        return _to_data(self._resolve_node(source.node))

    def _resolve_node(self, node: Node) -> Node:
        self._count_value(node.line)
        if isinstance(node.value, list):
            return Node([self._resolve_node(item) for item in node.value], node.line)
        if not isinstance(node.value, dict):
            return node if node.null else self._to_node(self._evaluate(node.value, node.line), node.line)
        members: dict[Text, Node] = {}
        for key, item in node.value.items():
            name = self._evaluate(key, item.line)
            members[name if isinstance(name, Text) else ConfigRef()] = self._resolve_node(item)
        resolved = Node(members, node.line)
        if len(members) < len(node.value):  # Keys that cannot be evaluated are equal, so one was overwritten.
            return Node(ConfigRef(kind=object, secret=has_secret(_to_data(resolved))), node.line)
        return resolved

    def _evaluate(self, text: Text, line: int) -> Any:
        functions = group_functions(self.group)
        functions["parameters"] = (tuple[str], partial(self._look_up, "parameters", self._evaluate_parameter))
        functions["variables"] = (tuple[str], partial(self._look_up, "variables", self._evaluate_variable))
        functions["copyindex"] = (list[str], self._get_copy_index)
        try:
            return evaluate(text, functions) if isinstance(text, str) else text
        except ExpressionError as error:
            cause, remedy = error.args
            raise FileError(self.template.file, cause, line, remedy=remedy, code="invalid-expression") from None

    def _to_node(self, value: Any, line: int) -> Node:
        self._count_value(line)
        if isinstance(value, list):
            return Node([self._to_node(item, line) for item in value], line)
        if isinstance(value, dict):
            return Node({key: self._to_node(item, line) for key, item in value.items()}, line)
        return Node("" if value is None else value, line, null=value is None)

    def _count_value(self, line: int) -> None:
        if next(self.value_counter) >= _MAX_VALUES:
            raise limit_error(self.template.file, f"The template expands to more than {_MAX_VALUES:,} values.", line)

    def _look_up(self, section: str, evaluate_declaration: Callable[[str, Field], Any], name: str) -> Any:
        """Return the value of a parameter or a variable. Each is evaluated once."""
        if (section, name.lower()) in self.cache:
            return self.cache[section, name.lower()]
        for key, declaration in self.template[section].members().items():
            if key.lower() == name.lower():
                return self.cache.setdefault((section, name.lower()), evaluate_declaration(key, declaration))
        if self.template[section].has("copy"):  # A copy loop may declare it.
            raise CannotEvaluate
        raise ExpressionError(f"{name[:80]!r} is not among the template's {section}.", "Declare it.")

    def _evaluate_variable(self, _name: str, declaration: Field) -> Any:
        return self.resolve_data(declaration)

    def _evaluate_parameter(self, name: str, declaration: Field) -> Any:
        kind = declaration["type"].as_keyword()
        ref = ConfigRef(_to_config_key(name), _PARAMETER_KINDS.get(kind, str), secret=kind.startswith("secure"))
        if name.lower() in self.passed_parameters:
            value = self.passed_parameters[name.lower()]()
            ref = replace(ref, key="")  # Each use of a module may pass a different value.
        elif declaration.has("defaultValue"):
            value = self.resolve_data(declaration["defaultValue"])
        else:
            return None if declaration["nullable"].as_bool() else ref
        if isinstance(value, FromConfig) and lacks_key(value):
            return ref  # The value could not be evaluated.
        if ref.secret and value:  # No part of a secret may appear in the program.
            return replace(value, secret=True) if isinstance(value, ConfigRef) else ref
        return value

    def _get_copy_index(self, *arguments: str) -> int:
        if self.copy_index is None:
            raise CannotEvaluate
        return self.copy_index + sum(int(offset) for offset in arguments if re.fullmatch(r"-?\d{1,18}", offset))


def _to_config_key(parameter: str) -> str:
    """Escape each character that Pulumi or a shell could misread, in a way that keeps different names apart."""
    return re.sub(r"^-|[^\w-]", lambda match: f"_{ord(match[0]):x}_", parameter, flags=re.ASCII) or "_"


def _to_data(node: Node) -> Any:
    if isinstance(node.value, list):
        return [_to_data(item) for item in node.value]
    if isinstance(node.value, dict):
        return {key: _to_data(item) for key, item in node.value.items()}
    return None if node.null else node.value


def _read_resources(resources: Field, scope: _Scope, conversion: Conversion, workspace: Text | None = None) -> None:
    """Read a template's resources, or the child resources of the workspace with the name `workspace`."""
    for listed in resources.members().values() if resources.is_mapping else resources.items():
        resource = listed.as_root()
        kind = resource["type"].as_keyword()
        if kind == ids.COMPUTE.lower() or (kind == "computes" and workspace is not None):
            for copy in _expand_copies(resource, scope, conversion):
                _read_compute(resource, copy, conversion, workspace if kind == "computes" else None)
        elif kind == "microsoft.resources/deployments" and resource["properties.template"].is_mapping:
            if resource["subscriptionId"]:
                conversion.warn_ignored(resource["subscriptionId"], "the program uses the subscription of your login")
            for copy in _expand_copies(resource, scope, conversion):
                _read_resources(resource["properties.template.resources"], _enter_template(resource, copy), conversion)
        elif not resource["existing"].as_bool():
            conversion.warn_left_out(resource["type"], f"{str(resource['type'].as_text())[:80]!r} is not a compute")
        if kind == ids.WORKSPACE.lower() and resource["resources"]:
            _read_resources(resource["resources"], scope, conversion, scope.resolve_text(resource["name"]))


def _expand_copies(resource: Field, scope: _Scope, conversion: Conversion) -> Iterator[_Scope]:
    """Yield a scope for each time that the resource is deployed, according to its `copy` and `condition`."""
    if resource["existing"].as_bool():
        return
    scopes = [scope]
    if resource["copy.count"]:
        copies = scope.resolve(resource["copy.count"]).as_int()
        if not isinstance(copies, int) or not 0 <= copies <= _MAX_COPIES:
            cause = f"The number of copies is not known, or is not between 0 and {_MAX_COPIES}."
            raise resource["copy.count"].error(cause, "Give its parameter a default in that range.")
        scopes = [replace(scope, copy_index=index) for index in range(copies)]
    for each in scopes:
        is_deployed = each.resolve(resource["condition"]).as_bool()
        if is_deployed is False:
            conversion.warn_left_out(resource["condition"], "its condition is false with the parameters' defaults")
            continue
        if isinstance(is_deployed, ConfigRef):
            because = "it cannot be evaluated, so the program always declares the resource"
            conversion.warn_ignored(resource["condition"], because)
        yield each


def _enter_template(deployment: Field, outer: _Scope) -> _Scope:
    """Return the scope of a nested template, such as a Bicep module."""
    group = outer.resolve_text(deployment["resourceGroup"]) if deployment["resourceGroup"] else outer.group
    if deployment["properties.expressionEvaluationOptions.scope"].as_keyword() != "inner":
        return replace(outer, group=group)

    def evaluate_passed(parameter: Field) -> Any:
        data = outer.resolve_data(parameter)
        return data.get("value", ConfigRef()) if isinstance(data, dict) else ConfigRef()

    parameters = deployment["properties.parameters"].members()
    passed: Values = {name.lower(): partial(evaluate_passed, each) for name, each in parameters.items()}
    return _Scope(deployment["properties.template"].as_root(), passed, group=group, value_counter=outer.value_counter)


def _read_compute(resource: Field, scope: _Scope, conversion: Conversion, workspace: Text | None) -> None:
    body = scope.resolve(resource)
    for key in ("copy", "condition", "dependsOn", "comments", "metadata"):
        body[key].skip()
    name = scope.resolve_text(resource["name"])
    if split_name := partition_text(name, "/"):
        workspace, name = split_name
    if workspace is not None:
        values = {"resource_group_name": scope.group, "workspace_name": workspace, "compute_name": name}
        rest.read(body, conversion, values)
    elif is_literal(name):
        raise resource["name"].error("This name does not include the workspace.", "Use the form workspace/compute.")
    else:
        rest.read(body, conversion, {"compute_name": ConfigRef()})
