"""A wait reads once more just before its time limit, and starts no write for which there is no time left."""

from pulumi_amlcompute.model.settings import Settings
from support.driver import refused
from support.outside import writes

LIMIT = 600


def test_an_operation_that_ends_just_before_the_limit_is_seen(bench):
    bench.gpu.options = {"timeouts": {"create": LIMIT, "delete": LIMIT}}
    bench.azure.cloud.provisioning_seconds = LIMIT - 1.5

    assert bench.gpu.up() == "create"
    bench.gpu.destroy()

    assert bench.outside.names() == set()


def test_no_delete_starts_if_the_jobs_end_just_before_the_limit(bench, monkeypatch):
    bench.gpu.options = {"timeouts": {"delete": LIMIT}}
    bench.gpu.up()
    bench.outside.run_jobs("gpu", "train")
    bench.gpu.settings = Settings(when_busy="wait")
    jobs_end_at = bench.clock.seconds + LIMIT - 1.5

    def sleep(seconds):
        bench.clock.seconds += seconds
        if bench.clock.seconds > jobs_end_at:
            bench.outside.run_jobs("gpu")

    monkeypatch.setattr(bench.clock, "sleep", sleep)
    bench.azure.requests.clear()
    with refused("timed-out") as caught:
        bench.gpu.destroy()

    assert jobs_end_at < bench.clock.seconds < jobs_end_at + 1.5
    assert "pulumi refresh" not in str(caught.value)
    assert writes(bench.azure) == []
