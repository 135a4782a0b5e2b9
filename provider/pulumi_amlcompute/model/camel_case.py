"""Spells the names of arguments as Pulumi's other languages do."""

import re
from collections.abc import Collection

# Quoted text is the user's own, unless it is a suggestion or an item of a list.
_USERS_TEXT = r"(?<!Did you mean )(?<!', )(?<![\w[])'[^'\n]*'"
_NAME = r"(?<![\w/-])(?P<name>[a-z][a-z0-9_]*)(?![\w/-])(?P<assignment>=(?:True\b|False\b)?)?"
_WORD = re.compile(f"{_USERS_TEXT}|{_NAME}")


def to_camel_case(name: str) -> str:
    return re.sub(r"_(.?)", lambda match: match[1].upper(), name)


def to_snake_case(name: str) -> str:
    return re.sub(r"[A-Z]", lambda match: f"_{match[0].lower()}", name)


def respell(text: str, names: Collection[str]) -> str:
    """Return the text with these names in camel case, and `name=True` as `name: true`. Quoted values stay as given."""

    def replace(match: re.Match[str]) -> str:
        if match["name"] not in names:
            return match[0]
        name = "importId" if match["name"] == "import_" else to_camel_case(match["name"])
        return name + (match["assignment"] or "").replace("=", ": ").lower()

    return _WORD.sub(replace, text) if names else text
