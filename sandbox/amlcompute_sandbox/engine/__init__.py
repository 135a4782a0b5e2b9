"""Finds, downloads or builds the Pulumi CLI, and provides stand-ins for the plugins that it starts."""

EXIT_ERROR_ALREADY_LOGGED = 32
"""The exit status that tells Pulumi's language host that the program has already reported its own error."""
