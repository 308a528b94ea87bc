"""The tool that evaluates a request in REA's format."""

from owed.ledger.evaluate import evaluate
from owed.ledger.request import read_request
from owed.ledger.result import Ledger


def build(arguments: object) -> Ledger:
    return evaluate(read_request(arguments))
