"""Writes drafts as the source of a Pulumi program, for both `convert` and `export`."""

import re
import subprocess
import textwrap
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from ruff import find_ruff_bin  # type: ignore[import-untyped]

from ..model.camel_case import to_camel_case
from ..model.diagnostics import Diagnostic, join_with_and
from ..model.schema.compute import WorkspaceResourceSpec
from ..model.values import Values, drop_none
from .credentials import SCRIPT_TEXTS, hide_credentials
from .drafts import (
    CONDITIONS,
    WORKSPACE_ID,
    ConfigRef,
    Draft,
    Text,
    config_refs,
    has_secret,
    map_config_refs,
    parts_of,
)
from .literals import LINE_LENGTH, to_source

# The order of a resource's arguments. All others stand between these two groups, in the spec's order.
_FIRST_ARGUMENTS = (
    *WorkspaceResourceSpec.model_fields,
    *("compute_name", "resource_id", "vm_size", "vm_priority", "min_nodes", "max_nodes"),
    *("idle_seconds_before_scaledown", "idle_minutes_before_shutdown"),
)
_LAST_ARGUMENTS = ("tags", "description", "adopt")
_COPY_SECRETS = (
    "Some scripts or other texts may hold credentials, so this program reads them from secret config. To copy them "
    "into a stack's config, repeat the command that wrote this program with `--secrets-to-stack STACK`, in the "
    "project's folder. Or save each text in a file, and set it yourself:"
)


@dataclass(frozen=True)
class Program:
    """The source of a Pulumi program, and the warnings to print beside it."""

    text: str
    warnings: list[Diagnostic]
    secrets: dict[str, str] = field(default_factory=dict, repr=False)
    """The values that were kept out of the text, by their keys in stack config. They must never be printed."""


def write_program(
    drafts: Sequence[Draft], purpose: str, warnings: list[Diagnostic], closing_comments: Iterable[str] = ()
) -> Program:
    """Return the formatted program. Its docstring has `purpose` and the config that the program needs.

    An indented paragraph of `purpose` holds commands, and is written as it is. It must be valid in a raw string.
    """
    resources, secrets = prepare_resources(drafts)
    warnings = [*warnings, *_name_keys_in_warnings(resources)]
    values = [draft.values for draft in resources.values()]
    refs: dict[str, ConfigRef] = {}
    for ref in config_refs(values):
        if ref.key not in refs or not ref.optional:
            refs[ref.key] = ref
    workspaces: dict[Any, str] = {}
    for workspace in filter(None, (each.get("workspace_id") for each in values)):
        workspaces.setdefault(workspace, f"WORKSPACE_ID_{len(workspaces) + 1}" if workspaces else "WORKSPACE_ID")

    imports = ["import pulumi"] if refs or any(draft.imported for draft in drafts) else []
    imports.append(f"from pulumi_amlcompute import {', '.join(sorted({draft.spec.kind for draft in drafts}))}")
    constants = ["config = pulumi.Config()"] if refs else []
    constants += [to_source(workspace, prefix=f"{name} = ") for workspace, name in workspaces.items()]
    typing_imports = ["from typing import Any, cast"] if any(map(_has_secret_inside_scripts, values)) else []
    blocks = [[_write_docstring(purpose, refs.values(), secrets)], typing_imports, imports, constants]
    for name, draft in resources.items():
        blocks.append([*wrap_comments(draft.comments), _write_resource(name, draft, workspaces)])
    blocks.append(wrap_comments(closing_comments))
    source = "\n\n".join("\n".join(lines) for lines in blocks if lines)
    command = [find_ruff_bin(), "format", "--isolated", "--no-cache", "-"]
    return Program(subprocess.check_output(command, input=source, encoding="utf-8").rstrip(), warnings, secrets)


def prepare_resources(drafts: Sequence[Draft]) -> tuple[dict[str, Draft], dict[str, str]]:
    """Return the drafts by resource name, with config in place of credentials, and those credentials by key."""
    resources = {}
    secrets: dict[str, str] = {}
    for name, draft in _name_resources(drafts).items():
        shown, hidden = hide_credentials(name, draft.values)
        resources[name] = _assign_config_keys(name, replace(draft, values=shown))
        secrets |= hidden
    _agree_on_secrets(resources.values(), drafts)
    return resources, secrets


def order_arguments(resource_name: str, draft: Draft) -> Values:
    """Return the arguments that the resource must be given, in the order in which they are written."""
    values = drop_none(draft.values)
    if values["compute_name"] == resource_name:
        del values["compute_name"]
    others = [each for each in draft.spec.arguments() if each not in _LAST_ARGUMENTS]
    return {each: values[each] for each in [*_FIRST_ARGUMENTS, *others, *_LAST_ARGUMENTS] if each in values}


def _name_resources(drafts: Sequence[Draft]) -> dict[str, Draft]:
    """Name each resource after its compute, or after its kind if all that name is in config. A repeat gets a number."""
    reserved = {name.lower() for draft in drafts if isinstance(name := draft.values["compute_name"], str)}
    used: set[str] = set()
    repeats: Counter[str] = Counter()
    resources = {}
    for draft in drafts:
        compute_name = draft.values["compute_name"]
        stem = _fixed_part(compute_name) or draft.spec.noun.split()[0]
        name = stem
        while name.lower() in used or (name != compute_name and name.lower() in reserved):
            repeats[stem] += 1
            name = f"{stem}-{repeats[stem] + 1}"
        used.add(name.lower())
        resources[name] = draft
    return resources


def _fixed_part(name: Text) -> str:
    """Return a compute's name without the parts that come from config."""
    if isinstance(name, str):
        return name
    fixed_text = " ".join(part for part in parts_of(name) if isinstance(part, str))
    return "-".join(re.findall("[A-Za-z0-9]+", fixed_text))


def _assign_config_keys(resource_name: str, draft: Draft) -> Draft:
    """Give each reference to config that has no key one such as `gpu-subnetId`."""

    def assign(argument: str, value: Any) -> Any:
        stem = f"{resource_name}-{to_camel_case(argument)}"
        count = sum(not ref.key for ref in config_refs(value))
        keys = iter([stem] if count == 1 else [f"{stem}{number + 1}" for number in range(count)])

        def with_key(ref: ConfigRef) -> ConfigRef:
            # A whole argument may be None, but a part of one may not.
            return replace(ref, key=ref.key or next(keys), optional=ref.optional and ref is value)

        return map_config_refs(with_key, value)

    return replace(draft, values={argument: assign(argument, value) for argument, value in draft.values.items()})


def _agree_on_secrets(resources: Collection[Draft], originals: Sequence[Draft]) -> None:
    """Read each key either always or never as a secret.

    A key that is known to hold a secret is secret everywhere. A key that was only hidden as a precaution is not secret
    if the program shows it elsewhere, such as in a compute's name.
    """
    known = {ref.key for ref in config_refs([each.values for each in originals]) if ref.secret}
    shown = {ref.key for ref in config_refs([each.values for each in resources]) if not ref.secret} - known
    for draft in resources:
        draft.values = map_config_refs(lambda ref: replace(ref, secret=ref.key not in shown), draft.values)


def _name_keys_in_warnings(resources: Mapping[str, Draft]) -> Iterator[Diagnostic]:
    """Yield each of the drafts' warnings once. The copies in a loop share one, which names all of their keys."""
    keys: dict[Diagnostic, list[str]] = {}
    for name, draft in resources.items():
        for ending, warning in draft.key_warnings:
            keys.setdefault(warning, []).append(f"`{name}-{ending}`")
    for warning, listed in keys.items():
        yield replace(warning, remedy=warning.remedy.format(keys=join_with_and(listed)))


def write_set_command(ref: ConfigRef, secrets: Mapping[str, str]) -> str:
    """Pipe in free text, which Pulumi would take for an option if it began with `--`.

    A script's text needs `--raw`, and its arguments are piped in without it.
    """
    if not ref.secret:
        return f"pulumi config set {ref.key}"
    # Without `--raw`, Pulumi removes the last line break.
    if ref.key.endswith(SCRIPT_TEXTS["inline"]) or secrets.get(ref.key, "").endswith("\n"):
        return f"pulumi config set --secret --raw {ref.key} < FILE"
    if ref.key.endswith(SCRIPT_TEXTS["arguments"]) or ref.key in secrets:
        return f"pulumi config set --secret {ref.key} < FILE"
    return f"pulumi config set --secret {ref.key}"


def _write_docstring(purpose: str, refs: Iterable[ConfigRef], secrets: Mapping[str, str]) -> str:
    paragraphs = [
        paragraph if paragraph.startswith(" ") else textwrap.fill(paragraph, LINE_LENGTH - len('r"""'))
        for paragraph in purpose.split("\n\n")
    ]
    ordered = sorted(refs, key=lambda ref: ref != WORKSPACE_ID)
    others = [ref for ref in ordered if ref.key not in secrets]
    for heading, listed in [
        ("Set these first:", [ref for ref in others if not ref.optional]),
        (
            textwrap.fill(_COPY_SECRETS, LINE_LENGTH, break_on_hyphens=False),
            [ref for ref in ordered if ref.key in secrets],
        ),
        ("Set these if they apply:", [ref for ref in others if ref.optional]),
    ]:
        if listed:
            paragraphs += [heading, "\n".join(f"    {write_set_command(ref, secrets)}" for ref in listed)]
    text = "\n\n".join(paragraphs)
    # Users copy the commands from the source, so these can be neither escaped nor wrapped.
    prefix = "r" if "\\" in text else ""
    directive = "  # noqa: E501" if any(len(line) > LINE_LENGTH for line in text.splitlines()) else ""
    return f'{prefix}"""{text}\n"""{directive}'


def _write_resource(name: str, draft: Draft, workspaces: dict[Any, str]) -> str:
    values = order_arguments(name, draft)
    conditions = " and ".join(map(to_source, draft.values.get(CONDITIONS) or ()))
    depth = 2 if conditions else 1
    arguments = {each: to_source(value, depth, f"{each}=") for each, value in values.items()}
    if workspace := workspaces.get(values.get("workspace_id")):
        arguments["workspace_id"] = f"workspace_id={workspace}"
    if _has_secret_inside_scripts(values):
        arguments["setup_scripts"] = f"setup_scripts=cast(Any, {to_source(values['setup_scripts'], depth + 1)})"
    if draft.imported:
        # The spec has checked that the name has only letters, digits and hyphens.
        compute_id = f'f"{{{workspace}}}/computes/{draft.values["compute_name"]}"'
        arguments["opts"] = f"opts=pulumi.ResourceOptions(import_={compute_id}, protect=True,)"
    # A trailing comma makes the formatter put each argument on its own line.
    call = f"{draft.spec.kind}({name!r}, {', '.join(arguments.values())},)"
    return f"if {conditions}:\n    {call}" if conditions else call


def _has_secret_inside_scripts(values: Values) -> bool:
    """A `Script` is declared with plain text, so a type checker needs a cast where it holds an Output."""
    scripts = values.get("setup_scripts")
    return isinstance(scripts, dict) and has_secret(scripts)


def wrap_comments(comments: Iterable[str]) -> list[str]:
    return [f"# {line}" for each in comments for line in textwrap.wrap(each, LINE_LENGTH - 2, break_on_hyphens=False)]
