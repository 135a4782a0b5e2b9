"""Shortens the sections of a comment until it fits GitHub's limit on length."""

from collections.abc import Sequence
from dataclasses import dataclass

_MORE = "\n\n... and {} more. `--output json` lists them all."


def count_bytes(text: str) -> int:
    """GitHub's limit is on characters. Bytes are a safe measure, however it counts those."""
    return len(text.encode())


@dataclass(frozen=True)
class Section:
    heading: str
    items: list[str]
    """The most important first. Each starts on a new line."""
    short_items: Sequence[str] = ()
    """The same items in short form, for when the full ones do not fit."""

    @property
    def full_text(self) -> str:
        return "\n".join([self.heading, *self.items]).lstrip()

    def shorten(self, max_bytes: int) -> str:
        """Return the full text if it fits. Otherwise return the short items that fit, and count the rest."""
        if count_bytes(self.full_text) <= max_bytes:
            return self.full_text
        items = self.short_items or self.items
        free_bytes = max_bytes - count_bytes(self.heading + _MORE.format(len(items)))
        for index, item in enumerate(items):
            free_bytes -= count_bytes(item) + 1
            if free_bytes < 0:
                return "\n".join([self.heading, *items[:index]]) + _MORE.format(len(items) - index)
        return "\n".join([self.heading, *items])


def fit_sections(sections: Sequence[Section], max_bytes: int) -> str:
    """Join the sections that have items. Each gets an equal share, and long ones also get what short ones leave."""
    sections = [each for each in sections if each.items]
    texts: dict[int, str] = {}
    for index, section in sorted(enumerate(sections), key=lambda pair: count_bytes(pair[1].full_text)):
        share = max_bytes // (len(sections) - len(texts))
        # The blank line between sections takes two bytes.
        texts[index] = section.shorten(share - 2)
        max_bytes -= count_bytes(texts[index]) + 2
    return "\n\n".join(texts[index].rstrip() for index in sorted(texts))
