"""Decides which properties are secret, and removes their values from messages."""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from typing import Any

from .. import ids
from ..diagnostics import Diagnostic
from ..schema.kinds import SPECS
from ..schema.validators import is_private_key
from ..values import UNKNOWN, leaves

_ARGUMENTS = [each for spec in SPECS.values() for each in spec.arguments().items()]
_ALWAYS_SECRET = frozenset(name for name, arg in _ARGUMENTS if arg.secret)
SECRET_FROM_AZURE = frozenset(name for name, arg in _ARGUMENTS if arg.secret_from_azure)
_LONGEST_SHORT_SECRET = 7


def is_secret(name: str, marked: Collection[str]) -> bool:
    """Whether a property is secret. `marked` has the names of those that the program made secret.

    An argument such as a password is secret without that, because its value can also come from Azure.
    """
    return name in marked or name in _ALWAYS_SECRET


def secret_values(*resources: Mapping[str, Any]) -> list[Any]:
    """Return the values of the secret properties among these inputs or outputs, and any misplaced private key.

    A grant is not an argument, so it says itself whether its scope is secret.
    """
    grants = [grant for each in resources for grant in each.get("__grants", {}).values()]
    secret_scopes = [grant["scope"] for grant in grants if grant.get("is_secret")]
    return secret_scopes + [
        value
        for each in resources
        for name, value in each.items()
        if is_secret(name, each.get("__secrets", ())) or is_private_key(value)
    ]


def without_secrets(outputs: Mapping[str, Any]) -> dict[str, Any]:
    """Return a resource's outputs without their secret values. What Pulumi never encrypts stays.

    That is a mapping's keys, and the names that are part of the resource's id.
    """
    secrets = {*outputs.get("__secrets", ()), *_ALWAYS_SECRET, *SECRET_FROM_AZURE}
    # Without the time of its creation, a compute could not be told from a later one with its name.
    secrets -= {"workspace_id", "compute_name", "created_on"}
    overrides = outputs.get("__overruled", {})
    public = {name: value for name, value in outputs.items() if name not in secrets}
    public["__overruled"] = {name: value for name, value in overrides.items() if name not in secrets}
    if "tags" in secrets and "tags" in outputs:
        public["tags"] = dict.fromkeys(outputs["tags"], "")
    return public


def redact_secrets(text: str, secrets: Iterable[Any]) -> str:
    """Replace every secret value in the text, whether it is written plainly or with `repr`."""
    values = [leaf for leaf in leaves(list(secrets)) if leaf not in (None, "", UNKNOWN) and not isinstance(leaf, bool)]
    for secret_id in filter(None, [ids.try_parse(value) for value in values]):
        values += [secret_id.subscription, secret_id.group, *secret_id.names]
    spellings = {spelling for value in values for spelling in (str(value), repr(str(value))[1:-1])}
    if not spellings:
        return text
    longest_first = sorted(spellings, key=len, reverse=True)
    return re.sub("|".join(map(_pattern_for, longest_first)), "[secret]", text, flags=re.IGNORECASE)


def _pattern_for(secret: str) -> str:
    """A short secret, such as 4, is replaced only where it is a whole word."""
    escaped = re.escape(secret)
    return escaped if len(secret) > _LONGEST_SHORT_SECRET else rf"(?<!\w){escaped}(?!\w)"


def redact_diagnostic(diagnostic: Diagnostic, secrets: Collection[Any]) -> Diagnostic:
    """Redact the parts of `text`. The codes must survive, even if a secret is a word such as `workspace`."""

    def redact(part: object) -> Any:
        return redact_diagnostic(part, secrets) if isinstance(part, Diagnostic) else redact_secrets(str(part), secrets)

    return replace(
        diagnostic,
        cause=redact(diagnostic.cause),
        remedy=redact(diagnostic.remedy),
        command=redact(diagnostic.command),
        subjects=tuple(map(redact, diagnostic.subjects)),
        details=tuple(map(redact, diagnostic.details)),
    )
