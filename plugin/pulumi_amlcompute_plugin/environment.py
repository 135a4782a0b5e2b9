"""Checks the Python on which Pulumi will start the dynamic provider. Pulumi chooses it apart from the plugin's own."""

import os
import shutil
import subprocess
import sys
from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path

from pulumi_amlcompute import AmlComputeError

_DISTRIBUTION = "pulumi-amlcompute"
_PRINT_VERSION = f"import importlib.metadata; print(importlib.metadata.version({_DISTRIBUTION!r}))"


def check_environment(variables: Mapping[str, str] = os.environ) -> None:
    """Raise AmlComputeError unless the dynamic provider's Python has the plugin's version of this package.

    `variables` are the plugin's, in which Pulumi passes the program's runtime options. Pulumi passes none when it
    only wants the schema, so call this when the program declares its first resource.
    """
    if virtualenv := variables.get("PULUMI_RUNTIME_VIRTUALENV"):
        command = str(Path(virtualenv, "Scripts" if os.name == "nt" else "bin", "python").absolute())
        origin = "`virtualenv` in Pulumi.yaml"
    elif variables.get("PULUMI_RUNTIME_TOOLCHAIN") in ("poetry", "uv"):
        # Those tools choose the environment, by rules that differ between versions of Pulumi.
        return
    elif command := variables.get("PULUMI_PYTHON_CMD", ""):
        origin = "PULUMI_PYTHON_CMD"
    else:
        command = "python" if os.name == "nt" else "python3"
        origin = "PATH, because Pulumi.yaml sets no `virtualenv`"
    python = shutil.which(command, path=variables.get("PATH"))
    if problem := _find_problem(python, variables):
        raise AmlComputeError(
            f"The Python for the provider, {python or command}, {problem}. Pulumi takes that Python from {origin}.",
            f"In Pulumi.yaml, set `virtualenv` under the `options` of `runtime` to the plugin's environment, "
            f"{sys.prefix}. A relative path starts at the project's folder.",
            code="python-environment",
        )


def _find_problem(python: str | None, variables: Mapping[str, str]) -> str | None:
    if python is None:
        return "does not exist"
    # A virtual environment's Pythons are links to the system's, so only the folder tells whose they are.
    if sys.prefix != sys.base_prefix and Path(python).parent.samefile(Path(sys.executable).parent):
        return None
    result = subprocess.run([python, "-c", _PRINT_VERSION], env=variables, capture_output=True, text=True, check=False)
    if result.returncode:
        return f"does not have {_DISTRIBUTION}"
    found = result.stdout.strip()
    expected = version(_DISTRIBUTION)
    return None if found == expected else f"has {_DISTRIBUTION} {found}, while the plugin has {expected}"
