"""Pulumi components that give Azure Machine Learning compute an identity, a subnet and data, and people their roles.

They create those resources with pulumi-azure-native.
"""

from pulumi_amlcompute._component_support import NetworkRule, network_rules

from .access import Grant, StorageAccess
from .identity import ComputeIdentity
from .people import WorkspaceAccess
from .personal import PersonalInstance
from .subnet import ComputeSubnet
from .training import TrainingCluster

__all__ = [
    "ComputeIdentity",
    "ComputeSubnet",
    "Grant",
    "NetworkRule",
    "PersonalInstance",
    "StorageAccess",
    "TrainingCluster",
    "WorkspaceAccess",
    "network_rules",
]
