"""Comparisons that help to say where two things differ, each strict about what it does not know."""
