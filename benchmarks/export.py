"""Measures how much longer `amlcompute export` takes for 500 computes than for 50.

Run it with `python -m benchmarks.export`. It exits with 1 if the ratio misses its target.
"""

import sys

from amlcompute_sandbox.emulator import seed

from .scaling import Measurement, add_clusters, compare, run_command

_SMALL_COUNT = 50
_LARGE_COUNT = 500
_MAX_RATIO = 10
_LATENCY_SECONDS = 0.1


def _measure_export(count: int) -> Measurement:
    """Run the whole command once, on a workspace with `count` clusters."""
    world = seed.seeded_world()
    add_clusters(world, seed.WORKSPACE, count)
    program, measurement = run_command(world, _LATENCY_SECONDS, ["export", "--workspace-id", seed.WORKSPACE])
    imported = program.count("import_=")
    if imported != count:
        sys.exit(f"error: the exported program should import {count} computes, but imports {imported}.")
    return measurement


if __name__ == "__main__":
    compare(_measure_export, "computes", _SMALL_COUNT, _LARGE_COUNT, _MAX_RATIO)
