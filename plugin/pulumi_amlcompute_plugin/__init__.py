"""The Pulumi plugin `amlcompute`, which serves the resources and components to programs in other languages.

It only translates. For each resource that a program declares, it declares what a Python program would.
"""

from .server import main

__all__ = ["main"]
