"""The checks that the harness makes in this process can fail, and a timeout ends what a test started."""

import subprocess
import sys
from textwrap import dedent

import psutil
import pytest

from support.outside import writes
from support.shared import REPOSITORY


def test_the_convergence_check_finds_drift_and_state_that_disagrees_with_its_inputs(stack, outside, azure):
    stack.write('cluster("gpu", max_nodes=7, admin_username="admin", admin_user_password="correct horse")').deploy()

    outside.set_max_nodes("gpu", 2)
    with pytest.raises(AssertionError, match=r"after a refresh has changes: .*gpu': 'update'"):
        stack.demand_no_changes_in_process()

    deployed = stack.checkpoint.read_text()
    stack.checkpoint.write_text(deployed.replace('"Standard_DS3_v2"', '"Standard_DS2_v2"', 1))
    with pytest.raises(AssertionError, match=r"without a refresh has changes: .*gpu': 'replace'"):
        stack.demand_no_changes_in_process()

    stack.checkpoint.write_text(deployed)
    assert writes(azure) == [("PUT", "gpu")]


@pytest.mark.slow
def test_a_test_that_times_out_leaves_no_process_running(tmp_path):
    hanging_test = """
        import subprocess

        def test_hangs():
            subprocess.run(["sh", "-c", "sleep 600 & echo $! > grandchild; wait"])
    """
    (tmp_path / "test_hangs.py").write_text(dedent(hanging_test))
    plugin = ["-o", f"pythonpath={REPOSITORY / 'tests'}", "-p", "support.processes"]

    result = subprocess.run([sys.executable, "-m", "pytest", *plugin, "--timeout=3"], cwd=tmp_path, capture_output=True)

    assert result.returncode == pytest.ExitCode.TESTS_FAILED, result
    grandchild = int((tmp_path / "grandchild").read_text())
    assert not psutil.pid_exists(grandchild) or psutil.Process(grandchild).status() == psutil.STATUS_ZOMBIE
