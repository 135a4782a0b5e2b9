"""Identity, subnet and storage access for Azure Machine Learning compute, on pulumi-azure-native."""

from pulumi_amlcompute.model.azure.network import NetworkRule, network_rules

from .access import Grant, StorageAccess
from .identity import ComputeIdentity
from .subnet import ComputeSubnet
from .training import TrainingCluster

__all__ = [
    "ComputeIdentity",
    "ComputeSubnet",
    "Grant",
    "NetworkRule",
    "StorageAccess",
    "TrainingCluster",
    "network_rules",
]
