"""The command itself: help, the version, invalid arguments and errors."""

import subprocess
import sys
from importlib.metadata import version

import pytest
from typer.testing import CliRunner

from pulumi_amlcompute import AmlComputeError
from pulumi_amlcompute.cli import main
from support.reporting import NO_LOGIN, run_report

HELP = """
import sys
from pulumi_amlcompute.cli.main import main
try:
    main()
finally:
    print(*sorted({"azure", "pulumi", "pydantic", "requests", "rich", "yaml"} & sys.modules.keys()), file=sys.stderr)
"""


@pytest.mark.parametrize("arguments", [["--help"], ["report", "--help"], ["stop", "--help"], ["--version"]])
def test_help_and_version_load_no_large_library(arguments):
    result = subprocess.run([sys.executable, "-c", HELP, *arguments], capture_output=True, text=True)
    assert (result.returncode, result.stderr.strip()) == (0, "")
    assert "amlcompute" in result.stdout


def test_version_prints_the_installed_version():
    result = CliRunner().invoke(main.app, ["--version"])
    assert (result.exit_code, result.stdout) == (0, f"amlcompute {version('pulumi-amlcompute')}\n")


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        (["--fail-on", "delete,cost"], "'cost'"),
        (["--cost-limit", "nan"], "--cost-limit"),
        (["--cost-limit", "-1"], "--cost-limit"),
        (["--output", "yaml"], "markdown"),
    ],
)
def test_an_invalid_argument_exits_2_and_prints_no_report(arguments, named):
    result = run_report(NO_LOGIN, "", *arguments)
    assert (result.exit_code, result.stdout) == (2, "")
    assert named in result.stderr


def test_a_failure_is_a_message_and_not_a_traceback(monkeypatch, capsys):
    def fail(**_):
        raise AmlComputeError("The cause.", "The remedy.", code="some-code")

    monkeypatch.setattr(main, "app", fail)
    with pytest.raises(SystemExit, match=r"^1$"):
        main.main()
    assert capsys.readouterr().err == "error: [some-code] The cause. The remedy.\n"
