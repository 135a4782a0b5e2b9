"""The plugin's check of the Python on which Pulumi will start the dynamic provider."""

import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest

from pulumi_amlcompute import AmlComputeError
from pulumi_amlcompute_plugin.environment import check_environment
from support.stack import assert_mentions


@pytest.fixture
def other(tmp_path, monkeypatch):
    """An empty virtual environment, in the current folder."""
    monkeypatch.chdir(tmp_path)
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", "other"], check=True)
    return tmp_path / "other"


def install_version(virtualenv, number):
    (site_packages,) = virtualenv.glob("lib/*/site-packages")
    metadata = site_packages / f"pulumi_amlcompute-{number}.dist-info"
    metadata.mkdir()
    (metadata / "METADATA").write_text(f"Name: pulumi-amlcompute\nVersion: {number}\n")


def refusal(**variables):
    with pytest.raises(AmlComputeError) as caught:
        check_environment(variables)
    assert caught.value.code == "python-environment"
    assert_mentions(str(caught.value), "virtualenv", sys.prefix)
    return str(caught.value)


def test_the_python_is_chosen_as_pulumi_chooses_it(other):
    own_folder = str(Path(sys.executable).parent)
    other_python = str(other / "bin" / "python")

    check_environment({"PATH": own_folder})
    check_environment({"PATH": str(other / "bin"), "PULUMI_PYTHON_CMD": sys.executable})
    check_environment({"PULUMI_PYTHON_CMD": other_python, "PULUMI_RUNTIME_VIRTUALENV": sys.prefix})
    check_environment({"PATH": str(other / "bin"), "PULUMI_RUNTIME_TOOLCHAIN": "poetry"})

    assert other_python in refusal(PATH=str(other / "bin"))
    assert other_python in refusal(PATH=own_folder, PULUMI_PYTHON_CMD=other_python)
    assert other_python in refusal(PULUMI_PYTHON_CMD=sys.executable, PULUMI_RUNTIME_VIRTUALENV="other")


def test_a_missing_python_is_named(other):
    assert str(other.parent / "absent") in refusal(PULUMI_RUNTIME_VIRTUALENV="absent")
    assert "python3" in refusal(PATH=str(other))


def test_another_environment_with_the_same_version_is_accepted(other):
    install_version(other, version("pulumi-amlcompute"))
    check_environment({"PULUMI_RUNTIME_VIRTUALENV": "other"})


def test_another_version_is_refused(other):
    install_version(other, "0.0.1")
    assert_mentions(refusal(PULUMI_RUNTIME_VIRTUALENV="other"), "0.0.1", version("pulumi-amlcompute"))
