"""Finds and reads Pulumi's project and stack files."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import IO

import yaml

from .user_files import FileError
from .yaml_composer import YamlComposer

CONFIG_SUFFIXES = (".json", ".yaml", ".yml")
"""In the order in which Pulumi tries them."""


class _PulumiConstructor(yaml.constructor.SafeConstructor):
    """Reads values such as 2025-13-01 or `=` as plain text, as Pulumi does."""


for _tag in (None, "tag:yaml.org,2002:timestamp"):
    _PulumiConstructor.add_constructor(_tag, lambda constructor, node: str(node.value))


def find_project(start: Path) -> Path | None:
    """Return the Pulumi project file in `start` or the nearest folder above it, or None if there is none."""
    candidates = (folder / f"Pulumi{suffix}" for folder in (start, *start.parents) for suffix in CONFIG_SUFFIXES)
    return next(filter(Path.is_file, candidates), None)


def read_config_file(file: Path) -> Mapping[str, object]:
    """Return the top-level mapping of a project or stack file. Raise FileError if the file cannot be parsed."""
    is_json = file.suffix == ".json"
    # Parse from a stream: the parser's errors then give a line's number but not its text, which may hold a secret.
    with file.open("rb") as stream:
        try:
            content = json.load(stream) if is_json else _load_yaml(stream, str(file))
        except (yaml.YAMLError, ValueError) as error:
            language = "JSON" if is_json else "YAML"
            reason = " ".join(str(error).split())
            cause = f"The file is not valid {language} ({reason})."
            raise FileError(str(file), cause, remedy="Correct the file.") from None
    return content if isinstance(content, Mapping) else {}


def _load_yaml(stream: IO[bytes], name: str) -> object:
    root = YamlComposer(stream, name).get_single_node()
    return root and _PulumiConstructor().construct_document(root)
