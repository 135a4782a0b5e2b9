"""Pulumi's operations on a resource: check, diff, create, read, update and delete.

These modules read and write Azure. Their decisions are pure functions, in `review/` and `model/planning/`.
"""
