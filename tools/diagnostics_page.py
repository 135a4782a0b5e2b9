"""Writes `docs/diagnostics.md` from the catalogue in `diagnostic_codes.yaml`."""

from dataclasses import dataclass
from pathlib import Path

import yaml

from .markdown import render_page, render_table

_CATALOGUE = Path(__file__).with_name("diagnostic_codes.yaml")

_INTRODUCTION = """\
Every error, warning and notice starts with a code in square brackets, such as `[no-quota]`. The message says what to do
in your case. In scripts, match on the code, because the wording may change. The code is also `AmlComputeError.code` in
Python, `code` in the report's JSON and `rule` in the doctor's.

A preview marks each error `[would-fail]`, goes on, and fails at its end.
"""


@dataclass(frozen=True)
class Row:
    codes: list[str]
    meaning: str | None
    """None if the codes explain themselves."""


@dataclass(frozen=True)
class Section:
    title: str
    introduction: str
    rows: list[Row]


def load_sections() -> list[Section]:
    sections = []
    for title, content in yaml.safe_load(_CATALOGUE.read_text("utf-8")).items():
        rows = [Row(key.split(", "), meaning) for key, meaning in sorted(content["codes"].items())]
        sections.append(Section(title, content.get("introduction", ""), rows))
    return sections


def _format_codes(codes: list[str]) -> str:
    return ", ".join(f"`{code}`" for code in codes)


def render_diagnostics_page() -> str:
    blocks = [_INTRODUCTION]
    for section in load_sections():
        rows = [(_format_codes(row.codes), row.meaning) for row in section.rows if row.meaning]
        blocks += [f"## {section.title}", section.introduction, render_table(("Code", "Meaning"), rows)]
        if others := sorted(code for row in section.rows if not row.meaning for code in row.codes):
            blocks.append(f"Other codes: {_format_codes(others)}.")
    return render_page("Diagnostic codes", f"tools/{_CATALOGUE.name}", blocks)
