"""From contracts and verdicts to the ledger: claims, their proofs, and the evaluator's request."""
