"""What the files of a contract are called."""

from pathlib import Path

CONTRACT_SUFFIXES = (".spec.md", ".spec")
EVIDENCE_SUFFIX = ".evidence.jsonl"
KEPT_COUNTEREXAMPLE = "owed.kept-counterexample"
"""The predicate of its record in the evidence file."""
AI_REQUESTS_FILE = ".agent-spec/pending-ai-requests.json"
CONTRACT_AND_EVIDENCE_SUFFIXES = (*CONTRACT_SUFFIXES, EVIDENCE_SUFFIX)


def stem(contract: Path) -> str:
    return contract.name.removesuffix(".md").removesuffix(".spec")


def evidence_path(contract: Path) -> Path:
    return contract.with_name(stem(contract) + EVIDENCE_SUFFIX)
