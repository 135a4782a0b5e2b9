"""Recognises the placeholders that a pipeline or a person fills in before a file is used.

How much counts as one depends on the place. No size or name contains `$HOME`, but a shell script does.
"""

import json
import re
from typing import Any

from ..model.values import leaves
from .drafts import ConfigRef, Text, has_secret, join_text

KEY_PREFIX = "placeholder-"
"""Begins the config key for a placeholder in free text."""

_NAME = r"[A-Za-z_][\w.:-]{0,199}"
_REPLACE_TOKENS = r"#\{[^{}\n]+\}#"
_OCTOPUS = r"#\{ ?[^\W\d](?:[\w .|\[\]-]|:(?! )){0,199}\}"
_ANY_OCTOPUS = r"#\{[^{}\n]+\}"  # Also its conditions, such as `#{if Stage == "prod"}` and `#{/if}`.
_GITHUB_ACTIONS = r"\$\{\{[^{}\n]+\}\}"
_AZURE_PIPELINES = rf"\$\({_NAME}\)"
_ENVSUBST = r"\$\{[^{}\n]+\}"
_JINJA = r"\{\{[^{}\n]+\}\}"
_BATCH = r"%[A-Za-z_]\w+%|%[A-Za-z]%"
_UNDERSCORES = r"__[A-Za-z][\w.-]{0,79}?__(?![A-Za-z0-9])"
_ANGLE_BRACKETS = r"<[\w .-]+>"
_VARIABLE = r"\$[A-Za-z_]\w*"

# These mean nothing in prose or in a shell script.
_CERTAIN = re.compile(f"({_REPLACE_TOKENS}|{_GITHUB_ACTIONS})")
_LIKELY = re.compile("|".join([_CERTAIN.pattern, _OCTOPUS, _AZURE_PIPELINES, _ENVSUBST, _JINJA]))
_POSSIBLE = re.compile("|".join([_LIKELY.pattern, _BATCH, _UNDERSCORES, _ANGLE_BRACKETS, _VARIABLE]))
# A setting may also have a command such as `$(cat key.pub)`, or the `{subscription-id}` of Azure's documentation.
_IN_SETTING = re.compile(rf"{_POSSIBLE.pattern}|{_ANY_OCTOPUS}|\$\([^()\n]+\)|\{{{_NAME}\}}")

# A sentence that begins with `#{name}#` is a comment. So is `#{name}`, unless a key or an item has no other value.
_SENTENCE = rf"^[ \t]*{_REPLACE_TOKENS} +\w"
_KEY_OR_DASH = r"""^(?P<indent>(?: *-(?= ))? *)(?:[\w."'][^#:\n]*:|-)[ \t]+"""
_NESTED_LINE = r".*\n(?P=indent) +[^\s#]"
_OCTOPUS_VALUE = rf"{_ANY_OCTOPUS}(?!#)(?:[^#:\n]*{_ANY_OCTOPUS}){{0,20}}"
_ONLY_VALUE = rf"{_KEY_OR_DASH}(?=#\{{)(?!{_NESTED_LINE})(?P<value>{_OCTOPUS_VALUE})"
_IN_YAML = re.compile(
    "|".join([f"(?P<comment>{_SENTENCE})", _ONLY_VALUE, _CERTAIN.pattern, _ENVSUBST, _JINJA, _BATCH]),
    re.MULTILINE,
)
_YAML_SYNTAX = "#{}[],:%"
# Unicode sets these code points aside for a program's internal use.
_STAND_INS = "".join(chr(0xFDD0 + index) for index in range(len(_YAML_SYNTAX)))
_MASK = str.maketrans(_YAML_SYNTAX, _STAND_INS)
_UNMASK = str.maketrans(_STAND_INS, _YAML_SYNTAX)

_BARE_IN_JSON = re.compile(rf"[:,\[]\s*(?!\s)(?:{_POSSIBLE.pattern})\s*[,\]}}]")
_JSON_STRING_OR_COMMENT = r'"[^"\\\n]*(?:\\.[^"\\\n]*)*"?|//.*|/\*(?s:.*?)(?:\*/|\Z)'
_IN_JSON = re.compile(rf"{_JSON_STRING_OR_COMMENT}|(?P<bare>{_POSSIBLE.pattern})")


def is_placeholder(value: object) -> bool:
    """Whether the value of a setting, such as a size or an id, contains something that is yet to be filled in."""
    return isinstance(value, str) and bool(_IN_SETTING.search(value))


def is_unfilled_value(value: Any) -> bool:
    """Whether a value that may be a setting, prose or a script is yet to be filled in.

    Text with spaces may have a `${NAME}` of its own, so it is judged as prose.
    """
    if not isinstance(value, str):
        return False
    is_one_word = len(value.split()) == 1
    return (is_one_word and is_placeholder(value)) or fill_prose_from_config(value) != value


def may_have_placeholder(text: object) -> bool:
    """Whether prose contains something that a pipeline would fill in, though it may be meant as it stands."""
    return isinstance(text, str) and bool(_LIKELY.search(text))


def stands_for_secret(value: Any) -> bool:
    """Whether a part of the value is a secret in config, or a placeholder such as `${{ secrets.KEY }}`."""
    texts = (leaf for leaf in leaves(value) if isinstance(leaf, str) and "secrets" in leaf)
    placeholders = (match[0] for text in texts for match in _IN_SETTING.finditer(text))
    return has_secret(value) or any(_config_for(placeholder).secret for placeholder in placeholders)


def config_in_place_of(value: Any, kind: type = str) -> ConfigRef:
    """Return a reference without a key for a value that is not known. It is secret if a part of the value is."""
    return ConfigRef(kind=kind, secret=stands_for_secret(value))


def fill_prose_from_config(text: Any) -> Any:
    """Return a description or a tag with config for the placeholder that is all of it, or for each certain one."""
    if isinstance(text, str) and _POSSIBLE.fullmatch(text.strip()):
        return _config_for(text)
    return fill_script_from_config(text)


def fill_script_from_config(text: Any) -> Any:
    """Return shell text with config for each placeholder that cannot be the shell's own syntax."""
    if not isinstance(text, str):
        return text
    parts: list[Text] = list(_CERTAIN.split(text))
    parts[1::2] = [_config_for(str(placeholder)) for placeholder in parts[1::2]]
    return join_text(parts)


def fill_name_from_config(name: str) -> Text:
    """Return a name such as `gpu-$(env)` with config for its placeholders, or for all of it if no word remains."""
    parts: list[Text] = []
    position = 0
    for placeholder in _IN_SETTING.finditer(name):
        parts += [name[position : placeholder.start()], _config_for(placeholder[0])]
        position = placeholder.end()
    fixed_text = _IN_SETTING.sub("", name)
    if not re.fullmatch(r"[\d-]*[A-Za-z][A-Za-z\d-]*", fixed_text):
        return config_in_place_of(name)
    return join_text([*parts, name[position:]])


def _config_for(placeholder: str) -> ConfigRef:
    """Return a reference whose key has the placeholder's words. A letter outside ASCII is given by its code."""
    words = re.findall(r"[^\W_]+", placeholder)
    name = re.sub(r"[^ -~]", lambda letter: f"_{ord(letter[0]):x}_", "-".join(words))
    return ConfigRef(KEY_PREFIX + name, secret="secrets" in words)


def mask_in_yaml(text: str) -> str:
    """Hide the characters of placeholders that YAML would take for a comment, a mapping or a directive.

    Every line and column stays where it is. Pass each parsed scalar to `unmask`.
    """

    def mask(match: re.Match[str]) -> str:
        if match["comment"]:
            return match[0]
        placeholder = match["value"] or match[0]
        return match[0].removesuffix(placeholder) + placeholder.translate(_MASK)

    # The pattern is slow on a large file, and most files have no placeholder.
    may_have_any = any(opening in text for opening in ("#{", "${", "{{", "%"))
    return _IN_YAML.sub(mask, text) if may_have_any else text


def unmask(scalar: str) -> str:
    return scalar if scalar.isascii() else scalar.translate(_UNMASK)


def quote_in_json(text: str) -> str:
    """Put quotes around each placeholder that stands for a number or a Boolean, so that the text is valid JSON."""
    if not _BARE_IN_JSON.search(text):
        return text
    return _IN_JSON.sub(lambda match: json.dumps(match[0]) if match["bare"] else match[0], text)
