"""The ownership tag: who made a compute, and which of their attempts it was."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass

OWNER_TAG = "amlcompute-owner"
_FORMAT = "1"


def owner_hash(organization: str, urn: str) -> str:
    return hashlib.sha256(f"{organization}\n{urn}".encode()).hexdigest()[:32]


@dataclass(frozen=True)
class Stamp:
    owner: str
    mark: str

    @staticmethod
    def fresh(owner: str, entropy: str) -> "Stamp":
        return Stamp(owner, f"c{entropy}")

    @property
    def adopted(self) -> bool:
        """Whether the compute was there before its owner, who may then never discard it as a failed create."""
        return self.mark.startswith("a")

    def as_adopted(self) -> "Stamp":
        return Stamp(self.owner, f"a{self.mark[1:]}")

    def __str__(self) -> str:
        return f"{_FORMAT}:{self.owner}:{self.mark}"

    @staticmethod
    def among(tags: Mapping[str, str]) -> "Stamp | None":
        """Return the stamp in a compute's tags. One that cannot be read belongs to someone else."""
        text = next((value for name, value in tags.items() if name.lower() == OWNER_TAG), None)
        if text is None:
            return None
        parts = str(text).split(":")
        return Stamp(*parts[1:]) if len(parts) == 3 and parts[0] == _FORMAT else Stamp("foreign", "foreign")
