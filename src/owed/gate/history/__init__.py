"""Every run on a contract, kept for people to read. No verdict depends on it."""

from owed.gate.history.writing import log

__all__ = ["log"]
