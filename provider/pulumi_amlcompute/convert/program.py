"""Writes drafts as a Pulumi program, for `convert` and `export` alike."""

import re
import textwrap
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ..model.schema.compute import WorkspaceResourceSpec
from ..model.values import map_leaves
from .drafts import WORKSPACE_ID, Deferred, Draft, Setting, joined, parts_of, settings_in
from .literals import WIDTH, Call, Code, source

_FIRST = (
    *WorkspaceResourceSpec.model_fields,
    *("compute_name", "resource_id", "vm_size", "vm_priority", "min_nodes", "max_nodes"),
    *("idle_seconds_before_scaledown", "idle_minutes_before_shutdown"),
)
_LAST = ("tags", "description", "adopt")


@dataclass(frozen=True)
class Program:
    text: str
    warnings: list[str]


def write_program(drafts: Sequence[Draft], purpose: str, remarks: Iterable[str] = ()) -> str:
    """Return the source, with `purpose` as its docstring and `remarks` as comments at its end."""
    drafts = [_with_named_settings(draft) for draft in _labelled(drafts)]
    workspaces = _workspace_constants(drafts)
    settings: dict[str, Setting] = {}
    for setting in settings_in([draft.values for draft in drafts]):
        if setting.key not in settings or not setting.optional:
            settings[setting.key] = setting
    imports = ["import pulumi"] if settings or any(draft.imported for draft in drafts) else []
    imports.append(f"from pulumi_amlcompute import {', '.join(sorted({draft.spec.kind for draft in drafts}))}")
    constants = ["config = pulumi.Config()"] if settings else []
    constants += [source(workspace, f"{name} = ") for workspace, name in workspaces.items()]
    blocks = [
        _docstring(purpose, list(settings.values())),
        "\n".join(imports),
        "\n".join(constants),
        *(_resource(draft, workspaces) for draft in drafts),
        _comments(remarks),
    ]
    return "\n\n".join(filter(None, blocks))


def _labelled(drafts: Sequence[Draft]) -> list[Draft]:
    """Name each resource after its compute, as far as that is known and differs from the others."""
    plain = [draft.values["compute_name"] for draft in drafts]
    reserved = {name.lower() for name in plain if isinstance(name, str)}
    used: set[str] = set()
    counts: Counter[str] = Counter()
    labelled = []
    for draft, name in zip(drafts, plain, strict=True):
        stem = label = name if isinstance(name, str) else draft.spec.noun.split()[0]
        while label.lower() in used or (label != name and label.lower() in reserved):
            counts[stem] += 1
            label = f"{stem}-{counts[stem] + 1}"
        used.add(label.lower())
        labelled.append(replace(draft, label=label))
    return labelled


def _with_named_settings(draft: Draft) -> Draft:
    def named(argument: str, value: Any) -> Any:
        stem = f"{draft.label}-{re.sub('_(.)', lambda found: found[1].upper(), argument)}"
        unnamed = sum(not setting.key for setting in settings_in(value))
        keys = iter([stem] if unnamed == 1 else (f"{stem}{number}" for number in range(1, unnamed + 1)))

        def with_key(leaf: Any) -> Any:
            if not isinstance(leaf, Deferred):
                return leaf
            # Only a whole argument may be None.
            parts = [
                part
                if isinstance(part, str)
                else replace(part, key=part.key or next(keys), optional=part.optional and part is value)
                for part in parts_of(leaf)
            ]
            return joined(parts)

        return map_leaves(with_key, value)

    return replace(draft, values={argument: named(argument, value) for argument, value in draft.values.items()})


def _workspace_constants(drafts: Sequence[Draft]) -> dict[Any, str]:
    found = dict.fromkeys(draft.values["workspace_id"] for draft in drafts if "workspace_id" in draft.values)
    return {each: "WORKSPACE_ID" + (f"_{number}" if number > 1 else "") for number, each in enumerate(found, 1)}


def _docstring(purpose: str, settings: list[Setting]) -> str:
    def commands(heading: str, chosen: list[Setting]) -> list[str]:
        chosen.sort(key=lambda setting: setting != WORKSPACE_ID)
        lines = [f"    pulumi config set {'--secret ' * setting.secret}{setting.key}" for setting in chosen]
        return [heading, "\n".join(lines)] if lines else []

    paragraphs = [textwrap.fill(paragraph, WIDTH - 3) for paragraph in purpose.split("\n\n")]
    paragraphs += commands("Set these first:", [setting for setting in settings if not setting.optional])
    paragraphs += commands("Set these if they apply:", [setting for setting in settings if setting.optional])
    return '"""' + "\n\n".join(paragraphs) + '\n"""'


def _resource(draft: Draft, workspaces: dict[Any, str]) -> str:
    values = {name: value for name, value in draft.values.items() if value is not None}
    if values["compute_name"] == draft.label:
        del values["compute_name"]
    if "workspace_id" in values:
        values["workspace_id"] = Code(workspaces[values["workspace_id"]])
    between = (name for name in draft.spec.arguments() if name not in (*_FIRST, *_LAST))
    keywords = [(name, values[name]) for name in (*_FIRST, *between, *_LAST) if name in values]
    if draft.imported:
        # The spec has checked the name: letters, digits and hyphens.
        compute_id = Code(f'f"{{{values["workspace_id"].text}}}/computes/{draft.values["compute_name"]}"')
        options = (("import_", compute_id), ("protect", True))
        keywords.append(("opts", Call("pulumi.ResourceOptions", keywords=options, spread=True)))
    call = source(Call(draft.spec.kind, (draft.label,), tuple(keywords), spread=True))
    return "\n".join(filter(None, [_comments(draft.notes), call]))


def _comments(notes: Iterable[str]) -> str:
    return "\n".join(f"# {line}" for note in notes for line in textwrap.wrap(note, WIDTH - 2, break_on_hyphens=False))
