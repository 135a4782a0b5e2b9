"""Keeps whatever may be a credential out of a program. The arguments that are always secret are handled earlier."""

import re
from dataclasses import replace
from typing import Any

from ..model.camel_case import to_camel_case
from ..model.values import Values
from .drafts import ConfigRef, Text, parts_of, to_config_key

SCRIPT_TEXTS = {"inline": "Script", "arguments": "Arguments"}
"""The texts of a setup script, and how the config key of each ends."""
_OTHER_TEXTS = ("description", "admin_user_ssh_key", "databricks_workspace_url")
_SECRET_NAME = (
    r"password|passwd|passphrase|pwd|secret|token|credentials?|connection.?string"
    r"|(api|access|account|private).?key|[a-z\d][_.-]key"
)
_SECRET_TAG = re.compile(rf"({_SECRET_NAME})(?![a-z])", re.IGNORECASE)
_WORD_BREAK = re.compile(r"\s+|(?<=[a-z\d])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")
_TOKEN_COUNT = re.compile(r"token[\w-]{0,40}[\"']? ?[=:] ?\d{1,7}(?![^\s,;])", re.IGNORECASE)
_CREDENTIAL = re.compile(
    "|".join(
        [
            # This also finds a connection string, and a shared access signature.
            rf"(?i:{_SECRET_NAME}|\bsig)([_-]\w{{1,40}})?[\"']? {{0,9}}[=:] {{0,9}}\S",
            rf"--[\w-]{{0,40}}(?i:{_SECRET_NAME}) \S",
            r"(?i:authorization[\"']? ?[=:] ?[\"']?(bearer|basic|token) \S|\bbearer [\w.~+/-]{16})",
            r"://[^/\s@]{1,200}@(?![\w-]+\.(dfs|blob)\.)",  # A login in a URL, but not a storage container.
            r"\b(gh[pousr]_|github_pat_|glpat-|hf_|sk-|xox[abp]-|eyJ)[\w-]{20}|\bdapi[0-9a-f]{32}|\bAKIA[A-Z\d]{16}",
            r"PRIVATE KEY-----",
        ]
    )
)


def hide_credentials(resource_name: str, values: Values) -> tuple[Values, dict[str, str]]:
    """Return the arguments with secret config in place of each possible credential, and the text for each key.

    A script and its arguments are always hidden, because a token in them can have any form. Other text is hidden if it
    looks like a credential. A key has no text if a part of its value is not known.
    """
    secrets: dict[str, str] = {}

    def hide(label: str, text: Any) -> ConfigRef:
        if isinstance(text, ConfigRef) and text.key:
            return replace(text, secret=True)
        key = f"{resource_name}-{to_config_key(label)}"
        if isinstance(text, str):
            secrets[key] = text
        return ConfigRef(key, secret=True)

    def hide_in_script(event: str, key: str, value: Any) -> Any:
        if key in SCRIPT_TEXTS or _has_credential(value):
            return hide(event + SCRIPT_TEXTS.get(key, "Path"), value)
        return value

    def hide_in_tag(name: str, value: Text) -> Text:
        is_hidden = isinstance(value, ConfigRef) and value.secret
        is_secret = _is_named_as_secret(name, value) or _has_credential(value)
        return hide(f"tag-{name}", value) if is_secret and not is_hidden else value

    def hide_in_argument(name: str, value: Any) -> Any:
        if name == "setup_scripts" and isinstance(value, ConfigRef):
            return replace(value, secret=True)
        if name == "setup_scripts" and value:
            return {
                event: {key: hide_in_script(event, key, item) for key, item in script.items()}
                for event, script in value.items()
            }
        if name == "tags" and isinstance(value, dict):
            return {tag: hide_in_tag(tag, text) for tag, text in value.items()}
        return hide(to_camel_case(name), value) if name in _OTHER_TEXTS and _has_credential(value) else value

    return {name: hide_in_argument(name, value) for name, value in values.items()}, secrets


def _is_named_as_secret(tag: str, value: Text) -> bool:
    """Whether a word of the tag's name calls it a secret. A small number of tokens is a count."""
    words = _WORD_BREAK.sub("_", tag)
    if isinstance(value, str):
        words = _TOKEN_COUNT.sub("", f"{words}={value}").removesuffix(f"={value}")
    return bool(value and _SECRET_TAG.search(words))


def _has_credential(value: Any) -> bool:
    texts = (part for part in parts_of(value) if isinstance(part, str))
    return any(_CREDENTIAL.search(_TOKEN_COUNT.sub("", text)) for text in texts)
