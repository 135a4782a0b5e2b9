"""Runs the benchmark, and writes the raw measurements, the Markdown tables and the chart to a folder."""

import argparse
import json
import os
import socket
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TextIO

from amlcompute_sandbox.engine.install import find_engine

from .chart import draw_chart
from .measuring import InvalidRunError
from .results import Results
from .startup import measure_startup_ratios
from .tables import render_tables
from .tools import OURS, TOOLS
from .trials import Trial, run_trial

_FLEET_WORKSPACES = 5


@dataclass(frozen=True)
class Settings:
    """How much the benchmark measures."""

    cluster_counts: tuple[int, ...]
    """The numbers of clusters at which the tools are compared."""
    provisioning_seconds: tuple[float, ...]
    """The emulator's provisioning times. Each cluster count is measured at each of them."""
    fleet_sizes: tuple[int, int]
    """A small and a large number of clusters, to show how this provider alone scales."""
    preview_repeats: int
    """How often each preview runs at each provisioning time."""
    startup_repeats: int


FULL = Settings(
    cluster_counts=(1, 20, 100),
    provisioning_seconds=(7, 13, 19),
    fleet_sizes=(50, 500),
    preview_repeats=2,
    startup_repeats=10,
)
TINY = Settings(
    cluster_counts=(3,),
    provisioning_seconds=(0.5,),
    fleet_sizes=(1, 10),
    preview_repeats=1,
    startup_repeats=5,
)


def _run_trials(trials: Iterable[Trial], preview_repeats: int, tofu_prefix: Path, log: TextIO) -> Results:
    """Run the trials, and write each run to `log` as a line of JSON as soon as it ends."""
    engine = find_engine(print)
    runs = []
    for trial in trials:
        for run in run_trial(trial, preview_repeats, engine, tofu_prefix):
            runs.append(run)
            print(json.dumps(asdict(run)), file=log, flush=True)
            label = f"{trial.tool}, {trial.clusters} clusters, {trial.provisioning_seconds} s provisioning, {run.work}"
            print(f"{label}: {run.usage.seconds:.2f} s, {run.requests} requests", file=sys.stderr)
    return Results(runs)


def _run_benchmark(settings: Settings, tofu_prefix: Path, folder: Path) -> str:
    """Measure everything, write the results to `folder`, and return the tables."""
    startup_ratios = measure_startup_ratios(settings.startup_repeats)
    # Alternate between the tools, so that a period in which the machine is slow affects them all.
    comparison_trials = [
        Trial(tool, clusters, seconds)
        for clusters in settings.cluster_counts
        for seconds in settings.provisioning_seconds
        for tool in TOOLS
    ]
    fleet_trials = [
        Trial(OURS, clusters, settings.provisioning_seconds[0], _FLEET_WORKSPACES) for clusters in settings.fleet_sizes
    ]
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "runs.jsonl").open("w") as log:
        print(json.dumps(startup_ratios), file=log)
        comparison = _run_trials(comparison_trials, settings.preview_repeats, tofu_prefix, log)
        fleet = _run_trials(fleet_trials, preview_repeats=1, tofu_prefix=tofu_prefix, log=log)
    tables = render_tables(comparison, fleet, startup_ratios)
    (folder / "tables.md").write_text(tables + "\n")
    draw_chart(comparison, folder / "performance.svg")
    return tables


@contextmanager
def _block_internet_access() -> Iterator[None]:
    """Send all traffic except loopback to a proxy port that never listens. azurerm defaults to the public cloud."""
    with socket.socket() as reserved_port:
        reserved_port.bind(("127.0.0.1", 0))
        proxy = f"http://127.0.0.1:{reserved_port.getsockname()[1]}"
        for name in ("HTTPS_PROXY", "HTTP_PROXY", "https_proxy", "http_proxy"):
            os.environ[name] = proxy
        yield


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("peers", type=Path, help="a conda environment with opentofu and terraform-provider-azurerm")
    parser.add_argument("folder", type=Path, help="the folder to write the results to")
    parser.add_argument("--tiny", action="store_true", help="only check that the benchmark runs; ignore its results")
    options = parser.parse_args()
    settings = TINY if options.tiny else FULL
    # Do this first, because it may have to download Pulumi.
    find_engine(print)
    with _block_internet_access():
        try:
            print(_run_benchmark(settings, options.peers.absolute(), options.folder))
        except InvalidRunError as error:
            sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
