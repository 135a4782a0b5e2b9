"""The `amlcompute` command: its options, and how it prints results.

Help and shell completion must start quickly, so each verb imports pydantic and Azure's libraries only when it runs.
"""
