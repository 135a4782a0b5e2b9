"""Writes the schema of the Pulumi package `amlcompute`, from the signatures and docstrings of the Python classes.

A default appears only in the description. With the schema's own `default`, an SDK would send the value, and the
provider could no longer tell an argument that the program leaves alone from one that it sets.
"""

import ast
import inspect
import json
import re
from collections.abc import Awaitable, Iterator, Mapping, Sequence
from dataclasses import is_dataclass
from itertools import pairwise
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

import pulumi
from pydantic import BeforeValidator
from pydantic.alias_generators import to_pascal
from typing_extensions import Required, is_typeddict

import pulumi_amlcompute
import pulumi_amlcompute_components
from pulumi_amlcompute.arm.login_settings import SECRET_KEYS
from pulumi_amlcompute.model.camel_case import respell, to_camel_case, to_snake_case
from pulumi_amlcompute.model.schema.kinds import SPECS
from pulumi_amlcompute.model.schema.validators import Choices
from pulumi_amlcompute.model.settings import CONFIG_KEYS, WHEN_BUSY_KEY
from pulumi_amlcompute.model.values import Json
from pulumi_amlcompute_plugin.options import Options, Timeouts
from pulumi_amlcompute_plugin.schema import ARM_ID, EXTRA_OPTIONS, PACKAGE, PYTHON_PACKAGES

from .arguments import list_arguments
from .docstrings import read_constructor_entries

_SCALARS = {str: "string", int: "integer", bool: "boolean"}
_ANY = {"$ref": "pulumi.json#/Any"}
# Java's SDK does not compile with a secret output of a component. The values are secret in any case.
_ONLY_FOR_INPUTS = ("oneOf", "secret")
_ARGUMENTS = [argument for spec in SPECS.values() for argument in list_arguments(spec)]
_SECRETS = {*(each.name for each in _ARGUMENTS if each.declaration.secret), *map(to_snake_case, SECRET_KEYS)}
_LANGUAGES = {
    "csharp": {"namespaces": {PACKAGE: "AmlCompute"}, "respectSchemaVersion": True},
    "go": {"importBasePath": "pulumi-amlcompute-sdk/go/amlcompute", "respectSchemaVersion": True},
    "nodejs": {"respectSchemaVersion": True},
    # By default this SDK would replace the package that it needs. Python programs use that package itself.
    "python": {"packageName": "pulumi_amlcompute_sdk", "respectSchemaVersion": True},
}


def render_schema() -> str:
    writer = _SchemaWriter()
    components = [getattr(pulumi_amlcompute_components, name) for name in pulumi_amlcompute_components.__all__]
    classes = [getattr(pulumi_amlcompute, kind) for kind in SPECS] + list(filter(_is_resource, components))
    schema = {
        "name": PACKAGE,
        "displayName": "Azure Machine Learning compute",
        "description": "Azure Machine Learning compute for Pulumi, with a preview that is true",
        "config": {"variables": {key.removeprefix(f"{PACKAGE}:"): _describe_setting(key) for key in CONFIG_KEYS}},
        "provider": writer.describe_inputs(pulumi_amlcompute.Provider),
        "resources": {_token(each): writer.describe_resource(each) for each in classes},
        "types": dict(sorted(writer.types.items())),
        "language": _LANGUAGES,
    }
    return json.dumps(_respell_descriptions(schema, writer.names), indent=2) + "\n"


def _describe_setting(key: str) -> Json:
    meaning = {
        WHEN_BUSY_KEY: "What a change does if it would harm a running job: `refuse` (the default), `wait` or `force`.",
    }.get(key, "What a failed preflight check does: `error` (the default), `warn` or `off`.")
    return {"type": "string", "description": meaning}


def _respell_descriptions(value: Any, names: set[str]) -> Any:
    if not isinstance(value, dict):
        return value
    respelled = {key: _respell_descriptions(item, names) for key, item in value.items()}
    if isinstance(text := value.get("description"), str):
        respelled["description"] = re.sub(r"`(True|False)`", lambda match: match[0].lower(), respell(text, names))
    return respelled


class _SchemaWriter:
    """Describes classes, and collects the types and the names of arguments that they use."""

    def __init__(self) -> None:
        self.types: Json = {}
        self.names: set[str] = set()

    def describe_inputs(self, cls: type) -> Json:
        properties, required = self._describe_parameters(cls)
        return {"description": _summary(cls), "inputProperties": properties, "requiredInputs": required}

    def describe_resource(self, cls: type) -> Json:
        described = self.describe_inputs(cls)
        inputs = described["inputProperties"]
        outputs, always_set = {}, []
        if issubclass(cls, pulumi.CustomResource):
            outputs[ARM_ID] = {"type": "string", "description": "The ARM id."}
            always_set.append(ARM_ID)
        for name, annotation, description in _list_attributes(cls):
            if get_origin(annotation) is pulumi.Output:
                self.names.add(name)
                key = to_camel_case(name)
                value, _, is_optional = _unwrap(get_args(annotation)[0])
                # An argument's output is declared more loosely than the argument itself.
                output = {field: each for field, each in inputs.get(key, {}).items() if field not in _ONLY_FOR_INPUTS}
                output = output if output and not description else self._describe_type(name, value, is_plain=False)
                outputs[key] = output | ({"description": description} if description else {})
                always_set += [] if is_optional else [key]
        inputs[EXTRA_OPTIONS] = self._describe_type("", Options, is_plain=True) | {"description": _summary(Options)}
        return {"isComponent": True, **described, "properties": outputs, "required": always_set}

    def _describe_parameters(self, cls: type) -> tuple[Json, list[str]]:
        """Return the arguments of a constructor, without a resource's name and options, and the required ones."""
        descriptions = read_constructor_entries(cls)
        parameters = list(inspect.signature(cls).parameters.values())[1 if _is_resource(cls) else 0 :]
        properties, required = {}, []
        for each in parameters:
            if each.name == "opts" or each.kind is each.VAR_KEYWORD:
                continue
            self.names.add(each.name)
            key = to_camel_case(each.name)
            value, is_input, is_optional = _unwrap(each.annotation)
            properties[key] = self._describe_type(each.name, value, is_plain=not is_input)
            properties[key]["description"] = descriptions[each.name]
            if each.name in _SECRETS:
                properties[key]["secret"] = True
            if not is_optional and each.default in (None, each.empty):
                required.append(key)
        return properties, required

    def _describe_type(self, name: str, annotation: Any, is_plain: bool) -> Json:
        """Describe the type of the argument with this name. A plain value cannot be an output."""
        described = self._describe_value(name, annotation, is_plain)
        return described | {"plain": True} if is_plain else described

    def _describe_value(self, name: str, annotation: Any, is_plain: bool) -> Json:
        origin = get_origin(annotation)
        if origin is Literal:
            enum = self._describe_enum(name, get_args(annotation))
            # An argument that can be an output also takes text, from config or in another spelling.
            return enum if is_plain else {"type": "string", "oneOf": [{"type": "string"}, enum]}
        if origin in (list, Sequence, dict, Mapping):
            item, is_input, _ = _unwrap(get_args(annotation)[-1])
            # Go's SDK does not compile with plain objects inside a plain list.
            item_type = self._describe_type(name, item, is_plain and not is_input and item in _SCALARS)
            is_list = origin in (list, Sequence)
            return (
                {"type": "array", "items": item_type}
                if is_list
                else {"type": "object", "additionalProperties": item_type}
            )
        if isinstance(annotation, str):
            # The rules of a subnet have azure-native's type, whose schema is not at hand.
            return {"type": "array", "items": {"type": "object", "additionalProperties": _ANY}}
        if annotation in _SCALARS:
            return {"type": _SCALARS[annotation]}
        if _is_resource(annotation):
            return {"$ref": f"#/resources/{_token(annotation)}"}
        return self._describe_object(Options if annotation is pulumi.ResourceOptions else annotation)

    def _describe_enum(self, name: str, words: tuple[str, ...]) -> Json:
        kinds = {each.choices: each.spec.noun for each in _ARGUMENTS if each.name == name}
        prefix = f"{kinds[words]}_" if len(kinds) > 1 else ""
        token = f"{PACKAGE}:index:{to_pascal(prefix + name)}"
        values = [{"name": re.sub(r"(?:^|[_,])(.)", lambda m: m[1].upper(), word), "value": word} for word in words]
        self.types[token] = {"type": "string", "enum": values}
        return {"$ref": f"#/types/{token}"}

    def _describe_object(self, cls: type) -> Json:
        if is_dataclass(cls):
            properties, required = self._describe_parameters(cls)
        else:
            assert is_typeddict(cls), f"The schema has no form for {cls}."
            properties, required = {}, []
            for name, annotation, description in _list_attributes(cls):
                self.names.add(name)
                is_plain = cls in (Options, Timeouts) and name != "import_id"
                value, _, is_optional = _unwrap(annotation)
                described = self._describe_type(f"{to_snake_case(cls.__name__)}_{name}".lstrip("_"), value, is_plain)
                properties[to_camel_case(name)] = described | {"description": description}
                if name in getattr(cls, "__required_keys__", ()) and not is_optional:
                    required.append(to_camel_case(name))
        token = _token(cls)
        self.types[token] = {
            "type": "object",
            "description": _summary(cls),
            "properties": properties,
            "required": required,
        }
        return {"$ref": f"#/types/{token}"}


def _unwrap(annotation: Any) -> tuple[Any, bool, bool]:
    """Return the type of a value, whether it may be an Output, and whether it may be None."""
    origin, members = get_origin(annotation), get_args(annotation)
    if origin is Required:
        return _unwrap(members[0])
    if origin is Annotated:
        checks = [each.func for each in members[1:] if isinstance(each, BeforeValidator)]
        words = next((check.words for check in checks if isinstance(check, Choices)), None)
        return (Literal[words], False, False) if words else _unwrap(members[0])
    if origin not in (Union, UnionType):
        return annotation, False, isinstance(annotation, str)
    # The first member is the value's own type, or its choices. An Input adds an awaitable and an Output.
    return _unwrap(members[0])[0], any(get_origin(each) is Awaitable for each in members), NoneType in members


def _list_attributes(cls: type) -> Iterator[tuple[str, Any, str]]:
    """Yield the name, the annotation and the docstring of each attribute that this project's classes declare."""
    for base in reversed(cls.__mro__):
        if base.__module__.startswith("pulumi_amlcompute"):
            statements = ast.parse(inspect.getsource(base)).body[0].body  # type: ignore[attr-defined]
            docstrings = {
                ast.unparse(first.target): " ".join(ast.literal_eval(second.value).split())
                for first, second in pairwise(statements)
                if isinstance(first, ast.AnnAssign) and isinstance(second, ast.Expr)
            }
            for name, annotation in inspect.get_annotations(base).items():
                yield name, annotation, docstrings.get(name, "")


def _is_resource(value: Any) -> bool:
    return get_origin(value) is None and inspect.isclass(value) and issubclass(value, pulumi.Resource)


def _summary(cls: type) -> str:
    paragraphs = inspect.cleandoc(cls.__doc__ or "").partition("\n\nArgs:")[0].split("\n\n")
    return "\n\n".join(" ".join(each.split()) for each in paragraphs)


def _token(cls: type) -> str:
    module = "components" if cls.__module__.startswith(PYTHON_PACKAGES["components"]) else "index"
    return f"{PACKAGE}:{module}:{cls.__name__}"
