"""The command's verbs."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import typer
import yaml
from rich.cells import cell_len

from amlcompute_sandbox.emulator import seed
from pulumi_amlcompute.cli.main import app
from pulumi_amlcompute.workspace import Compute
from support.capacity import set_limit, use_recorded_capacity
from support.shared import needs_shared

A100, A100_FAMILY = "Standard_NC24ads_A100_v4", "standardNCADSA100v4Family"
COMMAND = Path(sys.executable).with_name("amlcompute")
READS = ["list", "show gpu", "nodes gpu", "runs gpu", "wait gpu", "sizes", "usage --all", "quota"]


@pytest.fixture
def busy(bench, box):
    bench.gpu.up(vm_size=A100, tags={"team": "vision"}, description="視覚モデルの訓練" * 12)
    bench.outside.run_jobs("gpu", "sleepy_turtle_4x1k9q2m7z", "0f8fad5b-d9cb-469f-a165-70867728950e")
    bench.outside.queue_jobs("gpu", "next", tags={"a": "b=c"}, createdUtc="2030-01-02T04:04:05.1234567+01:00")


def test_each_verb_prints_its_table(amlcompute, bench, busy):
    bench.driver("quota", "WorkspaceQuota").up(limits={A100_FAMILY: 96})

    assert amlcompute("list").rows == [
        ["NAME", "TYPE", "STATE", "SIZE", "NODES"],
        ["dev-box", "instance", "Running", "STANDARD_DS3_V2", "-"],
        ["gpu", "cluster", "Succeeded", A100.upper(), "2/4"],
    ]
    assert ["node_counts", "running=2"] in amlcompute("show", "gpu").rows
    assert amlcompute("nodes", "gpu").rows[1][1:] == [
        "running",
        "192.0.2.3:50000",
        "sleepy_turtle_4x1k9q2m7z",
    ]
    assert amlcompute("runs", "gpu", "--tag", "a=b=c").rows[1:] == [["next", "Queued", "2030-01-02T03:04Z", "-"]]
    assert [A100_FAMILY, "384", "96"] in amlcompute("quota").rows
    gpus = amlcompute("sizes", "--gpu").rows
    assert [A100, "24", "220", "1xA100-80GB", "3.67", "2", "-"] in gpus
    assert ["Standard_NC6s_v3", "6", "112", "1xV100-16GB", "3.06", "0", "retired"] in gpus
    assert all(row[0].startswith("Standard_N") for row in gpus[1:])
    assert [A100, "24", "220", "1xA100-80GB", "0.74", "12", "-"] in amlcompute("sizes", "--low-priority").rows


def test_sizes_marks_a_restricted_series_and_a_spot_price(amlcompute):
    as_json = json.loads(amlcompute("sizes", "-o", "json").out)
    restricted = {each["name"] for each in as_json if each["capacity_restricted"]}
    assert restricted == {"Standard_DS2_v2", "Standard_DS3_v2", "Standard_DS4_v2"}
    dedicated = amlcompute("sizes")
    assert {row[0] for row in dedicated.rows if row[-2].endswith("*")} == restricted
    assert "Spot" not in dedicated.err
    assert "Spot" in amlcompute("sizes", "--low-priority").err


@pytest.mark.parametrize(("used", "filled"), [(0, 0), (1, 1), (192, 10), (383, 19), (384, 20), (500, 20)])
def test_a_bar_shows_any_use_and_is_full_only_at_the_limit(amlcompute, bench, used, filled):
    set_limit(bench.world, A100_FAMILY, 384, used)
    result = amlcompute("usage")
    assert [A100_FAMILY, str(used), "384", f"[{'#' * filled}{'.' * (20 - filled)}]"] in result.rows
    assert "NCSv3" not in result.out


@pytest.mark.parametrize("call", READS)
def test_json_and_yaml_hold_the_same_and_folding_loses_nothing(amlcompute, busy, monkeypatch, call):
    as_json = json.loads(amlcompute(*call.split(), "-o", "json").out)
    assert as_json
    assert yaml.safe_load(amlcompute(*call.split(), "--output", "YAML").out) == as_json

    piped = amlcompute(*call.split()).out
    for columns in (80, 60):
        monkeypatch.setenv("COLUMNS", str(columns))
        fitted = amlcompute(*call.split()).out
        assert max(map(cell_len, fitted.splitlines())) <= columns
        assert sorted("".join(fitted.split())) == sorted("".join(piped.split()))


@needs_shared
@pytest.mark.parametrize("call", ["sizes", "sizes --gpu", "sizes --low-priority", "usage", "usage --all", "quota"])
def test_azures_own_lists_fit_80_columns_unfolded(amlcompute, bench, call):
    use_recorded_capacity(bench.world)
    lines = amlcompute(*call.split()).out.splitlines()
    assert len(lines) > 10
    assert max(map(len, lines)) <= 80


def test_an_id_stays_whole_where_folding_prose_is_enough(amlcompute, bench, busy, monkeypatch):
    run = "0f8fad5b-d9cb-469f-a165-70867728950f"
    bench.outside.queue_jobs("gpu", run, displayName="fine-tune the vision model on all of the new pictures")
    monkeypatch.setenv("COLUMNS", "80")
    assert run in amlcompute("runs", "gpu").out


@pytest.mark.parametrize("columns", [1, 20, 40])
@pytest.mark.parametrize("call", ["sizes", "show gpu", "runs gpu"])
def test_a_very_narrow_terminal_loses_nothing(amlcompute, busy, monkeypatch, call, columns):
    piped = amlcompute(*call.split()).out
    monkeypatch.setenv("COLUMNS", str(columns))
    assert sorted("".join(amlcompute(*call.split()).out.split())) == sorted("".join(piped.split()))


def test_a_long_row_stays_on_one_plain_line_in_a_pipe(amlcompute, bench, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "dumb")
    words = ["[bold]word[/bold]", ":tada:"] * 8
    bench.gpu.up(description=" ".join(words))
    assert ["description", *words] in amlcompute("show", "gpu").rows


def test_the_help_offers_completion(amlcompute):
    assert "--install-completion" in amlcompute("--help").out


def test_the_help_names_each_argument_without_a_python_type_or_braces(amlcompute):
    helps = {verb: amlcompute(verb, "--help").out for verb in typer.main.get_command(app).commands}
    assert helps["convert"].startswith("Usage: amlcompute convert [OPTIONS] FILE...\n")
    assert re.search(r"^Arguments:\n  FILE  \w", helps["convert"], re.MULTILINE)
    assert [verb for verb, text in helps.items() if re.search(r"<[\w\[\]]+>|[{}]", text)] == []


def test_usage_does_not_call_limits_of_0_no_limits(amlcompute, bench):
    for row in bench.world.usages:
        row.update(limit=0, currentValue=0)
    result = amlcompute("usage")
    assert result.out == ""
    assert "above 0" in result.err


def test_the_json_output_is_the_clients_result(amlcompute, workspace, busy):
    assert Compute.model_validate_json(amlcompute("show", "gpu", "-o", "json").out) == workspace.compute("gpu")


def test_nothing_to_list_leaves_a_pipe_empty(amlcompute):
    result = amlcompute("list")
    assert (result.status, result.out) == (0, "")
    assert "computes" in result.err
    assert amlcompute("list", "-o", "json").out == "[]\n"


def test_text_from_azure_stays_text(amlcompute, bench):
    text = "[red]a\x1b[2J\nb"
    bench.gpu.up(description=text)
    assert ["description", r"[red]a\x1b[2J\nb"] in amlcompute("show", "gpu").rows
    bench.outside.fail("gpu", text)
    assert "gpu" in amlcompute("list").err
    failed = amlcompute("wait", "gpu")
    assert failed.status == 1
    assert r"[red]a\x1b[2J" in failed.err


def test_switching_prints_progress_beside_the_result(amlcompute, bench, box):
    bench.outside.run_jobs("dev-box", "train")
    assert amlcompute("stop", "dev-box").status == 1
    stopped = amlcompute("stop", "dev-box", "--force", "-o", "json")
    assert json.loads(stopped.out)["state"] == "Stopped"
    assert "dev-box" in stopped.err
    assert ["state", "Starting"] in amlcompute("start", "dev-box", "--no-wait").rows
    late = amlcompute("wait", "dev-box", "--timeout", "2")
    assert late.status == 1
    assert re.search(r"^error: \[[a-z-]+\] .*\b2 ?s", late.err, re.MULTILINE)
    assert ["state", "Running"] in amlcompute("restart", "dev-box").rows


@pytest.mark.parametrize(
    "where",
    [
        ["--workspace-id", seed.MANAGED_WORKSPACE],
        ["-g", "sandbox", "-w", "managed"],
        ["--resource-group", "sandbox", "--workspace-name", "managed", "--subscription", seed.SUBSCRIPTION],
    ],
)
def test_options_name_the_workspace_before_the_config_does(amlcompute, bench, box, where):
    bench.gpu.up(workspace_id=seed.MANAGED_WORKSPACE)
    assert [row[0] for row in amlcompute("list", *where).rows] == ["NAME", "gpu"]


@pytest.mark.parametrize(
    ("call", "status", "named"),
    [
        ("show dev-bx", 1, "'dev-box'"),
        ("runs box", 1, "'dev-box'"),
        ("list -g sandbox -w nowhere", 1, "'nowhere'"),
        ("show a -g sandbox", 2, "-g and -w"),
        (f"show a --subscription {seed.SUBSCRIPTION}", 2, "-g and -w"),
        ("list --subscription Production", 2, "GUID"),
        ("list -w workspace", 2, "-g and -w"),
        ("list -g nowhere", 1, "ResourceGroupNotFound"),
        (f"list -g sandbox --workspace-id {seed.WORKSPACE}", 2, "--workspace-id"),
        ("access dev-bx", 1, "'dev-box'"),
        (f"list -w a --workspace-id {seed.WORKSPACE}", 2, "--workspace-id"),
        ("list --workspace-id workspace", 2, "/subscriptions/"),
        ("list -g a/b -w c", 2, "'a/b'"),
        ("list -o xml", 2, "yaml"),
        ("show a/b", 2, "'a/b'"),
        ("sizes -l east/us", 2, "'east/us'"),
        ("runs dev-box --status done", 2, "Queued"),
        ("runs dev-box --tag a=1 --tag a=2", 2, "--tag"),
        ("wait dev-box --timeout nan", 2, "timeout"),
    ],
)
def test_a_failure_exits_1_and_an_invalid_argument_2(amlcompute, box, call, status, named):
    result = amlcompute(*call.split())
    assert (result.status, result.out) == (status, "")
    assert named in result.err
    # Typer prints a mistake in the options' syntax in its own way.
    assert re.match(r"error: \[[a-z-]+\] |Usage: amlcompute", result.err)


def test_with_no_workspace_the_three_ways_are_named(amlcompute):
    Path("config.json").unlink()
    result = amlcompute("list")
    assert result.status == 2
    assert all(way in result.err for way in ("--workspace-id", "-g with -w", "config.json"))


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("si", ["sizes"]),
        ("sizes --g", ["--gpu"]),
        ("stop de", ["dev-box"]),
        ("stop -g sandbox -w managed de", []),
        ("stop -g sandbox -w nowhere de", []),
        ("stop -g sandbox de", []),
    ],
)
def test_the_shell_completes_verbs_options_and_names(amlcompute, box, monkeypatch, typed, offered):
    monkeypatch.setenv("_AMLCOMPUTE_COMPLETE", "complete_bash")
    monkeypatch.setenv("COMP_WORDS", f"amlcompute {typed}")
    monkeypatch.setenv("COMP_CWORD", str(len(typed.split())))
    result = amlcompute()
    assert (result.status, result.out.split(), result.err) == (0, offered, "")


def test_the_installed_command_logs_in_and_succeeds_if_its_output_pipe_is_closed(environment, outside):
    outside.make("gpu")
    command = [COMMAND, "list", "-g", "sandbox", "-w", "workspace"]
    listed = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert (listed.returncode, listed.stderr, listed.stdout.splitlines()[1].split()[0]) == (0, "", "gpu")

    reader, writer = os.pipe()
    os.close(reader)
    unread = subprocess.run(command, env=environment, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (unread.returncode, unread.stderr) == (0, b"")
