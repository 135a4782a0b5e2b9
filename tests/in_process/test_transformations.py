"""The hidden inputs and the engine's options describe a resource as it is after every transformation."""

import asyncio

import pulumi
import pytest
from pulumi.runtime.mocks import MockMonitor

from amlcompute_sandbox.emulator import seed
from pulumi_amlcompute import AmlCompute
from pulumi_amlcompute.host.keys import REFUSAL_FILE

COMPUTE_ID = f"{seed.WORKSPACE}/computes/gpu"


class Echo(pulumi.runtime.Mocks):
    def new_resource(self, args):
        # With no id, a preview shows the resource as new.
        return None, args.inputs

    def call(self, args):
        raise AssertionError(args.token)


class RecordingMonitor(MockMonitor):
    def __init__(self):
        super().__init__(Echo())
        self.requests = {}

    def RegisterResource(self, request):
        self.requests[request.name] = request
        return super().RegisterResource(request)

    def ReadResource(self, request):
        self.requests[request.name] = request
        return super().ReadResource(request)


def preview(program):
    """Return what the engine is sent for each resource, by name."""
    monitor = RecordingMonitor()

    async def run():
        pulumi.runtime.set_mocks(monitor.mocks, preview=True, monitor=monitor)
        await pulumi.runtime.stack.run_pulumi_func(program)

    asyncio.run(run())
    return monitor.requests


def cluster(opts, **arguments):
    return AmlCompute("gpu", workspace_id=seed.WORKSPACE, vm_size="Standard_DS3_v2", opts=opts, **arguments)


def on_resource(transformation):
    return pulumi.ResourceOptions(transformations=[transformation])


def on_parent(transformation):
    return pulumi.ResourceOptions(parent=pulumi.ComponentResource("a:b:C", "parent", opts=on_resource(transformation)))


def on_stack(transformation):
    pulumi.runtime.register_stack_transformation(transformation)


def new_resource():
    return pulumi.CustomResource("test:index:New", "new")


ADDITIONS = {
    "secret": lambda: ({"tags": {"token": pulumi.Output.secret("hush")}}, {}),
    "password": lambda: ({"admin_username": "admin", "admin_user_password": "hush"}, {}),
    "dependent input": lambda: ({"description": new_resource().id}, {}),
    "depends_on": lambda: ({}, {"depends_on": [new_resource()]}),
    "import_": lambda: ({}, {"import_": COMPUTE_ID}),
    "retain_on_delete": lambda: ({}, {"retain_on_delete": True}),
    "custom_timeouts": lambda: ({}, {"custom_timeouts": pulumi.CustomTimeouts(create="1h")}),
    "replace_on_changes": lambda: ({}, {"replace_on_changes": ["tags"]}),
    "delete_before_replace": lambda: ({}, {"delete_before_replace": False}),
    "additional_secret_outputs": lambda: ({}, {"additional_secret_outputs": ["principal_id"]}),
}


@pytest.mark.parametrize("attach", [on_resource, on_parent, on_stack])
@pytest.mark.parametrize("addition", ADDITIONS)
def test_what_a_transformation_adds_is_sent_as_if_the_constructor_had_it(attach, addition):
    def direct():
        arguments, options = ADDITIONS[addition]()
        cluster(pulumi.ResourceOptions.merge(attach(lambda args: None), pulumi.ResourceOptions(**options)), **arguments)

    def transformed():
        arguments, options = ADDITIONS[addition]()

        def add(args):
            if args.name != "gpu":
                return None
            opts = pulumi.ResourceOptions.merge(args.opts, pulumi.ResourceOptions(**options))
            return pulumi.ResourceTransformationResult({**args.props, **arguments}, opts)

        cluster(attach(add))

    expected = preview(direct)["gpu"]
    sent = preview(transformed)["gpu"]

    # Each registration has a file of its own.
    del sent.object[REFUSAL_FILE], expected.object[REFUSAL_FILE]
    for field in ("object", "importId", "deleteBeforeReplace", "deleteBeforeReplaceDefined"):
        assert getattr(sent, field) == getattr(expected, field)
    assert sent.importId == ""


def test_a_transformation_can_take_an_option_away():
    def reset(args):
        return pulumi.ResourceTransformationResult(args.props, pulumi.ResourceOptions())

    opts = pulumi.ResourceOptions(import_=COMPUTE_ID, retain_on_delete=True, transformations=[reset])

    sent = preview(lambda: cluster(opts))["gpu"]

    assert {"__import_id", "__retain"}.isdisjoint(sent.object)
    assert sent.deleteBeforeReplace


def test_a_transformation_that_adds_an_id_makes_the_resource_a_read():
    def read(args):
        args.opts.id = COMPUTE_ID.replace("gpu", "GPU")

    sent = preview(lambda: cluster(on_resource(read)))["gpu"]

    assert sent.id == COMPUTE_ID
    assert sent.properties["__external"]


def test_a_child_inherits_the_programs_transformations_and_no_hidden_input():
    def label(args):
        return pulumi.ResourceTransformationResult({**args.props, "description": args.name}, args.opts)

    def program():
        pulumi.CustomResource(
            "test:index:Child", "child", opts=pulumi.ResourceOptions(parent=cluster(on_resource(label)))
        )

    assert dict(preview(program)["child"].object) == {"description": "child"}
