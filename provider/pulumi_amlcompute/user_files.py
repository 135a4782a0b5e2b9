"""Reads the text and JSON files that users give us, in the forms that editors and shells save them.

Reading takes linear time and bounded memory. An error names the file, the line and the cause. It never quotes the file,
which may hold a secret.
"""

import io
import json
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO

from .model.diagnostics import AmlComputeError

MAX_DEPTH = 100
MAX_MEGABYTES = 50
MAX_JSON_VALUES = 3_000_000
"""Keys count too. A value takes up to 200 bytes of memory, however few it takes in the file."""

# A line that opens an object or an array. A log line such as "[WARNING] ..." or "[12:00] ..." does not.
_JSON_START = re.compile(r'^[ \t]*(?=\{|\[\s*(?:[\[\]{"]|/[/*]|\Z|[-\d.]+\s*[,\]]))', re.MULTILINE)
_JSON_OR_COMMENT_START = re.compile(rf"{_JSON_START.pattern}|^[ \t]*(?=/\*)", re.MULTILINE)
_UNUSABLE_NUMBER = re.compile(r"NaN|-?Infinity|-?\d{4300}")
_TRAILING_COMMA = re.compile(r",\s*(?=[\]}])")
_EXTRA_TEXT = "More text follows the end of the document"

# These patterns find what the standard parser does not report: comments, and the line of each token. The text may be
# broken. Each pattern matches once it has begun, so that nothing is read twice. None repeats a group without a bound,
# because Python's `re` needs about a hundred bytes for each repetition.
_STRING = r'"[^"]*"?'
_TOKEN = re.compile(rf'[\s,:]*(?:({_STRING}|[\[\]{{}}]|[^\s\[\]{{}}",:]+)|\Z)')
_STRING_OR_COMMENT = re.compile(rf"{_STRING}|//.*(?:\n[ \t]*//.*){{0,1000}}|/\*(?s:.*?)(?:\*/|\Z)")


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


def count_error(name: str, limit: int) -> FileError:
    return limit_error(name, f"The file has more than {limit:,} keys and values.")


def duplicate_key_error(name: str, line: int) -> FileError:
    return FileError(name, "This key appears twice.", line, remedy="Remove one of the two.", code="duplicate-key")


def name_of_input(path: Path) -> str:
    """Return what messages call a command's FILE argument, for which `-` is standard input."""
    return "standard input" if str(path) == "-" else str(path)


def read_file(path: Path, max_megabytes: int = MAX_MEGABYTES) -> str:
    """Return the text of a file, or of standard input for `-`, as `read_stream` does."""
    name = name_of_input(path)
    if str(path) == "-" and sys.stdin is None:
        raise FileError(name, "The stream is closed.", remedy="Pass a file, or pipe one in.", code="unreadable-file")
    try:
        with nullcontext(sys.stdin.buffer) if str(path) == "-" else path.open("rb") as stream:
            return read_stream(stream, name, max_megabytes)
    except OSError as error:
        cause = f"The file cannot be read ({error.strerror})."
        raise FileError(name, cause, remedy="Check the path.", code="unreadable-file") from None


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
    # `re.sub` would hold every line as an object of its own.
    while "\r\r" in text:
        text = text.replace("\r\r", "\r")
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    # A shell that appends to a file writes another byte-order mark.
    return text.replace("\n\ufeff", "\n").lstrip("\ufeff")


def skip_leading(pattern: str, text: str) -> int:
    """Return the position after all the matches of a pattern that follow one another from the start of the text."""
    # One match for each line would be slow, and one for all lines would need memory for each.
    batch = re.compile(f"(?:{pattern}){{1,1000}}")
    position = 0
    while skipped := batch.match(text, position):
        position = skipped.end()
    return position


def parse_json(text: str, name: str) -> Any:
    """Return the one JSON object or array in a text. Comments, lines above it and warnings below it are ignored."""
    return locate_json(text, name)[0]


def find_json_start(text: str, name: str) -> int:
    """Return the position of the first bracket or block comment that opens a line."""
    # Finding a character is much faster than trying the pattern on every line above it.
    first = min((text.find(mark) for mark in ("[", "{", "/*") if mark in text), default=len(text))
    if opening := _JSON_OR_COMMENT_START.search(text, text.rfind("\n", 0, first) + 1):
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


def scan_tokens(text: str, start: int) -> Iterator[tuple[int, str]]:
    """Yield the line and the spelling of each bracket, key and scalar. The text must have no comments."""
    line = 1
    counted = 0
    for match in _TOKEN.finditer(_hide_escapes(text), start):
        if not match.lastindex:  # Only white space was left.
            return
        begin, end = match.span(1)
        line += text.count("\n", counted, begin)
        counted = begin
        yield line, text[begin:end]


def rewrite_strings_and_comments(text: str, start: int, rewrite: Callable[[str], str]) -> str:
    """Pass each string and each comment through `rewrite`, with its quotes or slashes. The last may be unclosed.

    Comments on consecutive lines can be passed together.
    """
    result = io.StringIO()
    copied = 0
    for match in _STRING_OR_COMMENT.finditer(_hide_escapes(text), start):
        begin, end = match.span()
        spelling = text[begin:end]
        if (rewritten := rewrite(spelling)) != spelling:
            result.write(text[copied:begin] + rewritten)
            copied = end
    return result.getvalue() + text[copied:]


def blank_comments(text: str, start: int) -> str:
    """Replace comments with white space, so that every token keeps its line and its column."""
    return rewrite_strings_and_comments(text, start, _blank_if_comment)


def _blank_if_comment(spelling: str) -> str:
    is_comment = spelling.startswith("//") or (spelling.startswith("/*") and spelling.endswith("*/", 2))
    if not is_comment:
        return spelling
    last_line = spelling.rpartition("\n")[2]
    return "\n" * spelling.count("\n") + " " * len(last_line)


def _hide_escapes(text: str) -> str:
    """Return a text of the same length, in which every quote opens or closes a string."""
    return text.replace("\\\\", "__").replace('\\"', "__")
