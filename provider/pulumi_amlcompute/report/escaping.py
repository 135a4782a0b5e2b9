"""Escapes text from a preview or from Azure, so that GitHub shows it as text and not as Markdown.

Backslashes are not enough: GitHub looks for mentions, issue numbers and emoji after it has rendered a comment,
everywhere except in code. So everything that is not a plain word or a number goes into a code span.
"""

import re
from collections.abc import Sequence

_PLAIN_WORD = re.compile(r"[A-Za-z][A-Za-z0-9]*(['-][A-Za-z]+)*|\d+([.,-]\d+)*|-")
_WORD = re.compile(r"\(*`[^`]{1,250}`[).,:;]*(?!\S)|\S+")
"""A command in backticks counts as one word."""
_QUOTED = re.compile(r"(['`])(.+)\1")
_MAX_VALUE_LENGTH = 300
_MAX_PROSE_LENGTH = 1500
_LIST_ITEM_LENGTH = 400
_MAX_LIST_ITEMS = 15
_MAX_JOINED = 10


def code(text: str) -> str:
    """Return a code span of one line."""
    text = escape_invisible(_shorten(text, _MAX_VALUE_LENGTH))
    if not text.strip():
        text = f'"{text}"'
    fence = _choose_fence(text)
    padding = " " if text[0] in "` " or text[-1] in "` " else ""
    return f"{fence}{padding}{text}{padding}{fence}"


def code_block(text: str, list_items: int = 0) -> str:
    """Return a code block, indented so that it continues a list item. A text that holds a list may be longer."""
    max_length = _MAX_PROSE_LENGTH + _LIST_ITEM_LENGTH * min(list_items, _MAX_LIST_ITEMS)
    text = _shorten(text, max_length)
    lines = [escape_invisible(line.expandtabs(4)) for line in text.splitlines()]
    fence = _choose_fence(text).ljust(3, "`")
    return "\n".join(f"  {line}" for line in (f"{fence}text", *lines, fence))


def prose(text: str) -> str:
    """Return sentences on one line. Do not put the result at the start of a line, where `1.` would open a list."""
    line = _shorten(" ".join(_shorten(text, 100 * _MAX_PROSE_LENGTH).split()), _MAX_PROSE_LENGTH)
    return " ".join(map(_escape_word, _WORD.findall(line)))


def code_list(names: Sequence[str]) -> str:
    """Return the first names as code spans, and count the others."""
    return join_some([code(each) for each in names])


def join_some(items: Sequence[str], separator: str = ", ") -> str:
    """Join the first of these escaped items, and count the others."""
    text = separator.join(items[:_MAX_JOINED])
    return f"{text} and {len(items) - _MAX_JOINED} more" if len(items) > _MAX_JOINED else text


def row(*cells: str) -> str:
    """Return a row of a table. A `|` must be escaped even inside a code span."""
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"


def format_header(*columns: str) -> str:
    """Return the first two lines of a table."""
    return f"{row(*columns)}\n{row(*('---' for _ in columns))}" if columns else ""


def escape_invisible(text: str) -> str:
    """Spell out line breaks, terminal escapes and other invisible characters, as Python does."""
    return text.translate({ord(char): ascii(char)[1:-1] for char in set(text) if not char.isprintable()})


def _choose_fence(text: str) -> str:
    """Return one backtick more than the longest run of them in the text."""
    return "`" + max(re.findall("`+", text), default="")


def _escape_word(word: str) -> str:
    """Put a word into a code span unless it is plain. Parentheses and punctuation around it stay outside."""
    core = word.lstrip("(").rstrip(").,:;")
    if not core or _PLAIN_WORD.fullmatch(core):
        return word
    quoted = _QUOTED.fullmatch(core)
    return word.replace(core, code(quoted[2] if quoted else core), 1)


def _shorten(text: str, max_length: int) -> str:
    """Cut from the middle, because the end of a traceback or of an id is the most useful part."""
    if len(text) <= max_length:
        return text
    return f"{text[: max_length // 2]} ... {text[-max_length // 2 :]}"
