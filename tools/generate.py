"""Writes the generated files. `make docs` runs it, and a test fails while one of them is out of date."""

import argparse
import subprocess
import sys
from pathlib import Path

from pulumi_amlcompute.model.schema.cluster import ClusterSpec
from pulumi_amlcompute.model.schema.instance import InstanceSpec
from pulumi_amlcompute_plugin.schema import SCHEMA_FILE

from .command_page import render_command_page
from .constructors import render_resources, update_component
from .diagnostics_page import render_diagnostics_page
from .plugin_schema import render_schema
from .reference_page import update_reference

REPOSITORY = Path(__file__).resolve().parents[1]
RESOURCES = REPOSITORY / "provider/pulumi_amlcompute/resources/generated.py"
TRAINING_CLUSTER = REPOSITORY / "components/pulumi_amlcompute_components/training.py"
PERSONAL_INSTANCE = REPOSITORY / "components/pulumi_amlcompute_components/personal.py"
REFERENCE = REPOSITORY / "docs/reference.md"
COMMAND = REPOSITORY / "docs/command.md"
DIAGNOSTICS = REPOSITORY / "docs/diagnostics.md"


def _run_ruff(source: str, path: Path) -> str:
    """Return the source with its imports tidied, formatted as `make lint` expects."""
    for command in (["check", "--fix-only", "--select", "F401,I,UP039"], ["format"]):
        ruff = [sys.executable, "-m", "ruff", *command, "--quiet", "--stdin-filename", str(path)]
        source = subprocess.check_output(ruff, input=source, encoding="utf-8", cwd=REPOSITORY)
    return source


def _generate_code() -> dict[Path, str]:
    sources = {RESOURCES: render_resources()}
    for path, spec in ((TRAINING_CLUSTER, ClusterSpec), (PERSONAL_INSTANCE, InstanceSpec)):
        sources[path] = update_component(path.read_text("utf-8"), spec)
    return {path: _run_ruff(source, path) for path, source in sources.items()}


def _generate_pages() -> dict[Path, str]:
    return {
        REFERENCE: update_reference(REFERENCE.read_text("utf-8")),
        COMMAND: render_command_page(),
        DIAGNOSTICS: render_diagnostics_page(),
        SCHEMA_FILE: render_schema(),
    }


GENERATORS = {"code": _generate_code, "pages": _generate_pages}


def generate() -> dict[Path, str]:
    """Return the up-to-date text of each file, without writing anything."""
    return _generate_code() | _generate_pages()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m tools.generate", description=__doc__)
    parser.add_argument("files", choices=GENERATORS, help="which files to write")
    for file, text in GENERATORS[parser.parse_args().files]().items():
        file.write_text(text, "utf-8")
