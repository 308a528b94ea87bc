"""The spec files of other tools, read as contracts. `checks.binding` finds their scenarios' tests."""

import re
from importlib import import_module
from pathlib import Path

from owed.model.contract import Contract, SpecFormat

_OWN_HEADER = re.compile(r"(?im)^\W{0,3}(?:spec|级别)\s*[:：]\s*\W?(?:org|project|capability|task)\W*$")
_OPENSPEC = re.compile(r"(?im)^#+ *(?:(?:ADDED|MODIFIED|REMOVED|RENAMED) Requirements|Requirement *[:：])")
_BY_NAME: dict[str, SpecFormat] = {"spec.md": "speckit", "requirements.md": "kiro", "bugfix.md": "kiro"}


def format_of(path: Path, text: str) -> SpecFormat | None:
    """For a file that is no contract of our own: by its place, its headings or its name."""
    if path.suffix.lower() == ".feature":
        return "gherkin"
    text = text.replace("\r", "\n")
    if _OWN_HEADER.search(text[:2000]):
        return None
    folders = path.absolute().parts[:-1]
    if path.name == "spec.md" and "openspec" in folders and "specs" in folders[folders.index("openspec") :]:
        return "openspec"
    if _OPENSPEC.search(text) and ".kiro" not in folders:
        return "openspec"
    if re.search(r"(?im)^\W*Acceptance Scenarios", text) and ".kiro" not in folders:
        return "speckit"
    is_kiro = re.search(r"(?im)^#+ *Requirement \d", text)
    return "kiro" if is_kiro else _BY_NAME.get(path.name)


def read(name: SpecFormat, lines: list[str], path: Path) -> Contract:
    contract: Contract = import_module(f"owed.contract.formats.{name}").read(lines, path)
    return contract
