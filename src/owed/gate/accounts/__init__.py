"""From contracts and verdicts to the ledger: claims, their proofs, and the evaluator's request."""

from owed.gate.accounts.books import Books
from owed.gate.accounts.standing import read_books

__all__ = ["Books", "read_books"]
