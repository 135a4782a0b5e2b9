"""Reads a project's files, and writes a copy of a stack's config. The project's own files are never changed."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

from pulumi_amlcompute.user_files import FileError
from pulumi_amlcompute.yaml_composer import YamlComposer

from ..errors import SandboxError
from ..isolation import stack_config_folder


def read_project_name(project_file: Path) -> str:
    name = find_entry(parse(project_file), "name")
    if not isinstance(name, yaml.ScalarNode):
        raise SandboxError(f"{project_file} does not name the project. Add `name:` to it.")
    return str(name.value)


def find_stack_file(project_file: Path, stack: str) -> Path:
    """Return the path of a stack's config file. Pulumi reads only the one with the same suffix as the project file."""
    return stack_config_folder(project_file) / f"Pulumi.{stack}{project_file.suffix}"


def read_stack_config(project_file: Path, stack: str) -> str:
    """Return the text of a stack's config file, or no text if the stack has no file."""
    file = find_stack_file(project_file, stack)
    if not file.is_file():
        return ""
    return str(yaml.serialize(parse(file)))


def with_config(text: str, project: str, values: Mapping[str, Any]) -> str:
    """Return a stack's config file with these values set, and without the keys whose value is None."""

    def qualify(key: str) -> str:
        return key if ":" in key else f"{project}:{key}"

    root: Any = yaml.compose(text) or _to_node({})
    config = find_entry(root, "config")
    entries = config.value if isinstance(config, yaml.MappingNode) else []
    replaced = {qualify(key) for key in values}
    merged = _to_node({qualify(key): value for key, value in values.items() if value is not None})
    merged.value += [(key, value) for key, value in entries if qualify(key.value) not in replaced]
    root.value = [(key, value) for key, value in root.value if key.value != "config"]
    root.value.append((_to_node("config"), merged))
    return str(yaml.serialize(root))


def _to_node(value: object) -> Any:
    return yaml.compose(yaml.safe_dump(value))


def parse(file: Path) -> yaml.MappingNode:
    """Parse a file into nodes, which keep each value's spelling: PyYAML would turn `on` into True, unlike Pulumi."""
    with file.open("rb") as stream:
        try:
            root = YamlComposer(stream, str(file)).get_single_node() or _to_node({})
        except FileError as error:
            raise SandboxError(str(error)) from None
        except yaml.YAMLError as error:
            raise SandboxError(f"{file} is not valid YAML: {' '.join(str(error).split())}") from None
    if not isinstance(root, yaml.MappingNode):
        raise SandboxError(f"{file} does not hold a mapping. Correct the file.")
    return root


def find_entry(mapping: yaml.MappingNode, name: str) -> yaml.Node | None:
    return next((value for key, value in mapping.value if key.value == name), None)
