"""Writes Pulumi programs: from users' files for `amlcompute convert`, and from a workspace for `amlcompute export`."""
