"""Reads the computes of an ARM template, through its loops, conditions and modules."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice
from typing import Any

from ...model import ids
from ...model.diagnostics import Diagnostic, join_with_and
from ...user_files import FileError, limit_error
from ..builder import Conversion
from ..drafts import CONDITIONS, SUBSCRIPTION, ConfigRef, Draft, Text, config_refs, is_literal, partition_text, parts_of
from ..fields import Field
from . import rest
from .functions import Target
from .scope import DEPLOYMENT, Deployment, Scope, Template, resources_of
from .template_values import Unevaluated, as_one_setting, reasons_in, spell, why_unknown

_MAX_COMPUTES = 2_000
_DEPLOYMENT_KEYS = (
    "copy",
    "condition",
    "dependson",
    "comments",
    "metadata",
    "existing",
    "subscriptionid",
    "resourcegroup",
)
_GIVE_A_VALUE = "Give it a value in a parameter file or in the template, or use `amlcompute export`."


def matches(document: Field) -> bool:
    return document.has("resources") and document.has("contentVersion", "$schema", "parameters")


def read(template: Field, conversion: Conversion, parameters: Mapping[str, Any]) -> None:
    """Read a template. `parameters` has the entries of its parameter files, by lower-case name."""
    deployment = Deployment(Template(template), {name: partial(parameters.get, name) for name in parameters})
    try:
        finder = _Finder()
        computes = list(islice(finder.find(template, _Place(Scope(deployment), Target())), _MAX_COMPUTES + 1))
        if len(computes) > _MAX_COMPUTES:
            raise limit_error(template.file, f"The template has more than {_MAX_COMPUTES:,} computes.")
        for resource, place in computes:
            _read_compute(resource, place, conversion)
    except RecursionError:
        cause = "The template's expressions refer to themselves, or are nested too deeply."
        raise template.error(cause, "Correct them.", code="invalid-expression") from None
    _report_other_resources(template, finder.evaluated_templates.values(), conversion)
    _report_defaults(template, deployment.defaults_taken, conversion)


@dataclass(frozen=True)
class _Place:
    """Where a resource is deployed."""

    scope: Scope
    target: Target
    workspace: Text | None = None
    """The name of the workspace whose child resource this is."""
    left_out: tuple[Field, str] | None = None
    """If the resource is not deployed, the key that decides so, and the reason."""
    conditions: tuple[Field, ...] = ()
    """The evaluated conditions, of the resource and of its modules, whose values come from config."""


def _is_compute(resource: Field) -> bool:
    return resource["type"].as_keyword() in (ids.COMPUTE.lower(), "computes")


def _is_module(resource: Field) -> bool:
    return resource["type"].as_keyword() == DEPLOYMENT and bool(resource["properties.template"])


def _has_computed_template(resource: Field) -> bool:
    return _is_module(resource) and not resource["properties.template"].is_mapping


def _children_of(parent: Field) -> list[Field]:
    """Return the resources that a template, a module or a parent resource deploys."""
    if _has_computed_template(parent):
        return []
    listed = resources_of(parent["properties.template"] if _is_module(parent) else parent).values()
    return [resource.as_root() for resource in listed if not resource["existing"].as_bool()]


def _descendants_of(parent: Field) -> Iterator[Field]:
    for child in _children_of(parent):
        yield child
        yield from _descendants_of(child)


class _Finder:
    """Finds each copy of each compute. It evaluates nothing of a resource that has no compute in it."""

    def __init__(self) -> None:
        self.evaluated_templates: dict[Field, Field] = {}
        """The template of each module that takes it from an expression."""
        self._relevant: dict[Field, list[Field]] = {}

    def find(self, parent: Field, outer: _Place) -> Iterator[tuple[Field, _Place]]:
        for resource in self._leading_to_computes(parent):
            for place in self._expand(resource, outer):
                if _is_compute(resource):
                    yield resource, place
                elif _is_module(resource):
                    yield from self._find_in_module(resource, place)
                else:
                    yield from self.find(resource, replace(place, workspace=place.scope.text_of(resource["name"])))

    def _leading_to_computes(self, parent: Field) -> list[Field]:
        if parent not in self._relevant:
            children = _children_of(parent)
            self._relevant[parent] = [
                each
                for each in children
                if _is_compute(each) or _has_computed_template(each) or self._leading_to_computes(each)
            ]
        return self._relevant[parent]

    def _find_in_module(self, module: Field, place: _Place) -> Iterator[tuple[Field, _Place]]:
        if place.left_out and _has_computed_template(module):
            return  # ARM does not evaluate this template, so it may be invalid.
        template = place.scope.template_of(module)
        if template.is_from_config:
            reason = why_unknown(template.node.value)
            cause = f"The module's computes are not known, because its template depends on {reason}."
            raise template.error(cause, _GIVE_A_VALUE, code="cannot-keep")
        if _has_computed_template(module):
            self.evaluated_templates[module] = template
        target = place.target if place.left_out else place.scope.target_of(module, place.target)
        scope = place.scope.enter(module, template, target)
        yield from self.find(template, replace(place, scope=scope, target=target, workspace=None))

    def _expand(self, resource: Field, place: _Place) -> Iterator[_Place]:
        """Yield a place for each copy of the resource. One that is not deployed is yielded too, to be named."""
        loop = resource["copy"]
        place.scope.spend(10, resource)
        if place.left_out or not loop["count"]:
            yield self._apply_condition(resource, place)
            return
        count = place.scope.count_copies(loop)
        if isinstance(count, ConfigRef):
            if place.scope.value_of(resource["condition"]) is not False:
                cause = f"The number of computes is not known, because it depends on {why_unknown(count)}."
                raise loop["count"].error(cause, _GIVE_A_VALUE)
            yield self._apply_condition(resource, place)
        elif count == 0:
            yield replace(place, left_out=(loop["count"], "its loop has no items"))
        else:
            for scope in place.scope.copies(loop, count, of_resource=True):
                scope.spend(10, resource)
                yield self._apply_condition(resource, replace(place, scope=scope))

    def _apply_condition(self, resource: Field, place: _Place) -> _Place:
        # ARM does not apply the condition of a parent to its child resources.
        if place.left_out or not (_is_compute(resource) or _is_module(resource)):
            return place
        condition = resource["condition"]
        evaluated = place.scope.resolve(condition)
        is_deployed = evaluated.as_bool()
        if condition and is_deployed is None:
            raise condition.error("This condition is neither true nor false.", _GIVE_A_VALUE)
        if is_deployed is False:
            owner = "its" if _is_compute(resource) else "its module's"
            return replace(place, left_out=(condition, f"{owner} condition is false"))
        if isinstance(is_deployed, ConfigRef):
            return replace(place, conditions=(*place.conditions, evaluated))
        return place


def _read_compute(resource: Field, place: _Place, conversion: Conversion) -> None:
    if place.left_out:
        where, because = place.left_out
        conversion.warn_left_out(where, because, _describe_name(resource, place.scope))
        return
    name = place.scope.text_of(resource["name"])
    workspace = place.workspace
    if split_name := partition_text(name, "/"):
        workspace, name = split_name
    target = place.scope.target_of(resource, place.target)
    if workspace is None:
        if is_literal(name):
            raise resource["name"].error("This name does not include the workspace.", "Use the form workspace/compute.")
        name = Unevaluated(reason=why_unknown(name))
        workspace = None if target == Target() else name
    names: dict[str, Text] = {"compute_name": name}
    if workspace is not None:
        names |= {"resource_group_name": target.group, "workspace_name": workspace}

    members = {key: each.node for key, each in resource.members().items() if key.lower() not in _DEPLOYMENT_KEYS}
    body = place.scope.resolve(Field(replace(resource.node, value=members), resource.file))
    compute_type = body["properties.computeType"]
    if compute_type.is_from_config:
        unknown = body["properties"] if body["properties"].is_from_config else compute_type
        cause = f"The compute's type is not known, because it depends on {why_unknown(unknown.node.value)}."
        raise compute_type.error(cause, _GIVE_A_VALUE)
    if target.subscription != SUBSCRIPTION:
        names["subscription_id"] = target.subscription
    converted_before = len(conversion.drafts)
    rest.read(body, conversion, {argument: as_one_setting(text) for argument, text in names.items()})
    if len(conversion.drafts) > converted_before:
        _report_unevaluated(body, target, conversion)
        draft, _ = conversion.drafts[-1]
        # The login's subscription need not be the one in config, from which the compute's ids are made.
        if workspace is not None and SUBSCRIPTION in config_refs(draft.values):
            draft.values.setdefault("subscription_id", SUBSCRIPTION)
        if place.conditions:
            settings = [_to_setting(each, draft, conversion) for each in place.conditions]
            draft.values[CONDITIONS] = list(dict.fromkeys(settings))


def _to_setting(condition: Field, draft: Draft, conversion: Conversion) -> ConfigRef:
    """Return the Boolean in config for a condition. Those that are not plain parameters share one for each compute."""
    value: ConfigRef = condition.as_bool()
    if value.key and not value.secret:  # A secret is an Output, which an `if` would always take for true.
        cause = f"The program declares the compute only if {value.key[:80]!r} is true in stack config."
        conversion.warn(condition, cause, code="value-from-config")
        return replace(value, optional=False)
    reason = why_unknown(value) if condition.is_from_config else "a placeholder"
    cause = f"This condition depends on {reason}, so the program reads its result from stack config."
    remedy = "Set {keys} to true if the template deploys this compute, and otherwise to false."
    draft.key_warnings.append((CONDITIONS, Diagnostic("warning", "not-evaluated", cause, remedy, condition.location)))
    return ConfigRef(kind=bool)


def _describe_name(resource: Field, scope: Scope) -> str:
    """Return the name of a compute that is not deployed, or the expression for it if no part of it is known."""
    try:
        name = scope.text_of(resource["name"])
    except FileError as error:
        if error.diagnostic.code == "file-over-limit":
            raise
        name = ConfigRef()
    _, name = partition_text(name, "/") or (None, name)
    if isinstance(name, ConfigRef):
        return str(resource["name"].as_text())
    return "".join(part if isinstance(part, str) else "*" for part in parts_of(name))


def _find_unevaluated(field: Field) -> Iterator[tuple[str, str]]:
    """Yield the path and the reason for each value in an evaluated field that could not be evaluated."""
    if field.is_mapping:
        yield from ((field.path, reason) for reason in reasons_in(list(field.members())))
    if field.is_mapping or field.is_list:
        for child in field.members().values() if field.is_mapping else field.items():
            yield from _find_unevaluated(child)
    else:
        yield from ((field.path, reason) for reason in reasons_in(field.node.value))


def _report_unevaluated(body: Field, target: Target, conversion: Conversion) -> None:
    found = [("its subscription", reason) for reason in reasons_in(target.subscription)]
    found += [("its resource group", reason) for reason in reasons_in(target.group)]
    found += _find_unevaluated(body.as_root())
    if found:
        listed = "; ".join(f"{path} depends on {reason}" for path, reason in found)
        cause = f"Parts of this compute cannot be evaluated: {listed}."
        remedy = "If the program reads such a part from stack config, set it to the deployed compute's value."
        conversion.warn(body, cause, remedy, code="not-evaluated")


def _report_other_resources(template: Field, evaluated_templates: Iterable[Field], conversion: Conversion) -> None:
    types: Counter[str] = Counter()
    for resource in chain.from_iterable(map(_descendants_of, [template, *evaluated_templates])):
        if _is_compute(resource) or _is_module(resource):
            continue
        if resource["type"].as_keyword() == DEPLOYMENT:
            cause = f"The template of the deployment {str(resource['name'].as_text())[:80]!r} is not in this file."
            conversion.warn(resource["type"], cause, "If it has computes, convert it too.", code="left-out")
        else:
            types[str(resource["type"].as_text())] += 1
    conversion.warn_other_resources(template["resources"], types)


def _report_defaults(template: Field, defaults: Mapping[str, Any], conversion: Conversion) -> None:
    # Text is not shown, because a password may be declared as a plain string.
    listed = [
        f"{name[:80]!r} ({spell(value)})" if isinstance(value, int) else repr(name[:80])
        for name, value in defaults.items()
    ]
    if listed:
        cause = f"No parameter file sets {join_with_and(listed)}, so the program has the template's default."
        remedy = "If you deploy with other values, give them in a parameter file."
        conversion.warn(template["parameters"], cause, remedy, code="default-taken")
