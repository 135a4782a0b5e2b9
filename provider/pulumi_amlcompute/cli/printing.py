"""Writes results to standard output as a table, JSON or YAML, and everything else to standard error."""

import json
import os
import shutil
import sys
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, TextIO

from ..model.diagnostics import AmlComputeError
from ..report.escaping import escape_invisible
from .options import Output

Rows = Sequence[Sequence[object]]
_COLUMN_GAP = 2
_MIN_COLUMN_WIDTH = 6
_TYPE_NAMES = {"AmlCompute": "cluster", "ComputeInstance": "instance"}


def print_result(result: Any, output: str, as_text: Callable[[], str]) -> None:
    """Print pydantic models, or lists and dicts of them. `as_text` is called unless `output` is JSON or YAML."""
    from pydantic_core import to_jsonable_python

    if output == Output.JSON:
        print_output(json.dumps(to_jsonable_python(result), indent=2))
    elif output == Output.YAML:
        import yaml

        print_output(yaml.safe_dump(to_jsonable_python(result), sort_keys=False).rstrip("\n"))
    elif text := as_text():
        print_output(text)


def print_list(
    results: object, output: Output, noun: str, headers: Sequence[str], rows: Rows, numeric: Collection[str] = ()
) -> None:
    """Print results that have one row each in the table format. An empty table becomes a note that names the `noun`."""
    if not rows and output is Output.TABLE:
        print_note(f"There are no {noun}.")
    else:
        print_result(results, output, lambda: format_table(headers, rows, numeric))


def print_output(text: str) -> None:
    """Print to standard output in UTF-8, whatever the locale. Raise AmlComputeError if it cannot be written.

    A pipe whose reader has left, as `head` does, is no error and does not change the exit status.
    """
    if sys.stdout is None:
        raise _output_error("it is closed")
    unwritten = memoryview(f"{text}\n".encode(errors="backslashreplace"))
    try:
        # With PYTHONUNBUFFERED, the write that fills the disk is cut short and raises nothing.
        while unwritten:
            unwritten = unwritten[sys.stdout.buffer.write(unwritten) :]
        sys.stdout.buffer.flush()
    except OSError as error:
        discard_stream(sys.stdout)
        if not isinstance(error, BrokenPipeError):
            raise _output_error(str(error.strerror)) from None


def _output_error(reason: str) -> AmlComputeError:
    cause = f"Standard output cannot be written ({reason}), so the result is missing or incomplete."
    return AmlComputeError(cause, "Free some space, or send the output elsewhere.", code="unwritable-output")


def print_note(message: str) -> None:
    """Print progress, a warning or an error to standard error, if that is possible. Control characters are escaped."""
    if sys.stderr is None:  # `print` would use standard output, and the note would become part of the result.
        return
    try:
        print("\n".join(map(escape_invisible, message.split("\n"))), file=sys.stderr, flush=True)
    except OSError:
        discard_stream(sys.stderr)


@contextmanager
def showing_progress(noun: str) -> Iterator[Callable[[int, int], None]]:
    """Yield a function that shows how many of a total have been read, if standard error is a terminal."""
    line = ""

    def write(text: str) -> None:
        if sys.stderr and sys.stderr.isatty():
            with suppress(OSError):
                print(f"\r{text}", end="", file=sys.stderr, flush=True)

    def show(done: int, total: int) -> None:
        nonlocal line
        line = f"Read {done} of {total} {noun}"
        write(line)

    try:
        yield show
    finally:
        write(f"{' ' * len(line)}\r")


def discard_stream(stream: TextIO) -> None:
    """Drop all further output. Python flushes once more when it exits, and would report the failure again then."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def printable(value: object) -> str:
    """Return a value as one line, with control characters escaped. An empty value becomes a dash."""
    return "-" if value in (None, "") else escape_invisible(str(value))


def name_type(compute_type: str) -> str:
    return _TYPE_NAMES.get(compute_type, compute_type)


def format_nodes(current: int | None, maximum: int | None) -> str | None:
    return None if maximum is None else f"{'?' if current is None else current}/{maximum}"


def terminal_width() -> int | None:
    """Return None in a pipe, where a row must stay on one line for grep and awk, unless COLUMNS is set."""
    if (sys.stdout and sys.stdout.isatty()) or os.environ.get("COLUMNS"):
        return shutil.get_terminal_size().columns
    return None


def format_table(headers: Sequence[str], rows: Rows, numeric: Collection[str] = ()) -> str:
    """Lay out a table, with the `numeric` columns aligned right. A cell that is too wide wraps, and is never cut."""
    from rich.cells import cell_len

    cells = [[printable(cell) for cell in row] for row in rows]
    lines = [headers, *cells] if any(headers) else cells
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    available = terminal_width()
    if available and sum(widths) + _COLUMN_GAP * (len(widths) - 1) > available:
        return _format_wrapped_table(headers, cells, numeric, available)

    # Rich takes two milliseconds for a row, so it lays out only a table that must wrap.
    def pad(cell: str, header: str, width: int) -> str:
        spaces = " " * (width - cell_len(cell))
        return spaces + cell if header in numeric else cell + spaces

    return "\n".join((" " * _COLUMN_GAP).join(map(pad, line, headers, widths)).rstrip() for line in lines)


def _format_wrapped_table(headers: Sequence[str], rows: list[list[str]], numeric: Collection[str], width: int) -> str:
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=None, padding=(0, _COLUMN_GAP, 0, 0), pad_edge=False, show_header=any(headers))
    for header in headers:
        table.add_column(Text(header), justify="right" if header in numeric else "left", overflow="fold")
    for row in rows:
        # Rich would read a plain string as markup.
        table.add_row(*map(Text, row))

    # In a very narrow terminal, rich would drop columns.
    width = max(width, len(headers) * (_MIN_COLUMN_WIDTH + _COLUMN_GAP))
    console = Console(width=width, height=1)
    # Keep ids and other single words whole, provided that wrapping between words makes the table fit.
    if console.measure(table, options=console.options.update_width(sys.maxsize)).minimum <= width:
        for column in table.columns:
            column.no_wrap = not any(" " in str(cell) for cell in column.cells)
    lines = console.render_lines(table, pad=False)
    return "\n".join("".join(segment.text for segment in line).rstrip() for line in lines)
