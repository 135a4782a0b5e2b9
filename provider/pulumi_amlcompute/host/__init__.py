"""Connects the lifecycle to Pulumi's host for dynamic providers. Every workaround for that host lives here."""

import gc

# Only Pulumi's short-lived processes import this package. They keep nearly all that they allocate, so at Python's
# default rate the garbage collector would take a fifth of their time and free little.
gc.set_threshold(50_000)
