"""Keeps text from a preview or from Azure as text in GitHub's Markdown.

Backslashes are not enough: GitHub finds mentions, issue numbers and emoji after it has rendered a comment, everywhere
but in code. So whatever is not a plain word goes into a code span.
"""

import re

_PLAIN = re.compile(r"[A-Za-z][A-Za-z0-9]*(['-][A-Za-z]+)*|\d+([.,-]\d+)*|-")
_LONGEST_VALUE = 300
_LONGEST_PROSE = 1500


def code(text: str) -> str:
    """Return a code span of one line, with invisible characters spelled out."""
    text = _visible(_clipped(text, _LONGEST_VALUE))
    if not text.strip():
        text = f'"{text}"'
    fence = _fence(text)
    pad = " " if text[0] in "` " or text[-1] in "` " else ""
    return f"{fence}{pad}{text}{pad}{fence}"


def block(text: str) -> str:
    """Return a code block that can follow the first line of a list's item."""
    lines = [_visible(line.expandtabs(4)) for line in _clipped(text, _LONGEST_PROSE).splitlines()]
    fence = _fence(text).ljust(3, "`")
    return "\n".join(f"  {line}" for line in (f"{fence}text", *lines, fence))


def prose(text: str) -> str:
    """Return a sentence on one line. It must not start a line, where `1.` would open a list."""
    return " ".join(map(_word, _clipped(" ".join(text.split()), _LONGEST_PROSE).split()))


def row(*cells: str) -> str:
    """Return a table's row. A bar ends a cell even inside a code span."""
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"


def _visible(text: str) -> str:
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def _fence(text: str) -> str:
    return "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)


def _word(word: str) -> str:
    inner = word.lstrip("(")
    core = inner.rstrip(").,:;")
    if not core or _PLAIN.fullmatch(core):
        return word
    return f"{word[: len(word) - len(inner)]}{code(core.strip('`') or core)}{inner[len(core) :]}"


def _clipped(text: str, most: int) -> str:
    """Keep both ends: a traceback and an id each say the most at the last."""
    return text if len(text) <= most else f"{text[: most // 2]} ... {text[-most // 2 :]}"
