"""Runs the benchmark, and writes its runs, tables and chart into a folder."""

import argparse
import json
import os
import socket
import sys
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TextIO

from amlcompute_sandbox.engine.install import find_engine

from .chart import draw
from .measuring import WrongResult
from .startup import startup_ratios
from .tables import TOOLS, Figures, fleet_table, targets_table, times_table, usage_table
from .tools import OURS
from .trials import Trial, runs_of

_FLEET_WORKSPACES = 5


@dataclass(frozen=True)
class Scale:
    sizes: tuple[int, ...]
    provisioning_seconds: tuple[float, ...]
    fleets: tuple[int, int]
    repeats: int
    """Of each preview, at each provisioning time."""


FULL = Scale((1, 20, 100), (7, 13, 19), (50, 500), 2)
TINY = Scale((3,), (0.5,), (1, 10), 1)


def _measured(trials: Iterable[Trial], repeats: int, peers: Path, log: TextIO) -> Figures:
    engine, runs = find_engine(print), []
    for trial in trials:
        for run in runs_of(trial, repeats, engine, peers):
            runs.append(run)
            print(json.dumps(asdict(run)), file=log, flush=True)
            what = f"{trial.tool}, {trial.clusters} at {trial.provisioning_seconds} s, {run.work}"
            print(f"{what}: {run.usage.seconds:.2f} s, {run.requests} requests", file=sys.stderr)
    return Figures(runs)


def _benchmark(scale: Scale, peers: Path, folder: Path) -> str:
    starts = startup_ratios(scale.repeats * 5)
    # The tools take turns, so that a slow spell of the machine falls on all of them.
    trials = (Trial(tool, size, each) for size in scale.sizes for each in scale.provisioning_seconds for tool in TOOLS)
    fleets = (Trial(OURS, size, scale.provisioning_seconds[0], _FLEET_WORKSPACES) for size in scale.fleets)
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "runs.jsonl").open("w") as log:
        print(json.dumps(starts), file=log)
        figures, fleet = _measured(trials, scale.repeats, peers, log), _measured(fleets, 1, peers, log)
    tables = [targets_table(figures, fleet, starts), times_table(figures), usage_table(figures), fleet_table(fleet)]
    (folder / "tables.md").write_text("\n\n".join(tables) + "\n")
    draw(figures, folder / "performance.svg")
    return "\n\n".join(tables)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("peers", type=Path, help="a conda environment with opentofu and terraform-provider-azurerm")
    parser.add_argument("folder", type=Path, help="where the results go")
    parser.add_argument("--tiny", action="store_true", help="only check that it works; the figures mean nothing")
    options = parser.parse_args()
    find_engine(print)
    # azurerm defaults to the public cloud. A proxy that never listens leaves every tool with loopback alone.
    with socket.socket() as nowhere:
        nowhere.bind(("127.0.0.1", 0))
        proxy = f"http://127.0.0.1:{nowhere.getsockname()[1]}"
        os.environ.update(dict.fromkeys(["HTTPS_PROXY", "HTTP_PROXY", "https_proxy", "http_proxy"], proxy))
        try:
            print(_benchmark(TINY if options.tiny else FULL, options.peers.absolute(), options.folder))
        except WrongResult as error:
            sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
