"""The base class for data that is read from Azure or returned to users."""

from pydantic import BaseModel, ConfigDict


class Record(BaseModel):
    """Immutable. `model_dump_json` saves it, and `model_validate_json` loads it again."""

    model_config = ConfigDict(frozen=True, defer_build=True)
