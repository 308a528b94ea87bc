"""Runs trials where some files cannot be seen: give `capture_all` a `Sandbox`, unless `obstacle` objects."""

from owed.ports.sandbox.bubblewrap import Sandbox, obstacle, require_for_guessing

__all__ = ["Sandbox", "obstacle", "require_for_guessing"]
