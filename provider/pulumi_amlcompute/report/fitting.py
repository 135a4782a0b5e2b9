"""Fits the sections of a comment into GitHub's limit on its length."""

from collections.abc import Sequence
from dataclasses import dataclass, field

_MORE = "\n\n... and {} more. `--output json` lists them all."


def size_of(text: str) -> int:
    """Bytes, which are never fewer than characters, however those are counted."""
    return len(text.encode())


@dataclass(frozen=True)
class Section:
    head: str
    items: list[str]
    """Each follows the one before it on a new line. The most important come first."""
    brief: list[str] = field(default_factory=list)
    """The same items in short, for when they do not all fit."""

    def whole(self) -> str:
        return "\n".join([self.head, *self.items]).lstrip()

    def within(self, room: int) -> str:
        if size_of(self.whole()) <= room:
            return self.whole()
        items, lines = self.brief or self.items, [self.head]
        room -= size_of(self.head) + size_of(_MORE.format(len(items)))
        for item in items:
            room -= size_of(item) + 1
            if room < 0:
                return "\n".join(lines) + _MORE.format(len(items) + 1 - len(lines))
            lines.append(item)
        return "\n".join(lines)


def fitted(sections: Sequence[Section], room: int) -> str:
    """Join the sections that have items. Each gets an equal share, and the long ones get what the short ones leave."""
    filled = [each for each in sections if each.items]
    texts: dict[int, str] = {}
    for index in sorted(range(len(filled)), key=lambda index: size_of(filled[index].whole())):
        texts[index] = filled[index].within(room // (len(filled) - len(texts)) - 2)
        room -= size_of(texts[index]) + 2
    return "\n\n".join(texts[index].rstrip() for index in sorted(texts))
