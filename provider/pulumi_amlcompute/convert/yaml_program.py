"""Writes the drafts of imported computes as Pulumi YAML, whose arguments are also those of TypeScript and Java."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

import yaml

from ..model.camel_case import respell, to_camel_case
from ..model.diagnostics import Diagnostic
from ..model.values import Json
from .drafts import ConfigRef, Draft, config_refs
from .program import Program, order_arguments, prepare_resources, wrap_comments, write_set_command

_PURPOSE = (
    "Azure Machine Learning compute, written by `amlcompute export`. Add this to Pulumi.yaml, or declare the same "
    "names and arguments in another language."
)
_RESERVED_KEY = "pulumi"
_FUNCTION_PREFIX = "fn::"


class _Dumper(yaml.SafeDumper):
    """Quotes all but simple text, because Pulumi reads more spellings as numbers than PyYAML does, such as `1e3`."""

    def represent_text(self, text: str) -> yaml.ScalarNode:
        is_simple = re.fullmatch(r"[A-Za-z/][\w/.:-]*", text, re.ASCII)
        return self.represent_scalar("tag:yaml.org,2002:str", text, style=None if is_simple else '"')


_Dumper.add_representer(str, _Dumper.represent_text)


def write_yaml_program(drafts: Sequence[Draft], warnings: list[Diagnostic]) -> Program:
    """Return the sections `config` and `resources`. Each resource is protected, as `pulumi import` leaves it."""
    resources, secrets = prepare_resources(drafts)
    lines = wrap_comments([_PURPOSE])
    if refs := list(config_refs([draft.values for draft in resources.values()])):
        lines.append("config:")
    for ref in refs:
        lines += _indent([f"# {write_set_command(ref, secrets)}", *_dump({ref.key: _declare_config(ref)})])
    lines.append("resources:")
    for name, draft in resources.items():
        comments = wrap_comments(respell(comment, draft.spec.arguments()) for comment in draft.comments)
        lines += _indent([*comments, *_dump(_declare_resource(name, draft))])
    return Program("\n".join(lines), warnings, secrets)


def _declare_config(ref: ConfigRef) -> Json:
    if ref.optional:
        # The provider takes empty text for "not set". Pulumi refuses a default for a key that is declared secret.
        return {"type": "string", "default": ""}
    return {"type": "string", "secret": ref.secret}


def _declare_resource(name: str, draft: Draft) -> Json:
    arguments = order_arguments(name, draft)
    if "tags" in arguments:
        # Pulumi would run such a key as a function. A tag that the program omits is left alone.
        tags = arguments["tags"].items()
        arguments["tags"] = {tag: text for tag, text in tags if not tag.lower().startswith(_FUNCTION_PREFIX)}
    resource = {
        "type": f"amlcompute:index:{draft.spec.kind}",
        "properties": _to_yaml(arguments),
        "options": {"protect": True},
    }
    return {f"{name}_": {"name": name, **resource}} if name == _RESERVED_KEY else {name: resource}


def _to_yaml(value: Any, has_own_keys: bool = False) -> Any:
    """Return the value with its keys in camel case, unless they are the user's own, and with its text escaped."""
    if isinstance(value, ConfigRef):
        return f"${{{value.key}}}"
    if isinstance(value, dict) and has_own_keys:
        return {_to_yaml(key): _to_yaml(item) for key, item in value.items()}
    if isinstance(value, dict):
        return {to_camel_case(key): _to_yaml(item, has_own_keys=key == "tags") for key, item in value.items()}
    if isinstance(value, list):
        return [_to_yaml(item) for item in value]
    return value.replace("$", "$$") if isinstance(value, str) else value


def _dump(mapping: Json) -> list[str]:
    return yaml.dump(mapping, Dumper=_Dumper, sort_keys=False).splitlines()


def _indent(lines: Iterable[str]) -> list[str]:
    return [f"  {line}" for line in lines]
