import asyncio
import socket

import pulumi
import pytest

from amlcompute_sandbox.emulator import seed
from pulumi_amlcompute import AmlCompute


class Echo(pulumi.runtime.Mocks):
    def new_resource(self, args):
        return f"{args.name}-id", args.inputs

    def call(self, args):
        raise AssertionError(args.token)


@pytest.mark.parametrize("preview", [False, True])
def test_under_mocks_nothing_touches_the_network(monkeypatch, preview):
    async def program():
        monkeypatch.setattr(socket.socket, "connect", None)
        pulumi.runtime.set_mocks(Echo(), preview=preview)
        cluster = AmlCompute("gpu", workspace_id=seed.WORKSPACE, vm_size="Standard_DS3_v2", max_nodes=8)
        other = AmlCompute.get("other", f"{seed.WORKSPACE}/computes/other")
        return await pulumi.Output.all(cluster.compute_name, cluster.max_nodes, other.urn.apply(bool)).future()

    assert asyncio.run(program()) == ["gpu", 8, True]
