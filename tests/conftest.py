"""Options, markers and the fixtures that all tests share."""

import os
import sys

import psutil
import pytest
from hypothesis import HealthCheck, settings
from tools.language_host import REAL_HOST, with_real_host

from amlcompute_sandbox.emulator import seed
from amlcompute_sandbox.emulator.azure import Azure
from amlcompute_sandbox.emulator.cloud import Cloud
from amlcompute_sandbox.emulator.server import Emulator
from amlcompute_sandbox.engine.install import find_engine
from amlcompute_sandbox.isolation import sandbox_environment
from pulumi_amlcompute import AmlComputeError
from pulumi_amlcompute.arm.client import ArmClient
from support.driver import Bench
from support.guest import RUN_PREFIX, Guest, choose_sizes, require_provisioned_network
from support.outside import EmulatedOutside
from support.plugin_server import plugin_server
from support.probes import summarize
from support.processes import (
    FAST_STARTUP,
    pytest_timeout_set_timer,  # noqa: F401  (a hook, which pytest finds by its name)
    start_fork_server,
    stop_passing_on_ignored_signals,
)
from support.stack import Stack, has_passed

AZURE_TIMEOUT_SECONDS = 2 * 3600

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--azure", action="store_true", help="run the portable tests on a real subscription")
    parser.addoption("--full", action="store_true", help="run real previews after every `up`, and a real destroy")


def pytest_configure(config):
    if config.getoption("--azure") and not os.environ.get("AMLCOMPUTE_TEST_WORKSPACE_ID"):
        raise pytest.UsageError(
            "set AMLCOMPUTE_TEST_WORKSPACE_ID to the id of the workspace in which to create clusters"
        )
    Stack.full = config.getoption("--full") or config.getoption("--azure")
    is_first_process = not hasattr(config, "workerinput") and not os.environ.get("PYTEST_CURRENT_TEST")
    stop_passing_on_ignored_signals()
    if is_first_process and not Stack.full:
        os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [str(FAST_STARTUP), os.environ.get("PYTHONPATH")]))
    if is_first_process and "not engine" not in config.getoption("markexpr"):
        # Before any output is captured: a first build takes minutes, and shows its progress.
        engine = find_engine(lambda message: print(message, file=sys.__stderr__))
        if engine.has_stand_in_host and REAL_HOST.exists():
            engine = with_real_host(engine)
            # From now on `find_engine` returns that copy, also in the workers and in every sandbox that a test starts.
            os.environ["PATH"] = os.pathsep.join([str(engine.binary.parent), os.environ["PATH"]])
            os.environ.pop("AMLCOMPUTE_ENGINE", None)
        print(f"The engine is {engine.origin}.", file=sys.__stderr__)
        # The CLI and the language hosts live for seconds, so collecting their garbage is mostly wasted.
        os.environ.setdefault("GOGC", "400")
        # On macOS, system libraries crash in a forked process.
        if not Stack.full and sys.platform == "linux":
            start_fork_server(config)


def pytest_xdist_auto_num_workers():
    """Use three workers for every two cores, because a test on the engine waits for a third of its time."""
    if sys.platform != "linux" or "PYTEST_XDIST_AUTO_NUM_WORKERS" in os.environ:
        return None
    return len(psutil.Process().cpu_affinity()) * 3 // 2


def pytest_itemcollected(item):
    if "engine" in item.fixturenames:
        item.add_marker("engine")
    if item.config.getoption("--azure"):
        item.add_marker(pytest.mark.timeout(AZURE_TIMEOUT_SECONDS))


def pytest_collection_modifyitems(config, items):
    if config.getoption("--azure"):
        # Any other test could start a node, or write to a name that belongs to someone else.
        config.hook.pytest_deselected(items=[item for item in items if not item.get_closest_marker("portable")])
        items[:] = [item for item in items if item.get_closest_marker("portable")]


def pytest_report_header(config):
    if config.getoption("--azure"):
        return f"This run creates and deletes only clusters whose names start with {RUN_PREFIX}"
    return None


def pytest_terminal_summary(terminalreporter, config):
    if not config.getoption("--azure"):
        return
    reports = [report for outcome in ("passed", "failed", "skipped") for report in terminalreporter.getreports(outcome)]
    results = [value for report in reports for name, value in report.user_properties if name == "probe"]
    if results:
        terminalreporter.section("what the emulator assumes")
        terminalreporter.line(summarize(results))


@pytest.fixture(scope="session")
def engine():
    return find_engine(print)


@pytest.fixture
def emulator():
    with Emulator(Azure(Cloud(seed.seeded_world(), provisioning_seconds=0.05))) as server:
        yield server


@pytest.fixture
def azure(emulator):
    return emulator.azure


@pytest.fixture(scope="session")
def real_workspace():
    """The client for `--azure`, the workspace's id, and two VM sizes that have quota there."""
    arm = ArmClient.logged_in()
    workspace = os.environ["AMLCOMPUTE_TEST_WORKSPACE_ID"]
    try:
        require_provisioned_network(arm, workspace)
        sizes = choose_sizes(arm, workspace)
    except AmlComputeError as error:
        pytest.exit(str(error), pytest.ExitCode.USAGE_ERROR)
    # Ctrl-C can interrupt a test's own clean-up, so the run ends with one for all of its tests.
    with Guest(arm, workspace, sizes, RUN_PREFIX):
        yield arm, workspace, sizes


@pytest.fixture
def outside(request):
    """Someone else at work in the workspace. On Azure, the computes that the test created are deleted afterwards."""
    if not request.config.getoption("--azure"):
        yield EmulatedOutside(request.getfixturevalue("azure"))
        return
    with Guest(*request.getfixturevalue("real_workspace")) as guest:
        yield guest


@pytest.fixture
def no_plugin_download(monkeypatch):
    """Sends Pulumi's downloads of plugins to a loopback server, and fails the test if there was one."""
    with plugin_server() as server:
        monkeypatch.setenv("PULUMI_PLUGIN_DOWNLOAD_URL_OVERRIDES", server.override)
        yield
    assert server.requests == []


@pytest.fixture
def environment(request, tmp_path, emulator, engine, no_plugin_download):
    variables = sandbox_environment(tmp_path / "home", emulator, engine)
    # Users run without this switch, and with it a missing plugin goes unnoticed unless a resource needs it.
    del variables["PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION"]
    if request.config.getoption("--azure"):
        return {
            **os.environ,
            **{name: value for name, value in variables.items() if name.startswith(("PULUMI_", "PATH"))},
        }
    return variables


@pytest.fixture
def stack(request, tmp_path, environment, outside):
    """At the end, state must agree with Azure, and a destroy must leave nothing of the stack's."""
    failures = request.session.testsfailed
    stack = Stack(tmp_path / "project", environment, outside.workspace, prefix=outside.prefix, size=outside.size)
    yield stack
    if has_passed(request.session, failures):
        stack.assert_agrees_with(outside)
        stack.tear_down()
        assert outside.names() == outside.own


@pytest.fixture
def bench():
    return Bench()
