"""Pure functions from facts about Azure to diagnostics."""
