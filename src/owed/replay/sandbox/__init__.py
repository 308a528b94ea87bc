"""Runs trials where some files cannot be seen: give `capture_all` a `Sandbox`, unless `obstacle` objects."""

from owed.replay.sandbox.bubblewrap import Sandbox, obstacle

__all__ = ["Sandbox", "obstacle"]
