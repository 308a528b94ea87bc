"""The ledger against the least that any reader of a request must do, and against its own flat case."""

import hashlib
import json
import subprocess
import sys
from pathlib import Path

from harness import OWED, compare, measure

from owed.evidence.bundle import bundle_json
from owed.evidence.records import mint

KINDS = ("positive", "negative", "malformed")
LOAD_DUMP_HASH = (
    "import hashlib, json, sys; "
    "hashlib.sha256(json.dumps(json.load(open(sys.argv[1])), sort_keys=True).encode()).hexdigest()"
)


def bench_ledger_of_ten_thousand(folder: Path) -> None:
    flat = _command(folder, "flat", 10_000)
    baseline = [sys.executable, "-c", LOAD_DUMP_HASH, flat[-1]]
    compare("10,000 obligations against load, dump and hash", flat, baseline, cwd=folder, bar=2, rounds=5)
    megabytes = measure(flat, folder).megabytes
    print(f"10,000 obligations: {megabytes:.0f} MB  bar 500 MB: {'met' if megabytes < 500 else 'MISSED'}")
    for shape in ("chain", "broken-chain"):
        deep = _command(folder, shape, 10_000)
        compare(f"a {shape} 10,000 deep against the flat case", deep, flat, cwd=folder, bar=1.3, rounds=5)


def bench_ledger_scaling(folder: Path) -> None:
    # Linear is 10x; the rest allows for sorting and for caches that no longer hold the data.
    large, small = _command(folder, "flat", 100_000), _command(folder, "flat", 10_000)
    compare("100,000 obligations against 10,000", large, small, cwd=folder, bar=12, rounds=1)


def _command(folder: Path, shape: str, count: int) -> list[str | Path]:
    file = folder / f"{shape}-{count}.json"
    # A child writes it, because the size of this process would count towards the peak of every later child.
    subprocess.run([sys.executable, __file__, file, shape, str(count)], check=True)
    return [OWED, "tool", "build_reconstruction_obligation_ledger", file]


def _request(shape: str, count: int) -> dict[str, object]:
    """Each obligation has three cases and a proof record of its own."""
    original = _record("observe", "rea.analysis", {"seen": True})
    records, obligations, bindings = [original], [], []
    for number in range(count):
        name = f"port.rule-{number}"
        digest = hashlib.sha256(name.encode()).hexdigest()
        entry = {
            "obligation_id": name,
            "obligation_version": 1,
            "owner_sha256": digest,
            "fixtures": [
                {"fixture_id": f"{name}.{kind}", "case_kind": kind, "passed": True} for kind in KINDS
            ],
            "verifiers": [{"verifier_id": "suite", "claim_id": name, "passed": True}],
        }
        proof = _record(
            "verify_reconstruction_obligations", "rea.reconstruction-proof", {"bindings": [entry]}
        )
        records.append(proof)
        needs = [f"port.rule-{number + 1}"] if shape != "flat" and number + 1 < count else []
        obligations.append(_obligation(name, needs, original.evidence_id))
        bindings.append(_binding(name, digest, original.evidence_id, proof.evidence_id))
    if shape == "broken-chain":
        bindings.pop()
    return {
        "evidence_bundle": bundle_json(records),
        "reviewed_obligations": obligations,
        "manifest": {"bindings": bindings, "contradictions": []},
    }


def _record(operation: str, predicate: str, result: object):
    return mint(
        predicate_type=predicate,
        operation=operation,
        parameters={},
        result=result,
        authority="controlled-replay",
    )


def _obligation(name: str, needs: list[str], review: str) -> dict[str, object]:
    return {
        "obligation_id": name,
        "obligation_version": 1,
        "title": f"The behaviour {name}",
        "application_layer": "cli",
        "family": "port",
        "target": {
            "artifact_sha256": None,
            "application_node_id": None,
            "semantic_node_id": None,
            "location": name,
        },
        "required": True,
        "required_case_kinds": KINDS,
        "required_original_authority": "runtime",
        "required_fixture_authority": "integration",
        "required_verifier_authority": "integration",
        "requires_parser_type": False,
        "dependency_obligation_ids": needs,
        "residual_unknown_ids": [],
        "unavailable_authority": [],
        "required_next_evidence": [],
        "disposition": "active",
        "review_evidence_ids": [review],
    }


def _binding(name: str, digest: str, original: str, proof: str) -> dict[str, object]:
    return {
        "obligation_id": name,
        "owner": {"module_path": f"src/{name}.py", "symbol": "run", "owner_sha256": digest},
        "parser_type": None,
        "original_cases": [{"kind": kind, "evidence_id": original, "location": name} for kind in KINDS],
        "fixtures": [
            {
                "fixture_id": f"{name}.{kind}",
                "case_kind": kind,
                "authority": "integration",
                "evidence_ids": [proof],
            }
            for kind in KINDS
        ],
        "verifier": {
            "verifier_id": "suite",
            "claim_id": name,
            "command": "make test",
            "authority": "integration",
            "status": "pass",
            "result_evidence_id": proof,
            "enumerated_obligation_ids": [name],
            "nondeterminism": {"mode": "total-order", "specification": "exact"},
        },
    }


if __name__ == "__main__":
    Path(sys.argv[1]).write_text(json.dumps(_request(sys.argv[2], int(sys.argv[3]))))
