"""Checks that run before a change, so that a preview fails where Azure would refuse."""
