"""Keeps a Java program from using the default login by accident.

Pulumi's Java SDK ignores `.provider(login)` on a component (pulumi/pulumi-java#1207), so the component gets the default
provider. Neither the engine nor this plugin can see that mistake. With the default provider disabled, it is an error.
"""

import json
import re
from collections.abc import Mapping
from pathlib import Path

from pulumi_amlcompute import AmlComputeError
from pulumi_amlcompute.model.values import get_path
from pulumi_amlcompute.project_files import find_project, read_config_file
from pulumi_amlcompute.user_files import read_file

from .schema import PACKAGE

_DISABLED_KEY = "pulumi:disable-default-providers"


def refuse_mixed_providers_in_java(folder: Path, is_default: bool) -> None:
    """Raise AmlComputeError if the folder's project is in Java and could use both the default and an explicit provider.

    The engine tells a new provider neither about the others nor about the stack's config. So the project file decides:
    only the default provider, or only explicit ones.
    """
    file = find_project(folder)
    # Search before parsing: a YAML project's file holds its whole program, which can be large.
    if file is None or not re.search(r"\bjava\b", read_file(file)):
        return
    project = read_config_file(file)
    if "java" not in (project.get("runtime"), get_path(project, "runtime.name")):
        return
    is_disabled = _disables_default_provider(project)
    if is_default and is_disabled:
        raise AmlComputeError(
            f"{file.name} disables the default provider, but Pulumi started it anyway.",
            f"If the stack's config sets `{_DISABLED_KEY}` too, add `{PACKAGE}` to that list.",
            code="default-provider-enabled",
        )
    if not is_default and not is_disabled:
        raise AmlComputeError(
            f"This Java project has an explicit provider, but {file.name} does not disable the default one. Java's SDK "
            "ignores `.provider(...)` on this package's resources, so they could use the default login by accident.",
            f"Under `config` in {file.name}, add `{_DISABLED_KEY}: [{PACKAGE}]`. Then give every resource its "
            "provider with `.providers(...)`.",
            code="default-provider-enabled",
        )


def _disables_default_provider(project: Mapping[str, object]) -> bool:
    entry = get_path(project, f"config.{_DISABLED_KEY}")
    packages = entry.get("value") if isinstance(entry, Mapping) else entry
    # Pulumi also takes the list as JSON in a string.
    text = packages if isinstance(packages, str) else json.dumps(packages, default=str)
    return f'"{PACKAGE}"' in text or '"*"' in text
