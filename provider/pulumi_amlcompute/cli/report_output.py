"""Reads the previews, looks at Azure and prints the report."""

import json
import sys
from collections.abc import Collection, Sequence
from pathlib import Path

from ..model.diagnostics import AmlComputeError
from ..report.build import build
from ..report.markdown import comment
from ..report.previews import Preview, preview_from
from ..report.reader import look
from ..user_files import parse_json, read_file, read_stream
from .streams import emit

_MOST_MEGABYTES = 500
"""Each resource takes about 25 kB, and a cluster may come with an identity and many grants."""


def run(files: Sequence[Path], as_json: bool, gates: Collection[str], cost_limit: float | None) -> int:
    """Return the exit status. The file `-` is standard input."""
    previews = [_read(file) for file in files]
    seen = look([each for preview in previews for each in preview.resources], _warn)
    report = build(previews, seen, gates, cost_limit)
    emit(json.dumps(report.model_dump(mode="json"), indent=2) if as_json else comment(report))
    for failure in report.failures:
        print(f"error: {failure}", file=sys.stderr)
    return int(bool(report.failures))


def _read(file: Path) -> Preview:
    """Bad input still gives a report, so that it replaces the comment on an earlier commit."""
    piped = str(file) == "-"
    name = "standard input" if piped else str(file)
    try:
        text = read_stream(sys.stdin.buffer, name, _MOST_MEGABYTES) if piped else read_file(file, _MOST_MEGABYTES)
        return preview_from(parse_json(text, name), name)
    except AmlComputeError as error:
        print(f"error: {error}", file=sys.stderr)
        return Preview(name, errors=[str(error)])


def _warn(message: str) -> None:
    print(f"warning: {message}", file=sys.stderr)
