"""Converts between Pulumi's property values and plain ones, and keeps secrets out of state and messages."""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from typing import Any

from pulumi import output
from pulumi.runtime import rpc

from ..model import ids
from ..model.diagnostics import Diagnostic
from ..model.values import UNKNOWN, Json, leaves, map_leaves
from .keys import STABLE_OUTPUTS

_LONGEST_SHORT_SECRET = 7


def from_pulumi(properties: Mapping[str, Any]) -> Json:
    def to_plain(value: Any) -> Any:
        if isinstance(value, output.Unknown):
            return UNKNOWN
        # Pulumi sends every number as a float.
        return int(value) if isinstance(value, float) and value.is_integer() else value

    return {key: map_leaves(to_plain, value) for key, value in properties.items() if key != "__provider"}


def to_pulumi(properties: Json, secrets: Collection[str]) -> Json:
    """Mark every key that holds a secret. By itself the engine protects a secret only under the key it came in by."""
    converted: Json = map_leaves(lambda value: output.UNKNOWN if value is UNKNOWN else value, properties)
    for key, value in converted.items():
        is_secret = key in secrets and value is not output.UNKNOWN
        contains_secret = key in ("__overruled", STABLE_OUTPUTS) and any(name in secrets for name in value)
        if is_secret or contains_secret:
            converted[key] = rpc.wrap_rpc_secret(value)
    return converted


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
    """Redact everything but the codes, which must survive even if a secret is a word such as `workspace`."""

    def redact(part: object) -> Any:
        return redact_diagnostic(part, secrets) if isinstance(part, Diagnostic) else redact_secrets(str(part), secrets)

    return replace(
        diagnostic,
        cause=redact(diagnostic.cause),
        remedy=redact(diagnostic.remedy),
        subjects=tuple(map(redact, diagnostic.subjects)),
        details=tuple(map(redact, diagnostic.details)),
    )
