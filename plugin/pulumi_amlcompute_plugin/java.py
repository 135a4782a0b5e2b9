"""Keeps a Java program from using the default login by accident.

Pulumi's Java SDK does not send a component's option `provider` to the engine (pulumi/pulumi-java#1207), and neither the
engine nor this plugin can tell that it was given. With the default provider disabled, such a resource is an error.
"""

from pathlib import Path
from typing import Any

import yaml

from pulumi_amlcompute import AmlComputeError
from pulumi_amlcompute.user_files import read_file

from .schema import PACKAGE

_PROJECT_FILES = ("Pulumi.json", "Pulumi.yaml", "Pulumi.yml")
_DISABLED_KEY = "pulumi:disable-default-providers"


def check_explicit_provider(folder: Path) -> None:
    """Raise AmlComputeError if the folder is in a Java project that still allows this package's default provider."""
    candidates = (each / name for each in (folder, *folder.parents) for name in _PROJECT_FILES)
    project_file = next(filter(Path.is_file, candidates), None)
    text = read_file(project_file) if project_file else ""
    # A YAML program is in this file too, and can be large.
    if "java" not in text:
        return
    # Pulumi accepts a tab between values, and PyYAML does not.
    project = yaml.load(text.expandtabs(1), yaml.BaseLoader)
    disabled = _read_short_or_long_form((project.get("config") or {}).get(_DISABLED_KEY, ()), "value")
    if _read_short_or_long_form(project["runtime"], "name") == "java" and not {PACKAGE, "*"}.intersection(disabled):
        raise AmlComputeError(
            "Pulumi's Java SDK ignores `.provider(...)` on this package's resources, which would then use the default "
            "login.",
            f"Under `config` in Pulumi.yaml, add `{_DISABLED_KEY}: [{PACKAGE}]`. Then give every resource its "
            "provider with `.providers(...)`.",
            code="default-provider-enabled",
        )


def _read_short_or_long_form(entry: Any, key: str) -> Any:
    """Return a project's setting, which is either the value itself or a mapping that has it under this key."""
    return entry.get(key, ()) if isinstance(entry, dict) else entry
