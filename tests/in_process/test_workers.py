from concurrent.futures import ThreadPoolExecutor
from threading import Barrier, Event

from pulumi_amlcompute.host.internals.provider import widen_pool


def test_calls_queued_before_the_pool_is_widened_and_after_all_run_at_once():
    queued, widened, together = Event(), Event(), Barrier(30, timeout=60)

    def first():
        queued.wait()
        assert widen_pool()
        widened.set()
        together.wait()

    def call(started):
        started.set()
        together.wait()

    with ThreadPoolExecutor(4) as pool:
        calls = [pool.submit(first), *(pool.submit(together.wait) for _ in range(14))]
        queued.set()
        widened.wait()
        for started in (Event() for _ in range(15)):
            calls.append(pool.submit(call, started))
            started.wait(60)

    assert [each.exception() for each in calls] == [None] * 30


def test_outside_a_pool_nothing_is_widened():
    assert widen_pool() is False
