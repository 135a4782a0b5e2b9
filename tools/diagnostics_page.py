"""Writes `docs/diagnostics.md` from the catalogue in `diagnostic_codes.yaml`."""

from dataclasses import dataclass
from pathlib import Path

import yaml

from .markdown import render_page, render_table

_CATALOGUE = Path(__file__).with_name("diagnostic_codes.yaml")

_INTRODUCTION = """\
Every error, warning and notice starts with a code in square brackets, such as `[no-quota]`. Match on the code in
scripts, because the wording may change between releases. The code is also `AmlComputeError.code` in Python, `code` in
the report's JSON and `rule` in the doctor's. A preview prints each refusal with `[would-fail]` after its code, and
fails at its end.

The message itself gives the remedy for your case. A code that has no remedy here only informs you.
"""


@dataclass(frozen=True)
class Row:
    codes: list[str]
    meaning: str
    remedy: str = ""


@dataclass(frozen=True)
class Section:
    title: str
    introduction: str
    rows: list[Row]


def load_sections() -> list[Section]:
    sections = []
    for title, content in yaml.safe_load(_CATALOGUE.read_text("utf-8")).items():
        rows = [Row(key.split(", "), **texts) for key, texts in sorted(content["codes"].items())]
        sections.append(Section(title, content.get("introduction", ""), rows))
    return sections


def render_diagnostics_page() -> str:
    blocks = [_INTRODUCTION]
    for section in load_sections():
        rows = [(", ".join(f"`{code}`" for code in row.codes), row.meaning, row.remedy) for row in section.rows]
        blocks += [f"## {section.title}", section.introduction, render_table(("Code", "Meaning", "Remedy"), rows)]
    return render_page("Diagnostic codes", f"tools/{_CATALOGUE.name}", blocks)
