"""Runs the benchmark, and writes the raw measurements and the Markdown tables to a folder."""

import argparse
import json
import os
import signal
import socket
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path

from tools.language_host import with_real_host

from amlcompute_sandbox.engine.install import Engine, find_engine, find_yaml_host

from .measuring import InvalidRunError
from .plans import PLANS
from .tables import render_table
from .tools import TOFU_EXECUTABLE
from .trials import Trial, run_trial


def _run_benchmark(plan: Mapping[str, Sequence[Trial]], engine: Engine, tofu_prefix: Path, folder: Path) -> str:
    """Run the trials, and return the tables. Each run is written to `folder` as a line of JSON as soon as it ends."""
    folder.mkdir(parents=True, exist_ok=True)
    sections = []
    with (folder / "runs.jsonl").open("w") as log:
        for title, trials in plan.items():
            runs = []
            for trial in trials:
                label = f"{trial.tool}, {trial.clusters} x {trial.resource}, {trial.provisioning_seconds} s"
                for run in run_trial(trial, engine, tofu_prefix):
                    runs.append(run)
                    print(json.dumps(asdict(run)), file=log, flush=True)
                    print(f"{label}, {run.work}: {run.usage.seconds:.2f} s, {run.requests} requests", file=sys.stderr)
            sections.append(f"## {title}\n\n{render_table(runs)}\n")
    tables = "\n".join(sections)
    (folder / "tables.md").write_text(tables)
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
    parser.add_argument("plan", choices=PLANS, help="what to measure; `bench-tiny` only checks that the benchmark runs")
    parser.add_argument("peers", type=Path, help="a conda environment with opentofu and terraform-provider-azurerm")
    parser.add_argument("folder", type=Path, help="the folder to write the results to")
    options = parser.parse_args()
    if not (options.peers / TOFU_EXECUTABLE).exists():
        parser.error(f"{options.peers} has no OpenTofu. Run `make bench` with PEERS set to a new folder to install it.")
    # A background job ignores SIGINT, and so would Pulumi's plugins. Each command would wait 5 s for them to end.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    # Do this first, because it may have to download Pulumi.
    engine = with_real_host(find_engine(print))
    if not engine.has_yaml_host:
        find_yaml_host(print)
    with _block_internet_access():
        try:
            print(_run_benchmark(PLANS[options.plan], engine, options.peers.absolute(), options.folder))
        except InvalidRunError as error:
            sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
