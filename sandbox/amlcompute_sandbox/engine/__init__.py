"""Finding or making a Pulumi engine."""

EXIT_ERROR_ALREADY_LOGGED = 32
"""The exit status of a program that has reported its own error, as Pulumi's language host reads it."""
