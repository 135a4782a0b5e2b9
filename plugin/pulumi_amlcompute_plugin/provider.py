"""Reads the arguments of the provider that this process serves."""

import re
from dataclasses import dataclass

from pulumi_amlcompute.model.values import Json

from .protocol import UNKNOWN_TEXT, keep_secrecy, value_of
from .schema import load_schema

_ENGINE_KEYS = ("version", "pluginDownloadURL", "__internal")
_NOT_KNOWN_YET = "[unknown]"
_SWITCHES = {"true": True, "false": False}


@dataclass
class ProviderSettings:
    urn: str
    inputs: Json
    engine_reached_refusal: bool = False
    """Whether the engine has tried to create the resource of `REFUSAL_TYPE`."""

    @property
    def is_default(self) -> bool:
        """Whether the engine made this provider. Its resources then use the stack's config, as in Python."""
        return is_default_provider(self.urn)

    @property
    def login(self) -> Json:
        """The arguments for `Provider`, in the protocol's form. The SDKs send a provider's switches as text."""
        properties = load_schema()["provider"]["inputProperties"]
        login = {name: given for name, given in self.inputs.items() if name not in _ENGINE_KEYS}
        for name, given in login.items():
            value = value_of(given)
            if value == _NOT_KNOWN_YET:
                login[name] = keep_secrecy(given, UNKNOWN_TEXT)
            elif properties.get(name, {}).get("type") == "boolean" and isinstance(value, str):
                login[name] = keep_secrecy(given, _SWITCHES.get(value, value))
        return login


def is_default_provider(urn: str) -> bool:
    """Return whether the URN has a name that the engine gives to a default provider, such as `default_3_29_0`."""
    return re.search(r"::default(_\d+_\d+_\d+.*)?$", urn) is not None


def hide_unknowns(inputs: Json) -> Json:
    """Return a provider's inputs with text in place of each unknown value.

    The engine never calls a provider that has an unknown input, so the preview would show its computes as deleted.
    """
    return {
        name: keep_secrecy(given, _NOT_KNOWN_YET) if value_of(given) == UNKNOWN_TEXT else given
        for name, given in inputs.items()
    }
