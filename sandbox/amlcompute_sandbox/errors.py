"""The error that the sandbox reports to its user."""


class SandboxError(Exception):
    """An expected failure. Its message gives the cause and the remedy, and is printed without a traceback."""
