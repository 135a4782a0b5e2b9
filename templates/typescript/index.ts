// A cluster with no public address, its identity, and that identity's roles.
import * as amlcompute from "@pulumi/amlcompute";
import * as pulumi from "@pulumi/pulumi";

const config = new pulumi.Config();
const accountId = config.require("storageId");

const train = new amlcompute.components.TrainingCluster("train", {
    workspaceId: config.require("workspaceId"),
    vmSize: "Standard_NC24ads_A100_v4",
    maxNodes: 8,
    subnetId: config.require("subnetId"),
    storage: {
        datasets: { accountId, container: "datasets" },
        models: { accountId, container: "models", write: true },
    },
});

export const computeName = train.computeName;
