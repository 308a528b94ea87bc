"""Judgement by inference, for scenarios that have no test. It never overrules anything that ran."""

from owed.gate.ai.layer import Review, review
from owed.gate.ai.pending import publish
from owed.gate.ai.request import Request

__all__ = ["Request", "Review", "publish", "review"]
