"""Holds the work against the approved revision."""
