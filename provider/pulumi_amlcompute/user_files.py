"""Reads the text and JSON files that users give us, in the forms that editors and shells save them.

An error names the file, the line and the cause. It never quotes the file, which may hold a secret.
"""

import json
import re
import sys
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any, BinaryIO

import tree_sitter
import tree_sitter_json

from .model.diagnostics import AmlComputeError

MAX_MEGABYTES = 50
MAX_DEPTH = 100

# A line that opens an object or an array. A log line such as "[WARNING] ..." or "[12:00] ..." does not.
_JSON_START = re.compile(r'^[ \t]*(?=\{|\[\s*(?:[\[\]{"]|/[/*]|\Z|[-\d.]+\s*[,\]]))', re.MULTILINE)
_JSON_OR_COMMENT_START = re.compile(rf"{_JSON_START.pattern}|^[ \t]*(?=/\*)", re.MULTILINE)
_UNUSABLE_NUMBER = re.compile(rb"NaN|-?Infinity|-?\d{4300}")
_EXTRA_TEXT = "More text follows the end of the document"


class FileError(AmlComputeError):
    """A problem in a user's file. The diagnostic's subjects are the file, and the line and the key if known."""

    default_code = "invalid-file"

    def __init__(
        self, name: str, cause: str, line: int | None = None, *, remedy: str = "", code: str = "", key: str = ""
    ) -> None:
        super().__init__(cause, remedy, code=code)
        self.diagnostic = replace(self.diagnostic, subjects=file_location(name, line, key))


def file_location(name: str, line: int | None, key: str = "") -> tuple[str, ...]:
    """Return the subjects of a diagnostic about a place in a file."""
    return tuple(filter(None, [name, f"line {line}" if line else "", key]))


def limit_error(name: str, cause: str, line: int | None = None) -> FileError:
    """Return the error for a file that exceeds a limit on its size, depth or expansion."""
    return FileError(name, cause, line, remedy="Check that it is the right file.", code="file-over-limit")


def depth_error(name: str, line: int) -> FileError:
    return limit_error(name, f"The file is nested deeper than {MAX_DEPTH} levels.", line)


def duplicate_key_error(name: str, line: int) -> FileError:
    return FileError(name, "This key appears twice.", line, remedy="Remove one of the two.", code="duplicate-key")


def name_of_input(path: Path) -> str:
    """Return what messages call a command's FILE argument, for which `-` is standard input."""
    return "standard input" if str(path) == "-" else str(path)


def read_file(path: Path, max_megabytes: int = MAX_MEGABYTES) -> str:
    """Return the text of a file, or of standard input for `-`, as `read_stream` does."""
    try:
        with nullcontext(sys.stdin.buffer) if str(path) == "-" else path.open("rb") as stream:
            return read_stream(stream, name_of_input(path), max_megabytes)
    except OSError as error:
        cause = f"The file cannot be read ({error.strerror})."
        raise FileError(str(path), cause, remedy="Check the path.", code="unreadable-file") from None


def read_stream(stream: BinaryIO, name: str, max_megabytes: int = MAX_MEGABYTES) -> str:
    """Return UTF-8, UTF-16 or UTF-32 as text with no byte-order mark, and with `\\n` for every line end."""
    content = bytearray()
    while chunk := stream.read(2**20):
        content += chunk
        if len(content) > max_megabytes * 2**20:
            raise limit_error(name, f"The file is larger than {max_megabytes} MB.")
    try:
        # This is exact. A statistical guess, such as charset_normalizer's, misreads some short files that are valid.
        text = content.decode(json.detect_encoding(content))
    except UnicodeDecodeError as error:
        cause = "The file is not valid UTF-8, UTF-16 or UTF-32 text."
        line = error.object.count(b"\n", 0, error.start) + 1
        raise FileError(name, cause, line, remedy="Save it as UTF-8.", code="unsupported-encoding") from None
    text = re.sub(r"\r+\n?", "\n", text)
    # A shell that appends to a file writes another byte-order mark.
    return text.replace("\n\ufeff", "\n").lstrip("\ufeff")


def parse_json(text: str, name: str) -> Any:
    """Return the one JSON object or array in a text. Comments, lines above it and warnings below it are ignored."""
    return _parse(text, name)[0]


def extract_json(text: str, name: str) -> bytes:
    """Return the JSON that `parse_json` reads, as UTF-8. It is valid, has no comments and keeps its line numbers."""
    _, plain_text, span = _parse(text, name)
    return _cut_out(plain_text, span)


def syntax_tree(source: bytes) -> tree_sitter.Node:
    """Parse JSON, with or without comments, into nodes that know their position. Read a node's text from `source`."""
    # The grammar does not know the plus sign in a number such as 1e+3.
    source = source.replace(b"e+", b"e-").replace(b"E+", b"E-")
    return tree_sitter.Parser(tree_sitter.Language(tree_sitter_json.language())).parse(source).root_node


def _parse(text: str, name: str, may_have_comments: bool = True) -> tuple[Any, str, slice]:
    """Return the value, the text without its comments, and where the value is in that text."""
    opening = _JSON_OR_COMMENT_START.search(text)
    if opening is None:
        cause = "The file contains no JSON object." if text.strip() else "The file is empty."
        raise FileError(name, cause, remedy="Check the command that wrote it.", code="empty-file")
    start = opening.end()
    decoder = json.JSONDecoder(object_pairs_hook=_build_object, parse_constant=_reject)
    try:
        value, end = decoder.raw_decode(text, start)
        _check_depth(value)
        rest = text[end:].lstrip()
        if rest and (not rest.lower().startswith("warning") or _JSON_START.search(rest)):
            raise json.JSONDecodeError(_EXTRA_TEXT, text, len(text) - len(rest))
    except json.JSONDecodeError as error:
        # The standard library is many times faster than the parser that knows comments, and most files have none.
        if may_have_comments and text.startswith("/", error.pos):
            return _parse(_remove_comments(_cut_out(text, slice(start, None))), name, may_have_comments=False)
        raise _explain_syntax_error(error, name) from None
    except (ValueError, RecursionError):  # A duplicate key, an unusable number, or too many levels.
        raise _find_rejected_value(_cut_out(text, slice(start, None)), name) from None
    return value, text, slice(start, end)


def _cut_out(text: str, span: slice) -> bytes:
    """Return a part of the text as UTF-8, below enough empty lines to keep its line numbers."""
    return b"\n" * text.count("\n", 0, span.start) + text[span].encode()


def _walk(source: bytes) -> Iterator[tree_sitter.Node]:
    """Yield every node of the syntax tree, in the order of the text."""
    pending = [syntax_tree(source)]
    while pending:
        node = pending.pop()
        yield node
        pending += reversed(node.children)


def _remove_comments(source: bytes) -> str:
    blanked = bytearray(source)
    for node in _walk(source):
        if node.type == "comment":
            span = slice(*node.byte_range)
            blanked[span] = re.sub(rb".", b" ", source[span])
    return blanked.decode()


def _build_object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) < len(pairs):
        raise ValueError
    return members


def _reject(_constant: str) -> None:
    raise ValueError


def _check_depth(value: Any) -> None:
    level = [value]
    for _ in range(MAX_DEPTH):
        contents = (each.values() if isinstance(each, dict) else each for each in level)
        level = [item for items in contents for item in items if isinstance(item, dict | list)]
    if level:
        raise ValueError


def _explain_syntax_error(error: json.JSONDecodeError, name: str) -> FileError:
    if error.msg.startswith("Illegal trailing comma"):
        # Python 3.13 and later point at the comma. Point at the closing bracket, as earlier versions do.
        from_bracket = error.doc[error.pos + 1 :].lstrip()
        error = json.JSONDecodeError(error.msg, error.doc, len(error.doc) - len(from_bracket))
    text = error.doc.rstrip()
    line = min(error.lineno, text.count("\n") + 1)
    on_last_line = "\n" not in text[error.pos :]
    if error.pos >= len(text) or (on_last_line and not text.endswith(("}", "]")) and error.msg != _EXTRA_TEXT):
        cause = "The JSON is cut off, or lacks a closing bracket."
        return FileError(name, cause, line, remedy="Write the file again.", code="truncated-json")
    cause = f"The file is not valid JSON ({error.msg.removesuffix(' at')} at column {error.colno})."
    remedy = "Correct this line."
    if text.startswith("```", error.pos):
        remedy = "Remove the Markdown code fence, which is the lines with ```."
    elif text.startswith(("]", "}"), error.pos) and text[: error.pos].rstrip().endswith(","):
        remedy = "Remove the comma before the closing bracket."
    return FileError(name, cause, line, remedy=remedy, code="invalid-json")


def _find_rejected_value(source: bytes, name: str) -> FileError:
    """Find the line of a problem for which the standard library gives no position."""
    keys_by_level: list[set[str]] = []
    for node in _walk(source):
        line = node.start_point[0] + 1
        if node.type in ("[", "{"):
            keys_by_level.append(set())
            if len(keys_by_level) > MAX_DEPTH:
                return depth_error(name, line)
        elif node.type in ("]", "}"):
            keys_by_level.pop()
        elif node.type == "pair":
            key = json.loads(source[slice(*node.children[0].byte_range)])
            if key in keys_by_level[-1]:
                return duplicate_key_error(name, line)
            keys_by_level[-1].add(key)
        elif not node.children and _UNUSABLE_NUMBER.match(source, node.start_byte) and node.type != "string_content":
            break
    cause = "A number is NaN, infinite or too long."
    return FileError(name, cause, line, remedy="Correct the number.", code="invalid-json")
