from concurrent.futures import ThreadPoolExecutor
from threading import Event

from amlcompute_sandbox.emulator import seed
from amlcompute_sandbox.emulator.faults import Fault
from pulumi_amlcompute.arm.deadline import Deadline
from pulumi_amlcompute.arm.listings import SharedList
from pulumi_amlcompute.model import ids
from support.loopback import client_for, virtual_azure


def test_waiting_threads_share_one_new_listing_and_do_not_block_readers_of_the_old_one():
    azure, clock = virtual_azure()
    shared = SharedList(client_for(azure, clock), ids.parse(seed.WORKSPACE, ids.WORKSPACE))
    deadline = Deadline(clock, 99)
    first = shared.read_after(0, deadline)
    asleep = Event()
    wake = Event()
    clock.sleep = lambda seconds: (asleep.set(), wake.wait())

    with ThreadPoolExecutor(6) as pool:
        waiters = [pool.submit(shared.read_after, first.started, deadline, 5) for _ in range(5)]
        asleep.wait()
        try:
            assert pool.submit(shared.read_after, 0, deadline).result(timeout=60) is first
        finally:
            wake.set()

    assert len({each.result().started for each in waiters} - {first.started}) == 1
    assert len(azure.arm_requests) == 2


def test_a_list_whose_every_page_waits_for_the_rate_limit_is_still_read(bench):
    for name in ("one", "two", "three", "four"):
        bench.outside.make(name)
    bench.azure.cloud.page_size = 1
    handle = bench.azure.handle
    bench.azure.handle = lambda request: (bench.clock.sleep(6), handle(request))[1]
    bench.azure.faults.append(Fault("throttle", skip=3))
    shared = SharedList(bench.gpu.arm, ids.parse(seed.WORKSPACE, ids.WORKSPACE))

    assert len(shared.read_after(0, Deadline(bench.clock, 99)).computes) == 4
