"""Reads a resource type's inputs and outputs from the installed azure-native Python SDK.

The source is parsed, not imported, because importing one of the SDK's larger modules takes seconds.
"""

import ast
import importlib.util
import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from ...errors import SandboxError

Fields = dict[str, str | None]
"""The fields of a class by their Pulumi names. The value is the class of a nested object, or None for a plain value."""


@dataclass(frozen=True)
class Schema:
    """What the SDK declares for one resource type."""

    module: str
    name: str
    inputs: Fields
    required_inputs: frozenset[str]
    outputs: Fields
    id_inputs: tuple[str, ...]
    """The inputs that the type's `get` function takes, in alphabetical order. Empty if there is no such function."""
    api_version: str | None
    """The version of ARM's API that the plugin sends, or None for a type that ARM does not serve."""


@cache
def read_schema(type_token: str) -> Schema:
    """Return the schema of a type such as `azure-native:storage:Blob`. Raise SandboxError if the SDK has none."""
    _, module, name = type_token.split(":")
    class_source = _find_class(module, name)
    if class_source is None:
        raise SandboxError(f"{type_token} is not in the installed pulumi-azure-native package. Use a type that is.")
    file, source = class_source
    arguments = _getters(source, f"{name}Args") or _getters(source, f"{name}InitArgs")
    required = [key for key, annotation in arguments.items() if "Optional[" not in annotation]
    look_up = file.with_name(f"get_{file.name}")
    look_up_arguments = re.findall(r"__args__\['(\w+)'\]", _read(look_up)) if look_up.exists() else []
    api_version = re.search(r"Uses Azure REST API version (\d[\w-]+)", source)
    return Schema(
        module,
        name,
        inputs=_input_fields(arguments),
        required_inputs=frozenset(required),
        outputs=_fields(source, name),
        id_inputs=tuple(sorted(arguments.keys() & look_up_arguments)),
        api_version=api_version[1] if api_version else None,
    )


def provider_inputs() -> list[str]:
    """Return the names of an explicit provider's inputs."""
    return list(_getters(_read(_sdk_folder() / "provider.py"), "ProviderArgs"))


@cache
def nested_outputs(module: str, class_name: str) -> Fields:
    """Return the fields of an object that is nested in a resource's outputs."""
    return _fields(_read(_sdk_folder() / module / "outputs.py"), class_name)


@cache
def nested_inputs(module: str, class_name: str) -> Fields:
    """Return the fields of an object that is nested in a resource's inputs. A union has those of every class."""
    source = _read(_sdk_folder() / module / "_inputs.py")
    return _input_fields({key: each for name in class_name.split("|") for key, each in _getters(source, name).items()})


def _input_fields(annotations: dict[str, str]) -> Fields:
    fields: Fields = {}
    for key, annotation in annotations.items():
        classes = [] if "Mapping[" in annotation else re.findall(r"'(\w+Args)'", annotation)
        fields[key] = "|".join(classes) or None
    return fields


def _sdk_folder() -> Path:
    spec = importlib.util.find_spec("pulumi_azure_native")
    if spec is None or spec.origin is None:
        raise SandboxError("pulumi-azure-native is not installed. Install it beside pulumi-amlcompute.")
    return Path(spec.origin).parent


@cache
def _read(file: Path) -> str:
    return file.read_text(encoding="utf-8")


def _find_class(module: str, name: str) -> tuple[Path, str] | None:
    """Return the file that declares a resource class, and that file's source."""
    for file in (_sdk_folder() / module).glob("*.py"):
        if file.stem.replace("_", "") == name.lower():
            return file, _read(file)
    return None


def _fields(source: str, class_name: str) -> Fields:
    fields: Fields = {}
    for key, annotation in _getters(source, class_name).items():
        classes = re.findall(r"outputs\.(\w+)", annotation)
        is_one_class = len(classes) == 1 and "Mapping[" not in annotation
        fields[key] = classes[0] if is_one_class else None
    return fields


def _getters(source: str, class_name: str) -> dict[str, str]:
    """Return the type annotation of each of a class's `pulumi.getter` properties, by the property's Pulumi name."""
    match = re.search(rf"^class {class_name}\b.*?(?=^(?:@pulumi\.|class \w+[(:])|\Z)", source, re.MULTILINE | re.DOTALL)
    if match is None:
        return {}
    annotations = {}
    for node in ast.walk(ast.parse(match[0])):
        if not isinstance(node, ast.FunctionDef) or node.returns is None:
            continue
        for decorator in node.decorator_list:
            if getter := re.fullmatch(r"pulumi\.getter(?:\(name='(.+)'\))?", ast.unparse(decorator)):
                annotations[getter[1] or node.name] = ast.unparse(node.returns)
    return annotations
