import pytest

from support.healthy_cluster import HealthyCluster


@pytest.fixture
def cluster():
    return HealthyCluster()
