"""An acceptance gate for code that a coding agent wrote."""

__version__ = "0.1.0"
