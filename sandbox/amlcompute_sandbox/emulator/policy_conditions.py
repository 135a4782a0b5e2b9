"""Evaluates the `if` of an Azure Policy rule against a compute's ARM body. Only a part of the language is modelled."""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

from .ids import normalize_region
from .messages import ML, Json, not_modelled

COMPUTE_TYPE = f"{ML}/workspaces/computes"

# documented: these aliases are in Microsoft's built-in definitions or in public ones.
# assumed: their paths, which follow the schema.
_PATH_BY_ALIAS = {
    "computeType": "properties.computeType",
    "disableLocalAuth": "properties.disableLocalAuth",
    "enableNodePublicIp": "properties.properties.enableNodePublicIp",
    "idleTimeBeforeShutdown": "properties.properties.idleTimeBeforeShutdown",
    "subnet.id": "properties.properties.subnet.id",
    "vmSize": "properties.properties.vmSize",
}
_PATH_BY_FIELD = {
    "type": "type",
    "name": "name",
    "location": "location",
    **{f"{COMPUTE_TYPE}/{alias}".lower(): path for alias, path in _PATH_BY_ALIAS.items()},
}
_TAG_FIELD = re.compile(r"tags\[(?P<quote>'?)(?P<name>[^']+)(?P=quote)\]", re.IGNORECASE)


class Evaluation(NamedTuple):
    """Whether a condition holds, and the comparisons that decided it, in the form of `evaluatedExpressions`."""

    holds: bool
    expressions: list[Json]


def evaluate(condition: Json, resource: Json) -> Evaluation:
    """Evaluate a condition. Raise a 501 if any part is not modelled, even one that does not affect the result."""
    if set(condition) == {"not"}:
        # documented: the comparisons below a `not` are reported with their own result.
        inner = evaluate(condition["not"], resource)
        return Evaluation(not inner.holds, inner.expressions)
    if set(condition) == {"allOf"}:
        return _combine(condition["allOf"], resource, decided_by=False)
    if set(condition) == {"anyOf"}:
        return _combine(condition["anyOf"], resource, decided_by=True)
    return _compare(condition, resource)


def _combine(conditions: list[Json], resource: Json, decided_by: bool) -> Evaluation:
    """assumed: if one condition decides the result, then only the first such condition is reported."""
    evaluations = [evaluate(condition, resource) for condition in conditions]
    for evaluation in evaluations:
        if evaluation.holds == decided_by:
            return evaluation
    expressions = [expression for evaluation in evaluations for expression in evaluation.expressions]
    return Evaluation(not decided_by, expressions)


def _compare(condition: Json, resource: Json) -> Evaluation:
    operators = set(condition) - {"field"}
    if "field" not in condition or len(operators) != 1 or not operators <= set(_OPERATORS):
        raise not_modelled(f"the policy condition {condition}")
    (operator,) = operators
    field = condition["field"]
    target = condition[operator]
    path, value = _read_field(field, resource)
    # documented: text is compared without regard to case, and a location without regard to spaces.
    normalize = normalize_region if path == "location" else str.lower
    actual = None if value is None else normalize(str(value))
    wanted = [normalize(str(each)) for each in _list_targets(operator, target)]
    holds = _OPERATORS[operator](actual, wanted)
    expression = {
        "result": str(holds),
        "expressionKind": "field",
        "expression": field,
        "path": path,
        "targetValue": target,
        "operator": operator,
    }
    if value is not None:  # documented: a missing field has no `expressionValue`.
        expression["expressionValue"] = value
    return Evaluation(holds, [expression])


def _read_field(field: str, resource: Json) -> tuple[str, Any]:
    """Return a field's path and its value, which is None if the resource lacks it.

    documented: a tag's path is `tags[name]`, and its name is compared without regard to case.
    """
    if tag := _TAG_FIELD.fullmatch(field):
        tags = {name.lower(): value for name, value in (resource.get("tags") or {}).items()}
        return f"tags[{tag['name']}]", tags.get(tag["name"].lower())
    if field.lower() not in _PATH_BY_FIELD:
        raise not_modelled(f"the policy field {field}")
    path = _PATH_BY_FIELD[field.lower()]
    value: Any = resource
    for key in path.split("."):
        value = (value or {}).get(key)
    return path, value


def _list_targets(operator: str, target: Any) -> list[Any]:
    """Return the values with which an operator compares. Raise a 501 unless they are literals that it accepts."""
    takes_list = operator in ("in", "notIn")
    targets = target if isinstance(target, list) else [target]
    are_literals = all(isinstance(each, str | bool) and not str(each).startswith("[") for each in targets)
    is_valid = are_literals and takes_list == isinstance(target, list)
    if operator == "exists":
        is_valid &= str(target).lower() in ("true", "false")
    if operator in ("like", "notLike"):
        is_valid &= str(target).count("*") <= 1  # documented.
    if not is_valid:
        raise not_modelled(f"the policy operator {operator} with the value {target!r}")
    return targets


def _is_like(actual: str | None, pattern: str) -> bool:
    expression = ".*".join(map(re.escape, pattern.split("*")))
    return actual is not None and re.fullmatch(expression, actual, re.DOTALL) is not None


# documented: a missing field equals nothing, so the negative operators hold for it.
_OPERATORS: dict[str, Callable[[str | None, list[str]], bool]] = {
    "equals": lambda actual, wanted: actual in wanted,
    "notEquals": lambda actual, wanted: actual not in wanted,
    "in": lambda actual, wanted: actual in wanted,
    "notIn": lambda actual, wanted: actual not in wanted,
    "like": lambda actual, wanted: _is_like(actual, wanted[0]),
    "notLike": lambda actual, wanted: not _is_like(actual, wanted[0]),
    "exists": lambda actual, wanted: (actual is not None) == (wanted == ["true"]),
}
