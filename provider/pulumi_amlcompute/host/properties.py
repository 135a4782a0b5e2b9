"""Pulumi's property values to plain ones and back, and keeping secrets secret."""

import re
from collections.abc import Collection, Iterable, Mapping
from typing import Any

from pulumi import output
from pulumi.runtime import rpc

from ..model import ids
from ..model.values import UNKNOWN, Json, leaves, map_leaves
from .keys import STABLE_OUTPUTS


def from_pulumi(properties: Mapping[str, Any]) -> Json:
    def plain(value: Any) -> Any:
        if isinstance(value, output.Unknown):
            return UNKNOWN
        # Pulumi has one number type.
        return int(value) if isinstance(value, float) and value.is_integer() else value

    return {key: map_leaves(plain, value) for key, value in properties.items() if key != "__provider"}


def to_pulumi(properties: Json, secrets: Collection[str]) -> Json:
    """The engine keeps a secret only under the key that it came in by, so mark every key that holds one."""
    sent: Json = map_leaves(lambda value: output.UNKNOWN if value is UNKNOWN else value, properties)
    for key, value in sent.items():
        holds_secret = key in ("__overruled", STABLE_OUTPUTS) and any(name in secrets for name in value)
        if (key in secrets and value is not output.UNKNOWN) or holds_secret:
            sent[key] = rpc.wrap_rpc_secret(value)
    return sent


def redact_secrets(text: str, secrets: Iterable[Any]) -> str:
    """Replace every secret value in a message, as it is and as `repr` spells it."""
    values = [leaf for leaf in leaves(list(secrets)) if leaf not in (None, "", UNKNOWN) and not isinstance(leaf, bool)]
    values += [
        part
        for found in map(ids.try_parse, values)
        if found
        for part in (found.subscription, found.group, *found.names)
    ]
    spellings = {spelling for value in values for spelling in (str(value), repr(str(value))[1:-1])}
    if not spellings:
        return text
    # A short secret such as 4 is replaced only where it stands alone.
    patterns = (
        re.escape(s) if len(s) > 7 else rf"(?<!\w){re.escape(s)}(?!\w)" for s in sorted(spellings, key=len)[::-1]
    )
    return re.sub("|".join(patterns), "[secret]", text, flags=re.IGNORECASE)
