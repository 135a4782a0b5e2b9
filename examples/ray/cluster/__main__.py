"""A GPU cluster for Ray jobs. It needs no custom VM image, because Azure ML's nodes have the GPU driver."""

import pulumi

from pulumi_amlcompute import AmlCompute

cluster = AmlCompute(
    "ray-gpu",
    workspace_id=pulumi.Config().require("workspaceId"),
    vm_size="Standard_NC4as_T4_v3",
    max_nodes=4,
    idle_seconds_before_scaledown=300,
)

pulumi.export("compute_name", cluster.compute_name)
