"""Assembles the command. A verb's module holds only its options, so that help loads none of the libraries."""

import sys

import typer

from ..model.diagnostics import AmlComputeError
from .capacity import quota, sizes, usage
from .computes import list_computes, nodes, runs, show
from .convert import convert
from .doctor import doctor
from .export import export
from .operations import restart, start, stop, wait
from .report import report

app = typer.Typer(
    context_settings={
        "help_option_names": ["-h", "--help"],
        # Typer loads pydantic for a flag that has no default, even on its way to a verb's help.
        "default_map": dict.fromkeys(["help", "install_completion", "show_completion"], False),
    },
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command("list")(list_computes)
for verb in (show, nodes, runs, wait, start, stop, restart, sizes, usage, quota, doctor, report, export, convert):
    app.command()(verb)


@app.callback()
def _verbs() -> None:
    """Azure Machine Learning compute, beside Pulumi.

    The exit status is 0 if all is fine, 1 for a failure or a finding, and 2 for a wrong call.
    """


def main() -> None:
    try:
        app(prog_name="amlcompute")
    except AmlComputeError as error:
        from .printing import note, printable_lines

        if isinstance(error, ValueError):  # The client's word for a wrong call.
            note(f"error: {error}")
            sys.exit(2)
        sys.exit(printable_lines(f"error: {error}"))
