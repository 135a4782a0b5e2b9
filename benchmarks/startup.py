"""Measures how long the `amlcompute` command and the package take to start, as multiples of `import pulumi`."""

import statistics
import subprocess
import sys
import time
from pathlib import Path

SHOW_HELP = "amlcompute --help"
IMPORT_PACKAGE = "import pulumi_amlcompute"
IMPORT_CLASS = "from pulumi_amlcompute import AmlCompute"
_BASELINE = "import pulumi"


def measure_startup_ratios(repeats: int) -> dict[str, float]:
    """Run each command in turn in a new interpreter, and return its median time divided by the baseline's."""
    commands = {code: [sys.executable, "-c", code] for code in (_BASELINE, IMPORT_PACKAGE, IMPORT_CLASS)}
    commands[SHOW_HELP] = [str(Path(sys.executable).with_name("amlcompute")), "--help"]
    timings: dict[str, list[float]] = {name: [] for name in commands}
    for _ in range(repeats):
        for name, command in commands.items():
            started = time.perf_counter()
            subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
            timings[name].append(time.perf_counter() - started)
    baseline_seconds = statistics.median(timings.pop(_BASELINE))
    return {name: statistics.median(seconds) / baseline_seconds for name, seconds in timings.items()}
