"""With several computes in a workspace, reads may come from a cached list. Nothing is deleted because of that list."""

from support.driver import refused


def host_with_a_cached_list(bench):
    host = bench.gpu.new_host()
    for name in ("one", "two", "three"):
        bench.driver(name).plan(host, {}, preview=True, replace=False)
    bench.azure.requests.clear()
    bench.driver("four").plan(host, {}, preview=True, replace=False)
    assert [each for each in bench.azure.requests if each.method == "GET"] == []
    return host


def test_a_cluster_that_has_recovered_since_the_list_is_not_replaced(bench):
    bench.gpu.up()
    bench.outside.fail("gpu")
    bench.gpu.refresh()
    host = host_with_a_cached_list(bench)
    bench.outside.recover("gpu")

    assert bench.gpu.plan(host, {}, preview=False, replace=False)[0] == "same"


def test_a_rename_is_refused_if_the_name_was_taken_since_the_list(bench):
    bench.gpu.up()
    host = host_with_a_cached_list(bench)
    bench.outside.make("theirs")

    with refused("name-taken"):
        bench.gpu.plan(host, {"compute_name": "theirs"}, preview=False, replace=False)
