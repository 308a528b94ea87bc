"""Turns a validation error into a sentence with the place and the fix."""

import re
from typing import Any, get_args

from owed.evidence.levels import CaseKind, ProofLevel
from owed.ledger.authority import OriginalAuthority
from owed.ledger.request import Disposition, Layer, VerifierStatus

_CHOICES = {
    "application_layer": Layer,
    "required_case_kinds": CaseKind,
    "kind": CaseKind,
    "case_kind": CaseKind,
    "required_original_authority": OriginalAuthority,
    "required_fixture_authority": ProofLevel,
    "required_verifier_authority": ProofLevel,
    "authority": ProofLevel,
    "disposition": Disposition,
    "status": VerifierStatus,
}
_FIXES = (
    ("A-Za-z", "A name starts with a letter and goes on with letters, digits and . _ : / -"),
    ("^ev_", "An evidence id is ev_ and 64 lowercase hex digits"),
    ("0-9a-f", "A digest is 64 lowercase hex digits"),
    ("missing required field", "Add the field"),
    ("unknown field", "Remove the field or correct its name"),
    ("blank text", "Write something there"),
)


def explain(error: Exception, raw: object) -> str:
    cause, _, path = str(error).partition(" - at `$")
    place = path.strip(".`")
    steps = re.findall(r"\w+", place)
    field = next((step for step in reversed(steps) if not step.isdigit()), "")
    if "enum value" in cause and field in _CHOICES:
        fix = f"Use one of {', '.join(get_args(_CHOICES[field]))}"
    else:
        fix = next((fix for sign, fix in _FIXES if sign in cause), "Correct the value")
    name = _obligation_at(steps, raw)
    where = f"{place or 'the request'}{f' (obligation {name!r})' if name else ''}"
    return f"{where}: {cause}. {fix} (`owed schema` lists the formats)."


def _obligation_at(steps: list[str], value: Any) -> object:
    name = None
    for step in steps:
        try:
            value = value[int(step) if step.isdigit() else step]
        except (LookupError, TypeError):
            break
        if isinstance(value, dict):
            name = value.get("obligation_id", name)
    return name
