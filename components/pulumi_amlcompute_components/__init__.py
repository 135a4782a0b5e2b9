"""Pulumi components that give Azure Machine Learning compute an identity, a subnet and access to storage.

They create those resources with pulumi-azure-native.
"""

from pulumi_amlcompute._component_support import NetworkRule, network_rules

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
