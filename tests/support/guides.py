"""Reads the code blocks of the guides under docs/how-to."""

from markdown_it import MarkdownIt

from support.shared import REPOSITORY

HOW_TO = REPOSITORY / "docs" / "how-to"


def blocks_in(guide, language):
    """Return the text of each fenced block in this language, in order."""
    page = (HOW_TO / f"{guide}.md").read_text()
    return [each.content for each in MarkdownIt().parse(page) if each.type == "fence" and each.info == language]


def apply_diff(file, diff):
    """Edit a file as a block of unchanged, removed and added lines shows."""
    lines = diff.splitlines(keepends=True)
    old = "".join(line[1:] for line in lines if not line.startswith("+"))
    new = "".join(line[1:] for line in lines if not line.startswith("-"))
    text = file.read_text()
    assert text.count(old) == 1, old
    file.write_text(text.replace(old, new))
