"""Helps to test a Pulumi program that declares Azure ML computes.

`Mocks` serves unit tests, with no engine. `Sandbox` runs a whole project with the real engine against the emulator, and
the pytest plugin `amlcompute_sandbox.testing.plugin` offers it as a fixture. Only that plugin needs pytest.
"""

from .declared import Declared
from .mocks import Mocks
from .project import Sandbox
from .results import Result

__all__ = ["Declared", "Mocks", "Result", "Sandbox"]
