"""Finds the JSON in a text and parses it with the standard library, in linear time and bounded memory."""

import json
import re
from itertools import islice
from typing import Any

from .errors import MAX_DEPTH, FileError, count_error, depth_error, duplicate_key_error, limit_error
from .json_tokens import blank_comments, scan_tokens

MAX_JSON_VALUES = 3_000_000
"""Keys count too. A value takes up to 200 bytes of memory, however few it takes in the file."""

# A line that opens an object or an array. A log line such as "[WARNING] ..." or "[12:00] ..." does not.
_JSON_START = re.compile(r'^[ \t]*(?=\{|\[\s*(?:[\[\]{"]|/[/*]|\Z|[-\d.]+\s*[,\]]))', re.MULTILINE)
_JSON_OR_COMMENT_START = re.compile(rf"{_JSON_START.pattern}|^[ \t]*(?=/\*)", re.MULTILINE)
_UNUSABLE_NUMBER = re.compile(r"NaN|-?Infinity|-?\d{4300}")
_TRAILING_COMMA = re.compile(r",\s*(?=[\]}])")
_EXTRA_TEXT = "More text follows the end of the document"


def parse_json(text: str, name: str) -> Any:
    """Return the one JSON object or array in a text. Comments, lines above it and warnings below it are ignored."""
    return locate_json(text, name)[0]


def find_json_start(text: str, name: str) -> int:
    """Return the position of the first bracket or block comment that opens a line."""
    if opening := _JSON_OR_COMMENT_START.search(text):
        return opening.end()
    cause = "The file contains no JSON object." if text.strip() else "The file is empty."
    raise FileError(name, cause, remedy="Check the command that wrote it.", code="empty-file")


def locate_json(text: str, name: str, may_have_comments: bool = True) -> tuple[Any, str, int]:
    """Return what `parse_json` does, the text with its comments blanked, and where the value starts in that text."""
    start = find_json_start(text, name)
    _check_count(text, start, name)
    decoder = json.JSONDecoder(object_pairs_hook=_build_object, parse_constant=_reject)
    try:
        value, end = decoder.raw_decode(text, start)
        _check_depth(value)
        rest = text[end:].lstrip()
        if rest and (not rest[:7].lower().startswith("warning") or _JSON_START.search(rest)):
            raise json.JSONDecodeError(_EXTRA_TEXT, text, len(text) - len(rest))
    except json.JSONDecodeError as error:
        if not (may_have_comments and text.startswith(("//", "/*"), error.pos)):
            raise _explain_syntax_error(error, name) from None
    except (ValueError, RecursionError):  # A duplicate key, an unusable number, or too many levels.
        raise _find_rejected_value(text, start, name) from None
    else:
        return value, text, start
    # Looking for comments takes several times as long as parsing, and most files have none.
    value = None
    return locate_json(blank_comments(text, start), name, may_have_comments=False)


def _check_count(text: str, start: int, name: str) -> None:
    """Refuse too many values before any is built."""
    # One of these marks precedes every value but the first. Strings have them too, so this is only a quick bound.
    if sum(map(text.count, ",:[{")) < MAX_JSON_VALUES:
        return
    values = (line for line, token in scan_tokens(blank_comments(text, start), start) if token not in ("]", "}"))
    if any(islice(values, MAX_JSON_VALUES, None)):
        raise count_error(name, MAX_JSON_VALUES)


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
    comma = _TRAILING_COMMA.match(error.doc, error.pos)
    if comma and not error.doc[: error.pos].rstrip().endswith((":", ",", "[", "{")):
        # Python 3.13 and later point at the comma. Point at the closing bracket, as earlier versions do.
        error = json.JSONDecodeError(error.msg, error.doc, comma.end())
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


def _find_rejected_value(text: str, start: int, name: str) -> FileError:
    """Find the line of a problem for which the standard library gives no position. The JSON is valid up to there."""
    # None stands for an array.
    keys_by_level: list[set[str] | None] = []
    is_key = False
    for line, token in scan_tokens(text, start):
        if token in ("[", "{"):
            keys_by_level.append(set() if token == "{" else None)
            if len(keys_by_level) > MAX_DEPTH:
                return depth_error(name, line)
        elif token in ("]", "}"):
            keys_by_level.pop()
        elif is_key and (keys := keys_by_level[-1]) is not None:
            key = json.loads(token)
            if key in keys:
                return duplicate_key_error(name, line)
            keys.add(key)
            is_key = False
            continue
        elif _UNUSABLE_NUMBER.match(token):
            return FileError(
                name, "A number is NaN, infinite or too long.", line, remedy="Correct the number.", code="invalid-json"
            )
        if not keys_by_level:
            break
        is_key = True
    # What remains is a limit of this Python's own, such as a lower one on the digits of a number.
    return limit_error(name, "The JSON exceeds a limit of Python's parser.")
