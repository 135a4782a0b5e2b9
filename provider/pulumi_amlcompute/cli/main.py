"""The entry point of `amlcompute`. It registers the verbs, and turns an error into a message and an exit status."""

import gc
import sys
import warnings
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from ..model.diagnostics import AmlComputeError
from .access import access
from .capacity import quota, sizes, usage
from .comment import comment
from .computes import list_computes, nodes, restart, runs, show, start, stop, uses, wait
from .convert import convert, export
from .doctor import doctor
from .printing import discard_stream, print_note, print_output
from .report import report

_OBJECTS_BETWEEN_COLLECTIONS = 100_000


class _Verb(TyperCommand):
    """A verb whose help shows an argument as `FILE`, where Typer would show `{FILE}` and `FILE <list[Path]>`."""

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        return [piece.replace("{", "").replace("}", "") for piece in super().collect_usage_pieces(ctx)]

    def format_options(self, ctx: Any, formatter: Any) -> None:
        sections: dict[str, list[tuple[str, str]]] = {"Arguments": [], "Options": []}
        for parameter in self.get_params(ctx):
            if record := parameter.get_help_record(ctx):
                name, meaning = record
                if parameter.param_type_name == "argument":
                    sections["Arguments"].append((parameter.metavar or name, meaning))
                else:
                    sections["Options"].append((name, meaning))
        for title, rows in sections.items():
            if rows:
                with formatter.section(title):
                    formatter.write_dl(rows)


app = typer.Typer(
    context_settings={
        "help_option_names": ["-h", "--help"],
        # Typer loads pydantic for any flag that has no entry here, even when it only prints a verb's help.
        "default_map": dict.fromkeys(["help", "version", "install_completion", "show_completion"], False),
    },
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command("list", cls=_Verb)(list_computes)
for verb in (show, nodes, runs, uses, wait, start, stop, restart, sizes, usage, quota):
    app.command(cls=_Verb)(verb)
for verb in (doctor, access, report, comment, export, convert):
    app.command(cls=_Verb)(verb)


def _print_version(requested: bool) -> None:
    if requested:
        from importlib.metadata import version

        print_output(f"amlcompute {version('pulumi-amlcompute')}")
        raise typer.Exit


Version = Annotated[bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")]


@app.callback()
def _global_options(version: Version = False) -> None:
    """Inspect and operate Azure Machine Learning compute. To create or change a compute, use `pulumi up`.

    The login comes from the ARM_* variables or from `az login`. Stack config is not read.

    The exit status is 0 for success, 1 for a failure or a finding, and 2 for invalid arguments.
    """


def _print_warning(message: Warning | str, *location: object, **options: object) -> None:
    """Print a warning from the client without the file and line that Python would add."""
    print_note(f"warning: {message}")


def main() -> None:
    # Most objects live as long as the command does. By default, Python looks for garbage after every 700 new ones.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    try:
        _run()
    except AmlComputeError as error:
        print_note(f"error: {error}")
        # The client's error for an invalid argument is also a ValueError.
        sys.exit(2 if isinstance(error, ValueError) else 1)


def _run() -> None:
    """Run the verb. Raise AmlComputeError also for a failure of the machine, which can happen anywhere."""
    try:
        with warnings.catch_warnings():
            warnings.showwarning = _print_warning
            app(prog_name="amlcompute")
    except OSError as error:  # For example, Typer could not write the help.
        if sys.stdout:
            discard_stream(sys.stdout)
        cause = f"The operating system reported an error ({error})."
        raise AmlComputeError(cause, "Correct that, and run the command again.", code="system-error") from None
    except MemoryError:
        pass  # Leaving this block frees the memory that the message needs.
    else:
        return
    raise AmlComputeError(
        "The command ran out of memory.", "Free some memory, or use a smaller file.", code="out-of-memory"
    )
