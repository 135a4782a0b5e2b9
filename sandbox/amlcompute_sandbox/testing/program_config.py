"""Works out the config that the Pulumi engine would give to a program, from the project's and the stack's files."""

import base64
import hashlib
import json
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

import yaml
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from yaml.constructor import SafeConstructor

from ..errors import SandboxError
from ..isolation import PASSPHRASE, STACK
from .config_files import find_entry, find_stack_file, parse, read_project_name, read_stack_config, with_config

_PLACEHOLDER = "Secret-placeholder-1"
_KEY_ITERATIONS = 1_000_000
_YAML_TAG = "tag:yaml.org,2002:"


@dataclass
class ProgramConfig:
    values: dict[str, str] = field(default_factory=dict)
    """By key, with its namespace. An object or a list is JSON."""
    secret_keys: list[str] = field(default_factory=list)


def config_of_function(project: str, values: Mapping[str, Any]) -> ProgramConfig:
    """Return the config of a program that has no files."""
    return _read_stack(with_config("", project, values), project, None)


def config_of_project(
    project_file: Path, stack: str, overrides: Mapping[str, Any], passphrase: str | None
) -> ProgramConfig:
    """Return a stack's config. Pulumi.yaml supplies each key that the stack lacks; objects are not merged."""
    _check_stack_exists(project_file, stack)
    project = read_project_name(project_file)
    stack_file = with_config(read_stack_config(project_file, stack), project, overrides)
    config = _read_stack(stack_file, project, passphrase)
    for key, node in _entries(parse(project_file), project).items():
        if key in config.values:
            continue
        value = (
            (find_entry(node, "value") or find_entry(node, "default")) if isinstance(node, yaml.MappingNode) else node
        )
        if value is None:
            raise SandboxError(f"the stack {stack!r} has no value for {key}, which {project_file} declares. Set one.")
        config.values[key] = _to_text(_construct(value))
    return config


def _check_stack_exists(project_file: Path, stack: str) -> None:
    """A misspelt stack must not run with the project's defaults."""
    file = find_stack_file(project_file, stack)
    others = sorted(other.stem.removeprefix("Pulumi.") for other in file.parent.glob(f"Pulumi.*{file.suffix}"))
    if stack != STACK and others and not file.is_file():
        raise SandboxError(f"{file} does not exist. Name one of the stacks {', '.join(others)}, or create the file.")


def _read_stack(text: str, project: str, passphrase: str | None) -> ProgramConfig:
    root: Any = yaml.compose(text)
    config = ProgramConfig()
    salt = find_entry(root, "encryptionsalt")
    for key, node in _entries(root, project).items():

        def reveal(ciphertext: str, key: str = key) -> str:
            config.secret_keys.append(key)
            try:
                return _decrypt(ciphertext, str(salt.value) if salt else "", passphrase or PASSPHRASE)
            except (InvalidTag, ValueError):
                if passphrase is None:
                    return _PLACEHOLDER
                raise SandboxError(
                    f"the passphrase does not decrypt {key}. Correct it, or omit it to get a placeholder."
                ) from None

        is_spelt_out = isinstance(node, yaml.ScalarNode) and node.tag != f"{_YAML_TAG}null"
        config.values[key] = node.value if is_spelt_out else _to_text(_reveal_secrets(_construct(node), reveal))
    return config


def _entries(root: yaml.MappingNode, project: str) -> dict[str, yaml.Node]:
    config = find_entry(root, "config")
    entries = config.value if isinstance(config, yaml.MappingNode) else []
    return {key.value if ":" in key.value else f"{project}:{key.value}": node for key, node in entries}


class _Constructor(SafeConstructor):
    """Keeps as text what only YAML 1.1 converts, as Pulumi does: `on`, `no`, `18:30` and dates."""

    def construct_object(self, node: Any, deep: bool = False) -> Any:
        is_scalar = isinstance(node, yaml.ScalarNode)
        is_boolean = node.tag == f"{_YAML_TAG}bool" and node.value.lower() in ("true", "false")
        is_number = re.fullmatch(f"{_YAML_TAG}(int|float)", node.tag) and ":" not in node.value
        if is_scalar and not (is_boolean or is_number or node.tag == f"{_YAML_TAG}null"):
            return node.value
        return super().construct_object(node, deep)


def _construct(node: yaml.Node) -> Any:
    try:
        return _Constructor().construct_object(node, deep=True)
    except (yaml.YAMLError, ValueError):
        raise SandboxError("a config value is not plain data. Check the files with `pulumi config`.") from None


def _to_text(value: Any) -> str:
    if value is None:
        return ""
    return value if isinstance(value, str) else json.dumps(value)


def _reveal_secrets(value: Any, reveal: Callable[[str], str]) -> Any:
    if isinstance(value, list):
        return [_reveal_secrets(item, reveal) for item in value]
    if not isinstance(value, dict):
        return value
    if list(value) == ["secure"] and isinstance(value["secure"], str):
        return reveal(value["secure"])
    return {key: _reveal_secrets(item, reveal) for key, item in value.items()}


def _decrypt(ciphertext: str, encryption_salt: str, passphrase: str) -> str:
    """Decrypt `v1:NONCE:DATA`, as Pulumi's passphrase provider does. Raise ValueError for any other form."""
    _, salt, _ = encryption_salt.split(":", 2)
    _, nonce, data = ciphertext.split(":")
    cipher = AESGCM(_derive_key(passphrase, salt))
    return cipher.decrypt(base64.b64decode(nonce), base64.b64decode(data), None).decode()


@cache
def _derive_key(passphrase: str, salt: str) -> bytes:
    return hashlib.pbkdf2_hmac("sha256", passphrase.encode(), base64.b64decode(salt), _KEY_ITERATIONS)
