"""Looks up the private parts of the SDK, and says what is wrong when one has changed."""

import pkgutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.metadata import version
from typing import Any

from ...model.diagnostics import Diagnostic

TESTED_VERSIONS = {"pulumi": "3.272", "pulumi-azure-native": "3.29"}
DYNAMIC_PACKAGE = "pulumi-python"
"""The package of every Python dynamic resource. An explicit provider of this package starts a host of its own."""
OUR_TYPES = f"{DYNAMIC_PACKAGE}:dynamic/amlcompute:"
START_PROVIDER_FUNCTION = f"{DYNAMIC_PACKAGE}:index:register"
"""The dynamic host has no functions, but any call to one makes the engine register the default provider."""
SIGNS_OF_CHANGE = (AttributeError, ImportError, LookupError, TypeError)

# Each purpose can follow "relies on this to".
KEEP_SECRETS = "keep secrets encrypted in state"
REACH_ENGINE = "show warnings, and to stop when the command is killed"


def find_part(name: str) -> Any:
    """Look a part up when it is needed, so that a missing one cannot break the import of this module."""
    return pkgutil.resolve_name(name)


def find_optional_part(name: str) -> Any:
    try:
        return find_part(name)
    except SIGNS_OF_CHANGE:
        return None


@contextmanager
def required(part: str, purpose: str, error: Callable[[str], Exception]) -> Iterator[None]:
    """Turn the signs of a changed SDK into an error that names the tested version."""
    try:
        yield
    except SIGNS_OF_CHANGE:
        cause = f"{_describe_change(part, 'pulumi')} pulumi-amlcompute relies on this to {purpose}."
        raise error(str(Diagnostic("error", "sdk-unsupported", cause, _advise_tested_version("pulumi")))) from None


def describe_optional(part: str, consequence: str, package: str = "pulumi") -> Diagnostic:
    cause = f"{_describe_change(part, package)} {consequence}"
    return Diagnostic("warning", "sdk-changed", cause, _advise_tested_version(package))


def _describe_change(part: str, package: str) -> str:
    return f"The Python package {package} {version(package)} does not work as expected ({part.replace(':', '.')})."


def _advise_tested_version(package: str) -> str:
    return f"Upgrade pulumi-amlcompute, or install the tested version: {package}=={TESTED_VERSIONS[package]}.*"
