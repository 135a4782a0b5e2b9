"""Reads files as people and their shells save them. An error names the file, the line and the cause.

No error quotes the file, which may hold a secret.
"""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

from .model.diagnostics import AmlComputeError

MOST_MEGABYTES = 50
MOST_DEPTH = 100
TOO_DEEP = f"it is nested deeper than {MOST_DEPTH} levels. Check that it is the right file."

_STRING = r'"[^"\\\n]*(?:\\.[^"\\\n]*)*"'
_COMMENT = re.compile(rf"({_STRING})|//[^\n]*|/\*.*?(?:\*/|\Z)", re.DOTALL)
_TOKEN = re.compile(rf"({_STRING})(\s*:)?|[\[\]{{}}]|NaN|Infinity|\d{{4300}}")
_PIECE = re.compile(rf"{_STRING}|[\[\]{{}}]|[\w.+-]+")
# A log line such as "[WARNING] ..." or "[12:00] ..." opens no array.
_OPENING = re.compile(r'^[ \t]*(?=\{|\[\s*(?:[\[\]{"]|\Z|[-\d.]+\s*[,\]]))', re.MULTILINE)


class FileError(AmlComputeError):
    def __init__(self, name: str, cause: str, line: int | None = None) -> None:
        super().__init__(f"{name}, line {line}: {cause}" if line else f"{name}: {cause}")


def read_file(path: Path, most_megabytes: int = MOST_MEGABYTES) -> str:
    """Return a file's text, as `read_stream` does."""
    try:
        with path.open("rb") as stream:
            return read_stream(stream, str(path), most_megabytes)
    except OSError as error:
        raise FileError(str(path), f"it cannot be read ({error.strerror}). Check the path.") from None


def read_stream(stream: BinaryIO, name: str, most_megabytes: int = MOST_MEGABYTES) -> str:
    """Return UTF-8, UTF-16 or UTF-32 as text with no byte-order mark, and with `\\n` for every line end."""
    content = bytearray()
    while chunk := stream.read(2**20):
        content += chunk
        if len(content) > most_megabytes * 2**20:
            raise FileError(name, f"it is larger than {most_megabytes} MB. Check that it is the right file.")
    encoding = json.detect_encoding(bytes(content[:4]))
    try:
        text = content.decode(encoding)
    except UnicodeDecodeError as error:
        line = error.object[: error.start].decode(error.encoding, "replace").count("\n") + 1
        cause = f"it is not valid {error.encoding.upper()} ({error.reason}). Save it as UTF-8."
        raise FileError(name, cause, line) from None
    # A mark also stands inside a file that a shell has appended to.
    return re.sub(r"\r+\n?", "\n", text).replace("\n\ufeff", "\n").lstrip("\ufeff")


def parse_json(text: str, name: str) -> Any:
    """Return the one JSON object or array in a text. Comments, lines above it and warnings below it are passed over."""
    try:
        return _document(text, name)
    except FileError:
        # Looking for comments takes longer than parsing does, and most files have none.
        bare = _without_comments(text)
        if bare == text:
            raise
    return _document(bare, name)


def json_tokens(text: str, name: str) -> Iterator[tuple[str, int]]:
    """Yield the brackets and scalars of what `parse_json` accepts, as they are spelled and with their lines."""
    parse_json(text, name)
    bare = _without_comments(text)
    opening = _OPENING.search(bare)
    if opening is None:
        raise FileError(name, "its JSON is inside a comment. Close the comment.")
    line, position = 1, 0
    for token in _PIECE.finditer(bare, opening.end()):
        line, position = line + bare.count("\n", position, token.start()), token.start()
        yield token[0], line


def _without_comments(text: str) -> str:
    return _COMMENT.sub(lambda found: found[1] or " " + "\n" * found[0].count("\n"), text)


def _document(text: str, name: str) -> Any:
    opening = _OPENING.search(text)
    if opening is None:
        cause = "it holds no JSON object" if text.strip() else "it is empty"
        raise FileError(name, f"{cause}. Check the command that wrote it.")
    decoder = json.JSONDecoder(object_pairs_hook=_distinct, parse_constant=_refuse)
    try:
        value, end = decoder.raw_decode(text, opening.end())
        _limit_depth(value)
    except json.JSONDecodeError as error:
        if "\n" not in text[error.pos :].rstrip() and not text.rstrip().endswith(("}", "]")):
            cause = "the JSON is cut off. Write the file again."
        elif error.pos >= len(text.rstrip()):
            cause = "the JSON is cut off, or lacks a closing bracket. Write the file again."
        else:
            cause = f"it is not valid JSON ({error.msg.removesuffix(' at')} at column {error.colno}). Correct it."
        raise FileError(name, cause, min(error.lineno, _line_at(text, len(text.rstrip())))) from None
    except (ValueError, RecursionError):
        raise _located(text, opening.end(), name) from None
    rest = text[end:].lstrip()
    if rest and (not rest.lower().startswith("warning") or _OPENING.search(rest)):
        line = _line_at(text, len(text) - len(rest))
        raise FileError(name, "more follows the end of the JSON. Keep one document in a file.", line)
    return value


def _distinct(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) < len(pairs):
        raise ValueError
    return members


def _refuse(_constant: str) -> None:
    raise ValueError


def _limit_depth(value: Any) -> None:
    level = [value]
    for _ in range(MOST_DEPTH):
        inside = (each.values() if isinstance(each, dict) else each for each in level)
        level = [item for items in inside for item in items if isinstance(item, dict | list)]
    if level:
        raise ValueError


def _located(text: str, start: int, name: str) -> FileError:
    """Find the fault for which the parser gives no position."""
    open_keys: list[set[str]] = []
    for token in _TOKEN.finditer(text, start):
        cause = ""
        if token[2]:
            if (key := json.loads(token[1])) in open_keys[-1]:
                cause = "a key is there twice in one object. Keep one."
            open_keys[-1].add(key)
        elif token[0] in "[{":
            open_keys.append(set())
            if len(open_keys) > MOST_DEPTH:
                cause = TOO_DEEP
        elif token[0] in "]}":
            open_keys.pop()
        elif not token[1]:
            cause = "a number is infinite, too long or not a number. Correct it."
        if cause:
            return FileError(name, cause, _line_at(text, token.start()))
    return FileError(name, "it is not valid JSON. Correct it.")


def _line_at(text: str, position: int) -> int:
    return text.count("\n", 0, position) + 1
