"""Pure functions from facts about an existing compute to diagnostics."""
