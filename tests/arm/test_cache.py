"""The cache that lets threads share one request."""

import threading
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import pytest

from pulumi_amlcompute.arm.cache import Cache


def test_each_key_is_loaded_once_even_if_the_result_is_none():
    cache = Cache()
    load = mock.Mock(return_value=None)

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda key: cache.get(key, load), "ab" * 20))

    assert load.call_count == 2


def test_a_slow_key_does_not_delay_another():
    cache = Cache()
    both_loading = threading.Barrier(2, timeout=60)

    with ThreadPoolExecutor(2) as pool:
        assert set(pool.map(lambda key: cache.get(key, both_loading.wait), "ab")) == {0, 1}


def test_a_failure_is_not_kept():
    cache = Cache()
    load = mock.Mock(side_effect=[TimeoutError, "found"])

    with pytest.raises(TimeoutError):
        cache.get("key", load)

    assert cache.get("key", load) == "found"


def test_a_result_is_loaded_again_only_for_a_caller_who_needs_a_newer_one(bench):
    cache = Cache(bench.clock)
    load = mock.Mock(side_effect=["first", "second"])
    assert cache.peek("key") is None
    cache.get("key", load)

    bench.clock.sleep(10)

    assert [cache.get("key", load), cache.get("key", load, max_age=11), cache.peek("key")] == ["first"] * 3
    assert cache.get("key", load, max_age=10) == "second"
