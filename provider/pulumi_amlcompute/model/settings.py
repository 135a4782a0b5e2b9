"""Settings for a run: stack config, which a variable overrides."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from .diagnostics import AmlComputeError

ConfigLookup = Callable[[str], object]

WAIT_SECONDS = 25 * 60


@dataclass(frozen=True)
class Settings:
    when_busy: str = "refuse"
    preflight: str = "error"
    take: frozenset[str] = frozenset()
    """Lower-case names of the clusters to take from another owner."""

    @staticmethod
    def read(config: ConfigLookup, environment: Mapping[str, str]) -> "Settings":
        def choice(key: str, variable: str, *allowed: str) -> str:
            source = variable if environment.get(variable) else key
            value = environment.get(variable) or config(key) or allowed[0]
            if str(value).lower() not in allowed:
                raise AmlComputeError(f"{source} is {value!r}; set it to one of {', '.join(allowed)}.")
            return str(value).lower()

        return Settings(
            choice("amlcompute:whenBusy", "AMLCOMPUTE_WHEN_BUSY", "refuse", "wait", "force"),
            choice("amlcompute:preflight", "AMLCOMPUTE_PREFLIGHT", "error", "warn", "off"),
            frozenset(environment.get("AMLCOMPUTE_TAKE", "").lower().replace(",", " ").split()),
        )
