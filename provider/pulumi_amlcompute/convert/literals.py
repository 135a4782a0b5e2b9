"""Writes values as Python expressions. A user's text is always escaped, so it can never become code.

Ruff does the layout afterwards. It never splits a string, so a long one is written here as adjacent literals.
"""

import re
from dataclasses import replace
from typing import Any

from rich.cells import cell_len

from .drafts import ConfigRef, Interpolation, has_secret, parts_of

LINE_LENGTH = 88
_INDENT = 4
_GETTER_SUFFIXES: dict[type, str] = {str: "", int: "_int", bool: "_bool", object: "_object"}
_WORD_BOUNDARY = r"(?<=[ \n])|(?=/providers/|/resourceGroups/)"


def to_source(value: Any, depth: int = 0, prefix: str = "") -> str:
    """Return `prefix` and an expression for the value, which will stand inside `depth` levels of brackets."""
    if isinstance(value, ConfigRef):
        getter = "get" if value.optional else "require"
        secret = "_secret" if value.secret else ""
        return f"{prefix}config.{getter}{secret}{_GETTER_SUFFIXES[value.kind]}({value.key!r})"
    if isinstance(value, dict):
        members = [to_source(item, depth + 1, f"{key!r}: ") for key, item in value.items()]
        return _enclose(prefix + "{", members, "}", depth)
    if isinstance(value, list):
        return _enclose(prefix + "[", [to_source(item, depth + 1) for item in value], "]", depth)
    if not isinstance(value, str | Interpolation):
        return prefix + repr(value)
    parts = [part if isinstance(part, str) else replace(part, kind=str, optional=False) for part in parts_of(value)]
    if has_secret(value):  # A secret is an Output, which an f-string cannot hold.
        return _enclose(f"{prefix}pulumi.Output.concat(", [to_source(part, depth + 1) for part in parts], ")", depth)
    if _fits(prefix + _quote(parts), depth):
        return prefix + _quote(parts)
    return f"{prefix}({' '.join(_wrap(parts, LINE_LENGTH - (depth + 1) * _INDENT))})"


def _fits(source: str, depth: int) -> bool:
    return cell_len(f"{source},") <= LINE_LENGTH - depth * _INDENT


def _enclose(opening: str, items: list[str], closing: str, depth: int) -> str:
    """Join items in brackets. If they do not fit one line, a trailing comma makes Ruff give each its own."""
    start = opening + ", ".join(items)
    return start + closing if not items or _fits(start + closing, depth) else f"{start},{closing}"


def _wrap(parts: list[str | ConfigRef], width: int) -> list[str]:
    """Return literals that each fit the width, and that together are the text."""
    lines: list[list[str | ConfigRef]] = [[]]
    for word in (word for part in parts for word in _split(part, width, [_WORD_BOUNDARY, "(?=/)", ""])):
        line = lines[-1]
        if line and (str(line[-1]).endswith("\n") or cell_len(_quote([*line, word])) > width):
            lines.append([])
        lines[-1].append(word)
    return [_quote(line) for line in lines]


def _split(text: str | ConfigRef, width: int, boundaries: list[str]) -> list[str | ConfigRef]:
    """Split text at the first kind of boundary, and each piece that is still too wide at the next kind."""
    if isinstance(text, ConfigRef) or not boundaries or cell_len(_quote([text])) <= width:
        return [text]
    pieces = filter(None, re.split(boundaries[0], text))
    return [word for piece in pieces for word in _split(piece, width, boundaries[1:])]


def _quote(parts: list[str | ConfigRef]) -> str:
    """Return one string literal, or an f-string if a part comes from stack config."""
    if all(isinstance(part, str) for part in parts):
        return repr("".join(map(str, parts)))
    return 'f"' + "".join(map(_f_string_part, parts)) + '"'


def _f_string_part(part: str | ConfigRef) -> str:
    if isinstance(part, ConfigRef):
        return "{" + to_source(part) + "}"
    escaped = "".join(repr(character)[1:-1] for character in part)
    return escaped.replace('"', '\\"').replace("{", "{{").replace("}", "}}")
