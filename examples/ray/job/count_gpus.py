"""Fails unless Ray finds the expected number of GPUs. Ray asks the GPU driver, so this tests the driver too."""

import argparse
import sys
import time

import ray

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--expect", type=int, required=True, help="nodes times GPUs per node")
parser.add_argument("--wait", type=float, default=300, help="seconds for the workers to join")
options = parser.parse_args()

ray.init(address="auto")
deadline = time.monotonic() + options.wait
while (found := int(ray.cluster_resources().get("GPU", 0))) < options.expect:
    if time.monotonic() > deadline:
        sys.exit(f"Ray has {found} of {options.expect} GPUs: a worker has not joined, or has no driver.")
    time.sleep(1)
print(f"Ray has {found} GPUs.")
