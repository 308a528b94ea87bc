"""Reads the cause of a trouble from an error's name, as Python, JavaScript and the JVM write it."""

import re

from owed.model.results import Cause

_DOES_NOT_LOAD = re.compile(r"\b(?:Import|ModuleNotFound|Syntax|Indentation|Tab)Error\b")
_EXCEPTION = re.compile(r"(?![\w.]*Assertion)[\w.]+(?:Error|Exception)\b|StopIteration")


def cause_of_breakdown(error: str) -> Cause | None:
    """For an error that stopped a run before its tests."""
    return "build" if _DOES_NOT_LOAD.search(error) else None


def cause_of_failure(message: str) -> Cause | None:
    """For the message with which a test failed."""
    return "exception" if _EXCEPTION.match(message) else None
