"""A plain install, outside the checkout, runs the demo."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from pulumi_amlcompute.report.markdown import MARKER
from support.shared import REPOSITORY

UV = Path(sys.executable).with_name("uv")
TIME = r"\d{4}-\d\d-\d\d [\d:]{8} UTC"


def run(folder, *command):
    variables = {name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "VIRTUAL_ENV")}
    result = subprocess.run(command, cwd=folder, env=variables, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def demo_after_installing(folder, requirement):
    # uv splits the value of --constraints at spaces, which the path of a checkout may hold.
    shutil.copy(REPOSITORY / "constraints.txt", folder)
    run(folder, UV, "pip", "install", "--python", "env", "--constraints", "constraints.txt", requirement)
    # Whatever the shell's settings are, modules that the demo loads are compiled once and not in every process.
    return run(folder, "env", "-u", "PYTHONDONTWRITEBYTECODE", folder / "env" / "bin" / "amlcompute-sandbox", "demo")


def assert_the_readme_shows_its_report(output):
    printed = output.partition(f"{MARKER}\n")[2].partition("\n\n7. ")[0]
    section = (REPOSITORY / "README.md").read_text().partition("## In a pull request")[2].partition("\n## ")[0]
    quoted = "\n".join(re.findall(r"^> ?(.*)", section, re.MULTILINE))
    assert quoted.startswith("## Azure would refuse this")
    assert re.sub(TIME, "", printed) == re.sub(TIME, "", quoted)


def test_the_wheel_in_an_environment_made_by_venv(tmp_path):
    run(tmp_path, UV, "build", "--wheel", "--python", sys.executable, "--out-dir", "dist", REPOSITORY)
    run(tmp_path, sys.executable, "-m", "venv", "--without-pip", "env")
    (wheel,) = tmp_path.glob("dist/*.whl")
    output = demo_after_installing(tmp_path, wheel)
    assert "max_nodes" in output
    assert "preflight found that Azure would refuse it, and the old cluster was not deleted" in output
    assert_the_readme_shows_its_report(output)
    assert "No Azure was touched" in output


@pytest.mark.skipif(not (REPOSITORY / ".git").exists(), reason="this is not a git checkout")
def test_a_git_url_in_an_environment_made_by_uv(tmp_path):
    """This installs the last commit, without the changes in the working tree."""
    run(tmp_path, UV, "venv", "--python", sys.executable, "env")
    output = demo_after_installing(tmp_path, f"pulumi-amlcompute @ git+{REPOSITORY.as_uri()}")
    assert "max_nodes" in output
    assert "No Azure was touched" in output
