"""What a fleet costs in requests, and the workarounds for Pulumi's host that it relies on."""

import re
import time
from collections import Counter

from support.outside import writes

FLEET = 20
PROGRAM = """
    from pulumi.runtime.settings import SETTINGS

    for number in range({fleet}):
        cluster(f"cluster-{{number}}", vm_size="Standard_D8ds_v5", max_nodes={nodes})
    assert len(SETTINGS.outputs) < 4 * {fleet}, "host/outputs.py no longer works with this Pulumi SDK"
"""


def count_reads(stack, azure, *command):
    """Run a command, with no operation ending until the whole fleet's have begun. Return ARM's reads by kind."""
    azure.requests = []
    start = time.time()
    give_up_at = start + 120

    def clock():
        may_advance = len(writes(azure)) >= FLEET or time.time() > give_up_at
        return time.time() if may_advance else start

    azure.cloud.clock = clock
    stack.run(*command, "--parallel=100")
    assert time.time() < give_up_at, "host/workers.py no longer works with this Pulumi SDK"
    paths = (each.path for each in azure.arm_requests if each.method == "GET")
    return Counter(re.sub(r"(?<=computes/).*|(?<=Status)/.*", "", path).split("/")[-1] or "compute" for path in paths)


def test_a_fleet_is_written_at_once_shares_its_reads_and_previews_unchanged_with_no_request(stack, azure):
    azure.cloud.rate_limits = False
    azure.cloud.page_size = FLEET // 2
    up = ("up", "--yes", "--skip-preview")

    for nodes in (1, 0):
        reads = count_reads(stack.write(PROGRAM.format(fleet=FLEET, nodes=nodes)), azure, *up)
        assert len(writes(azure)) == FLEET
        # Each is read before its write, and read back from a list. The first and the last few are too few for a list.
        assert FLEET <= reads.pop("compute") <= FLEET * 1.5
        assert FLEET <= reads.pop("computeOperationsStatus") <= FLEET * 2
        del reads["computes"]
        assert set(reads.values()) <= {1}

    count_reads(stack, azure, "preview", "--expect-no-changes")
    assert azure.requests == []
    assert count_reads(stack, azure, "preview", "--expect-no-changes", "--refresh") == {"compute": 2, "computes": 2}

    reads = count_reads(stack, azure, "destroy", *up[1:])
    # A list proves neither that it is idle nor that it is gone. Pages that shift can cost another read.
    assert FLEET * 2 <= reads["compute"] <= FLEET * 3
    assert reads["computeOperationsStatus"] < FLEET
