"""Settles a list of claims: finds the comparisons that they cite, and makes the others."""

import re
from collections.abc import Callable
from pathlib import Path

from msgspec.structs import replace

from owed.compare.claims.findings import OPERATIONS, WITH_ITSELF, Lookup, read_finding
from owed.compare.claims.request import Claim, ClaimsRequest, refusal
from owed.compare.claims.verdicts import Finding, Unfit, Verification, verify
from owed.compare.pages import page_of
from owed.contract.places import project_root
from owed.errors import OwedError
from owed.evidence.bundle import read_bundle
from owed.evidence.records import Record, mint
from owed.model.contract import Case
from owed.ports.model import DIMENSIONS, Terms, Trial
from owed.state.outputs import Outputs, kept_record

_SCRIPT = re.compile(r"[^-].*\.(py|sh|[cm]?[jt]s|rb|pl|php|lua)")


def verify_claims(
    request: ClaimsRequest, digest: str, progress: Callable[[str], None] = lambda _: None
) -> Verification:
    """Paths start at the working directory."""
    bundle = read_bundle(request.evidence_bundle) if request.evidence_bundle is not None else None

    def lookup(name: str) -> Record | None:
        return (bundle.records.get(name) if bundle else None) or kept_record(Path(), name)

    claims = request.specification.claims
    # A wrong citation is refused before any program runs.
    findings = {
        claim: _cited(claim, name, lookup) for claim in claims if (name := claim.comparison_evidence_id)
    }
    made: list[Record] = []
    for claim in claims:
        if claim not in findings:
            progress(f"comparing for {claim.claim_id}")
            findings[claim] = _compare_now(claim, made, lookup)
    unknowns = list(bundle.unknowns.values()) if bundle else []
    result = verify(request.specification, digest, [findings[claim] for claim in claims], unknowns)
    record = mint(
        predicate_type="owed.reconstruction-verification/v1",
        operation="verify_reconstruction",
        parameters={"specification": request.specification},
        result=result,
        authority="analyst-inference",
        confidence="derived",
        links=result.evidence_links,
        limitations=result.limitations,
    )
    # Written last, so that no comparison meets the evidence of another.
    with Outputs(project_root()) as outputs:
        for comparison in made:
            outputs.keep_record(comparison)
        kept = outputs.keep_record(record)
    return replace(
        result, evidence_id=kept, claims=page_of(result.claims.items, request.offset, request.limit)
    )


def _cited(claim: Claim, name: str, lookup: Lookup) -> Finding:
    if record := lookup(name):
        return read_finding(claim, record, lookup)
    raise refusal(
        f"cites {name}, which is neither in `evidence_bundle` nor kept in .owed/ here. "
        "Compare again, or give the claim `left` and `right` instead",
        claim,
    )


def _compare_now(claim: Claim, made: list[Record], lookup: Lookup) -> Finding:
    """A side that cannot be read leaves its own claim unknown, and the others their verdicts."""
    assert claim.left and claim.right
    try:
        record = _compare(claim, claim.left, claim.right)
    except OwedError as error:
        doubt = Unfit(error.message, "Fix what kept the two sides from being compared, and run again.")
        return Finding(observed="unknown", probe=OPERATIONS[claim.kind], unfit=doubt)
    made.append(record)
    finding = read_finding(claim, record, lookup)
    if claim.kind != "behavioral" and _place(claim, claim.left) == _place(claim, claim.right):
        return replace(finding, unfit=WITH_ITSELF)
    return finding


def _place(claim: Claim, side: str) -> tuple[Path, str]:
    if claim.kind == "structural-artifact":
        return Path(side).resolve(), ""
    path, _, name = side.partition("::")
    return Path(path.strip()).resolve(), name.strip()


def _compare(claim: Claim, left: str, right: str) -> Record:
    if claim.kind == "structural-artifact":
        from owed.compare.artifacts import compare_paths

        return compare_paths(Path(left), Path(right))
    if claim.kind == "structural-function":
        from owed.compare.functions import compare_named

        return compare_named(left, right)
    return _run_both(claim, left, right)


def _run_both(claim: Claim, left: str, right: str) -> Record:
    from owed.app.ports.compare_programs import compare_programs, program_here, programs_record
    from owed.ports.cases import default_name
    from owed.ports.launcher import require_script

    name = claim.program or default_name(left)
    files = Path(claim.files).absolute() if claim.files else None
    if files and not files.is_dir():
        raise refusal(f"`files` names no folder: {claim.files}. Give the folder that holds the fixtures")
    original, rebuild = (program_here(line, name, files=files) for line in (left, right))
    # Any two interpreters that find no script fail alike, which would pass for the same behaviour.
    for script in filter(_SCRIPT.fullmatch, (*original.argv[1:2], *rebuild.argv[1:2])):
        require_script(script, files or Path())
    trials = [Trial(cases=(Case("run", line, 0),), files=files, every_status=True) for line in claim.run]
    dimensions = tuple(each for each in DIMENSIONS if each == claim.dimension) or DIMENSIONS
    terms = Terms(dimensions=dimensions, masks=claim.masks, format=claim.format)
    return programs_record(original, rebuild, terms, compare_programs(original, rebuild, trials, terms))
