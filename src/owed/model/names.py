"""What the files of a contract are called."""

from pathlib import Path

CONTRACT_SUFFIXES = (".spec.md", ".spec")
EVIDENCE_SUFFIX = ".evidence.jsonl"
CONTRACT_AND_EVIDENCE_SUFFIXES = (*CONTRACT_SUFFIXES, EVIDENCE_SUFFIX)


def stem(contract: Path) -> str:
    return contract.name.removesuffix(".md").removesuffix(".spec")
