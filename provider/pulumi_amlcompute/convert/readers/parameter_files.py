"""Reads the parameter files of ARM templates, and finds the template that each belongs to."""

from collections.abc import Sequence
from typing import Any

from ..fields import Field
from ..placeholders import is_unfilled_value, stands_for_secret
from .template_values import Unevaluated, data_of

_ENTRY_KEYS = ("value", "reference", "expression")


def matches(document: Field) -> bool:
    """Whether this is a parameter file. As for `az deployment`, it may consist of the entries alone."""
    if not document.is_mapping or document.has("resources", "responses"):
        return False
    document = Field(document.node, document.file)  # Another format's reader must find its keys unread.
    if "deploymentparameters.json" in str(document["$schema"].node.value).lower():
        return True
    entries = _entries_of(document)
    return bool(entries) and entries.is_mapping and all(each.has(*_ENTRY_KEYS) for each in entries.members().values())


def assign(files: Sequence[Field], templates: Sequence[Field]) -> dict[Field, dict[str, Any]]:
    """Return each template's entries, such as `{"value": 1}`, by lower-case name. The files' order does not matter."""
    given: dict[Field, dict[str, Field]] = {template: {} for template in templates}
    for file in files:
        template = _find_template(file, templates)
        declared = _names_in(template["parameters"])
        for name, entry in _entries_of(file).members().items():
            if name.lower() not in declared:
                # ARM refuses this too. Going on would give the parameter that was meant its default.
                cause = f"{template.file} has no such parameter."
                raise entry.error(cause, "Correct its spelling, or remove it.", code="unmatched-parameters")
            if not entry.has(*_ENTRY_KEYS):
                raise entry.error("This parameter has no value.", 'Write it as {"value": ...}.', code="missing-key")
            first = given[template].setdefault(name.lower(), entry)
            if data_of(first.node) != data_of(entry.node):
                cause = f"This parameter has another value in {first.file}, line {first.node.line}."
                raise entry.error(cause, "Give the parameters of one deployment at a time.", code="conflicting-keys")
    return {template: {name: _read(each) for name, each in entries.items()} for template, entries in given.items()}


def _entries_of(file: Field) -> Field:
    return file["parameters"] if file.has("parameters", "$schema") else file


def _names_in(parameters: Field) -> set[str]:
    return {str(name).lower() for name in parameters.members()}


def _find_template(file: Field, templates: Sequence[Field]) -> Field:
    """Return the only template, else the one that the file is named after, else the one that has its parameters."""
    names = _names_in(_entries_of(file))
    namesakes = [each for each in templates if file.file.startswith(each.file.removesuffix(".json") + ".")]
    fitting = [each for each in templates if names <= _names_in(each["parameters"])]
    for candidates in (templates, namesakes, fitting):
        if len(candidates) == 1:
            return candidates[0]
    if templates:
        cause = "It is not clear which of the templates this parameter file belongs to."
        remedy = "Name it after its template (main.parameters.json for main.json), or convert each template separately."
    else:
        cause = "This is a parameter file, and none of the files is an ARM template."
        remedy = "Give its template too. `az bicep build --file main.bicep` makes one from Bicep."
    raise file.error(cause, remedy, code="unmatched-parameters")


def _read(entry: Field) -> Any:
    value = entry["value"].node.value
    if is_unfilled_value(value):
        return {"value": Unevaluated(secret=stands_for_secret(value), reason="a placeholder in the parameter file")}
    return data_of(entry.node)
