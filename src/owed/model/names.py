"""What the files of a contract are called."""

import os
import re
from pathlib import Path

CONTRACT_SUFFIXES = (".spec.md", ".spec")
EVIDENCE_SUFFIX = ".evidence.jsonl"
KEPT_COUNTEREXAMPLE = "owed.kept-counterexample"
"""The predicate of its record in the evidence file."""
AI_REQUESTS_FILE = ".agent-spec/pending-ai-requests.json"
CONTRACT_AND_EVIDENCE_SUFFIXES = (*CONTRACT_SUFFIXES, EVIDENCE_SUFFIX)
_OPENSPEC = r"(?:^|/)openspec/(?:changes/(?:archive/(?:\d{4}-\d\d-\d\d-)?)?([^/]+)/)?specs/(.+)/spec\.md$"
_SPEC_FILE = (
    rf"{_OPENSPEC}|\.feature$|(?:^|/)(?:specs/[^/]+/spec|\.kiro/specs/.+/(?:requirements|bugfix))\.md$"
)


def stem(contract: Path) -> str:
    return contract.name.removesuffix(".md").removesuffix(".spec")


def evidence_path(contract: Path) -> Path:
    return contract.with_name(stem(contract) + EVIDENCE_SUFFIX)


def is_spec_file(path: str) -> bool:
    """Whether it lies where Spec Kit, OpenSpec, Kiro or a Gherkin runner keeps its files."""
    return path.endswith((".md", ".feature")) and re.search(_SPEC_FILE, path) is not None


def openspec_place(path: str) -> tuple[str, str]:
    """The change that a delta belongs to, under one name before and after archiving, and the capability."""
    found = re.search(_OPENSPEC, path)
    return (found[1] or "", found[2]) if found else ("", "")


def is_archived(path: str) -> bool:
    return "/openspec/changes/archive/" in f"/{path}"


def tasks_of(spec_file: Path) -> Path | None:
    change, capability = openspec_place(spec_file.absolute().as_posix())
    if change:
        return Path(os.path.normpath(spec_file.parent / ("../" * (capability.count("/") + 2)) / "tasks.md"))
    return None if capability or spec_file.suffix == ".feature" else spec_file.with_name("tasks.md")
