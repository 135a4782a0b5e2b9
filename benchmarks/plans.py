"""The trials that each of the Makefile's benchmark targets runs, by the title of their table.

The tools take turns, so that a period in which the machine is slow affects them all.
"""

from .tools import CREATE, DESTROY, FLOOR, OPENTOFU, OURS, OURS_FROM_YAML, PREVIEW, REFRESH, TRAINING_CLUSTER, UPDATE
from .trials import Trial

# azurerm polls every ten seconds, so any one provisioning time would favour one tool or the other.
_PROVISIONING_SECONDS = (7, 13, 19)
_SHORT_PROVISIONING_SECONDS = 0.5
_ALL_WORKS = (CREATE, PREVIEW, REFRESH, UPDATE, DESTROY)
_FLEET_WORKS = (CREATE, PREVIEW, PREVIEW, PREVIEW, REFRESH, UPDATE, DESTROY)
_ALL_TOOLS = (OURS, FLOOR, OPENTOFU)


def _training_clusters(teams: int, previews: int) -> list[Trial]:
    works = (CREATE, *[PREVIEW] * previews)
    tools = (OURS, OURS_FROM_YAML, FLOOR)
    return [Trial(tool, teams, _SHORT_PROVISIONING_SECONDS, works, TRAINING_CLUSTER) for tool in tools]


PLANS = {
    "bench": {
        "TrainingCluster": [
            *_training_clusters(teams=1, previews=4),
            *_training_clusters(teams=20, previews=5),
            *_training_clusters(teams=1, previews=4),
        ],
        "AmlCompute": [
            *(Trial(tool, 1, seconds, (CREATE,)) for seconds in _PROVISIONING_SECONDS for tool in (OURS, OPENTOFU)),
            *(Trial(tool, 100, seconds, _ALL_WORKS) for seconds in _PROVISIONING_SECONDS for tool in _ALL_TOOLS),
        ],
    },
    "bench-fleet": {
        "AmlCompute in five workspaces": [
            Trial(tool, 500, _PROVISIONING_SECONDS[0], _FLEET_WORKS, workspaces=5) for tool in _ALL_TOOLS
        ],
    },
    "bench-tiny": {
        "TrainingCluster": _training_clusters(teams=1, previews=1),
        "AmlCompute": [Trial(tool, 3, _SHORT_PROVISIONING_SECONDS, _ALL_WORKS, workspaces=2) for tool in _ALL_TOOLS],
    },
}
