"""Turns an Azure Policy definition, as users keep it in JSON, into the condition and effect that the emulator takes."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pulumi_amlcompute.user_files import FileError, name_of_input, parse_json, read_file

from .emulator.messages import ApiError, Json
from .emulator.policy_conditions import COMPUTE_TYPE, evaluate
from .errors import SandboxError

# Azure ignores the letter case of keys. The emulator knows each by one spelling.
_KEYS = {key.lower(): key for key in ("allOf", "anyOf", "notEquals", "notIn", "notLike", "policyRule", "defaultValue")}
_TERM = r"parameters\(\s*'([^']*)'\s*\)|'([^']*)'"
_PARAMETER = re.compile(r"\[\s*parameters\(\s*'([^']*)'\s*\)\s*\]", re.IGNORECASE)
_CONCAT = re.compile(rf"\[\s*concat\((?:\s*(?:{_TERM})\s*(?:,|(?=\))))+\)\s*\]", re.IGNORECASE)
_REMEDY = "Use only the parts of Azure Policy that the manual's page on the sandbox lists, or try the policy on Azure."


def read_definition(file: str | os.PathLike[str]) -> Json:
    """Return the JSON object in a file, or on standard input for `-`."""
    name = name_of_input(Path(file))
    try:
        content = parse_json(read_file(Path(file), max_megabytes=1), name)
    except FileError as error:
        raise SandboxError(str(error)) from None
    if not isinstance(content, dict):
        raise SandboxError(f"{name} holds a list. Give a file with one policy definition or rule.")
    return content


def resolve_rule(definition: Mapping[str, Any], parameters: Mapping[str, Any]) -> tuple[Json, str]:
    """Return a rule's condition and effect, with its parameters filled in.

    `definition` is ARM's body, its `properties` as the Azure CLI prints them, or only the rule. Raise SandboxError if
    the emulator cannot evaluate all of it.
    """
    content = _respell_keys(dict(definition))
    properties = _object_at(content, "properties") or content
    rule = _object_at(properties, "policyRule") or properties
    if not _object_at(rule, "if") or "effect" not in _object_at(rule, "then"):
        raise SandboxError(
            "the policy has no rule with `if` and `then.effect`. "
            "Give one policy definition or its rule, and not an initiative or an assignment."
        )
    if str(properties.get("mode") or "All").lower() not in ("all", "indexed"):
        raise SandboxError(f"the sandbox does not model the policy mode {properties['mode']!r}. {_REMEDY}")
    values = _parameter_values(properties, rule, parameters)
    effect = str(_fill_in(rule["then"]["effect"], values)).capitalize()
    if effect not in ("Deny", "Audit"):
        raise SandboxError(f"the sandbox does not model the policy effect {effect}. Use Deny or Audit.")
    condition = _fill_in(rule["if"], values)
    try:
        evaluate(condition, {})
    except ApiError as error:
        raise SandboxError(f"the policy cannot be evaluated. {error} {_REMEDY}") from None
    except (TypeError, AttributeError):
        raise SandboxError("the policy's `if` is malformed. Give each condition a `field` and one operator.") from None
    if _excludes_computes(condition):
        raise SandboxError(f"the policy is for another type, and the sandbox checks only {COMPUTE_TYPE}. {_REMEDY}")
    return condition, effect


def _respell_keys(value: Any) -> Any:
    if isinstance(value, dict):
        return {_KEYS.get(key.lower(), key.lower()): _respell_keys(item) for key, item in value.items()}
    return [_respell_keys(item) for item in value] if isinstance(value, list) else value


def _object_at(parent: Any, key: str) -> Json:
    value = parent.get(key) if isinstance(parent, dict) else None
    return value if isinstance(value, dict) else {}


def _parameter_values(properties: Json, rule: Json, given: Mapping[str, Any]) -> Json:
    """Return each parameter's value by its lower-case name. Raise SandboxError if an unknown one is given."""
    declared = _object_at(properties, "parameters")
    values = {name: _object_at(declared, name).get("defaultValue") for name in declared}
    used = re.findall(r"parameters\(\s*'([^']*)'", " ".join(_texts_in(rule)).lower())
    for name, value in given.items():
        if name.lower() not in (*declared, *used):
            names = ", ".join(sorted({*declared, *used})) or "none"
            raise SandboxError(f"the policy has no parameter {name!r}; it has {names}. Check the name.")
        values[name.lower()] = value
    return values


def _texts_in(value: Any) -> list[str]:
    if isinstance(value, dict | list):
        return [text for item in (value.values() if isinstance(value, dict) else value) for text in _texts_in(item)]
    return [str(value)]


def _fill_in(value: Any, parameters: Json) -> Any:
    """Evaluate `parameters()`, alone or in `concat()`. Any other expression stays, and the emulator refuses it."""

    def look_up(name: str) -> Any:
        if parameters.get(name.lower()) is None:
            raise SandboxError(
                f"the policy's parameter {name!r} has no value. "
                f"Pass --parameter {name}=VALUE, or `parameters` in a test."
            )
        return parameters[name.lower()]

    if isinstance(value, dict):
        return {key: _fill_in(item, parameters) for key, item in value.items()}
    if isinstance(value, list):
        return [_fill_in(item, parameters) for item in value]
    if parameter := _PARAMETER.fullmatch(str(value)):
        return look_up(parameter[1])
    if _CONCAT.fullmatch(str(value)):
        parts = [look_up(name) if name else text for name, text in re.findall(_TERM, value, re.IGNORECASE)]
        if all(isinstance(part, str) for part in parts):
            return "".join(parts)
    return value


def _excludes_computes(condition: Json) -> bool:
    """Return whether the condition requires another type of resource."""
    if "allOf" in condition:
        return any(map(_excludes_computes, condition["allOf"]))
    if "anyOf" in condition:
        return all(map(_excludes_computes, condition["anyOf"]))
    return condition.get("field", "").lower() == "type" and not evaluate(condition, {"type": COMPUTE_TYPE}).holds
