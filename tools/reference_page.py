"""Writes the tables of `docs/reference.md`. The text between them is edited in the page itself.

A table follows each `<!-- arguments: NAMES -->`. One name gives the arguments of that class alone, and several kinds of
resource give the arguments that exactly those kinds share. `Provider` gets only a list, because docs/login.md
explains its arguments.
"""

import re
from statistics import mode

import pulumi_amlcompute_components
from pulumi_amlcompute import Provider
from pulumi_amlcompute.model.schema.cluster import ClusterSpec
from pulumi_amlcompute.model.schema.instance import InstanceSpec
from pulumi_amlcompute.model.schema.kinds import SPECS

from .arguments import Argument, list_arguments
from .docstrings import read_constructor_entries
from .markdown import render_table

_TABLE = re.compile(r"^(<!-- arguments: ([\w ]+) -->\n\n)(?:A change.*\n\n)?(?:[^#\n].*\n)*", re.MULTILINE)
_ENTRY = re.compile(r"(?P<meaning>.+) (?:Required|Default: (?P<default>.+?))\. (?P<change>A change .+)")
_NAME_PARAMETERS = ("name", "resource_name")
_PLAIN_OPTIONS = "Pulumi's resource options."
_NO_DEFAULT = ("not set", "none")
# If every row of a table has one of these changes, the sentence takes the place of the column.
_CHANGE_SENTENCES = {
    "replaces": "A change to any of these replaces the resource.",
    "refused for instances, otherwise replaces": (
        "A change to any of these is refused for an instance, and replaces any other resource."
    ),
}
# The docstrings repeat these words for each argument. The page says them once, in its own text.
_SAID_ONCE = (
    " Always stored as a secret.",
    " A change is made in place.",
    " A change is refused.",
    " A change replaces the role assignment.",
    " A change replaces the role assignments.",
    " A change creates or deletes role assignments.",
    " A change creates or deletes the role assignment.",
    " A change creates or deletes the role assignments.",
    " A change of an entry creates the new role assignment before it deletes the old one.",
    " A change works as for `storage`.",
    ", which a replacement keeps",
)
_ACCESS_ARGUMENTS = ("storage", "roles", "workspace_storage", "workspace_files", "registry_id")
# For each class, the arguments that the page explains under another class.
_EXPLAINED_UNDER = {
    "TrainingCluster": {"vm_size": "AmlCompute", **dict.fromkeys(_ACCESS_ARGUMENTS, "ComputeIdentity")},
    "PersonalInstance": {"vm_size": "ComputeInstance", **dict.fromkeys(_ACCESS_ARGUMENTS, "ComputeIdentity")},
    "Grant": {"external": "StorageAccess"},
}


def update_reference(page: str) -> str:
    """Return the page with its tables of arguments up to date."""
    return _TABLE.sub(lambda match: match[1] + _drop_repeated_words(_render_arguments(match[2].split())), page)


def _drop_repeated_words(table: str) -> str:
    for words in _SAID_ONCE:
        table = table.replace(words, "")
    return table


def _render_arguments(names: list[str]) -> str:
    if names[0] in SPECS:
        return _render_resource_arguments(names)
    if names[0] == Provider.__name__:
        return ", ".join(f"`{name}`" for name in _read_own_entries(Provider)) + ".\n"
    return _render_component_arguments(getattr(pulumi_amlcompute_components, names[0]))


def _render_resource_arguments(kinds: list[str]) -> str:
    rows = []
    for argument in list_arguments(SPECS[kinds[0]]):
        alike = _find_alike(argument)
        if {each.spec.kind for each in alike} == set(kinds):
            default = _describe_default(argument.default)
            rows.append((f"`{argument.name}`", default, _describe_change(alike), argument.meaning))

    changes = {change for _, _, change, _ in rows}
    sentence = _CHANGE_SENTENCES.get(changes.pop()) if len(changes) == 1 else None
    if sentence is None:
        return render_table(("Argument", "Default", "A change", "Meaning"), rows)
    table = render_table(("Argument", "Default", "Meaning"), [(name, default, text) for name, default, _, text in rows])
    return f"{sentence}\n\n{table}"


def _describe_default(default: str) -> str:
    return "" if default in _NO_DEFAULT else default


def _find_alike(argument: Argument) -> list[Argument]:
    """Return the argument in each kind where it reads the same. A required one is listed under each kind."""
    if argument.is_required:
        return [argument]
    namesakes = [Argument(spec, argument.name) for spec in SPECS.values() if argument.name in spec.arguments()]
    return [each for each in namesakes if (each.default, each.meaning) == (argument.default, argument.meaning)]


def _describe_change(alike: list[Argument]) -> str:
    usual = mode(each.change.value for each in alike)
    exceptions = [f"{each.change.value} for {each.spec.noun}s" for each in alike if each.change.value != usual]
    return ", ".join([*exceptions, f"otherwise {usual}"]) if exceptions else usual


def _render_component_arguments(cls: type) -> str:
    arguments = [*list_arguments(ClusterSpec), *list_arguments(InstanceSpec)]
    passed_on = {(each.name, each.description) for each in arguments if not each.is_required}
    explained_under = _EXPLAINED_UNDER.get(cls.__name__, {})
    rows = []
    names_by_class: dict[tuple[str, str], list[str]] = {}
    for name, text in _read_own_entries(cls).items():
        if (name, text) in passed_on:
            continue
        default, meaning = _split_entry(text)
        if other := explained_under.get(name):
            required = default if default == "required" else ""
            names_by_class.setdefault((other, required), []).append(f"`{name}`")
        else:
            rows.append((f"`{name}`", _describe_default(default), meaning))
    for (other, required), names in names_by_class.items():
        rows.append((", ".join(names), required, f"See [`{other}`](#{other.lower()})."))
    rows.sort(key=lambda row: row[1] != "required")
    return render_table(("Argument", "Default", "Meaning"), rows)


def _read_own_entries(cls: type) -> dict[str, str]:
    """Return the docstring's entries, without the name and the options that every Pulumi resource has."""
    entries = read_constructor_entries(cls).items()
    return {name: text for name, text in entries if name not in _NAME_PARAMETERS and text != _PLAIN_OPTIONS}


def _split_entry(text: str) -> tuple[str, str]:
    """Return the default and the meaning in a docstring's entry. Resource options state no default and no change."""
    parts = _ENTRY.fullmatch(text)
    if parts is None:
        return "none", text
    return parts["default"] or "required", f"{parts['meaning']} {parts['change']}"
