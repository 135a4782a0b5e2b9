"""The ownership tag: who made a compute, and which of their attempts it was."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass

OWNER_TAG_NAME = "amlcompute-owner"
_FORMAT = "1"


def owner_hash(organization: str, urn: str) -> str:
    return hashlib.sha256(f"{organization}\n{urn}".encode()).hexdigest()[:32]


@dataclass(frozen=True)
class OwnerTag:
    owner: str
    creation_id: str

    @staticmethod
    def for_create(owner: str, entropy: str) -> "OwnerTag":
        return OwnerTag(owner, f"c{entropy}")

    @property
    def adopted(self) -> bool:
        """Whether the compute was there before its owner, who may then never discard it as a failed create."""
        return self.creation_id.startswith("a")

    def as_adopted(self) -> "OwnerTag":
        return OwnerTag(self.owner, f"a{self.creation_id[1:]}")

    def __str__(self) -> str:
        return f"{_FORMAT}:{self.owner}:{self.creation_id}"

    @staticmethod
    def from_tags(tags: Mapping[str, str]) -> "OwnerTag | None":
        """Return the stamp in a compute's tags. One that cannot be read belongs to someone else."""
        text = next((value for name, value in tags.items() if name.lower() == OWNER_TAG_NAME), None)
        if text is None:
            return None
        parts = str(text).split(":")
        return OwnerTag(*parts[1:]) if len(parts) == 3 and parts[0] == _FORMAT else OwnerTag("foreign", "foreign")
