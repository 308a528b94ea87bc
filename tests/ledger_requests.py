"""Small requests that are `ready` until a test spoils one thing."""

from owed.evidence.bundle import bundle_json
from owed.evidence.canonical import digest as digest_of
from owed.evidence.records import mint, plain
from owed.evidence.unknowns import read_unknown, unknown_id
from owed.ledger.evaluate import evaluate
from owed.ledger.request import read_request

DIGEST = "a" * 64
ABSENT = "ev_" + "0" * 64


def record(result, *, operation="observe", predicate="rea.analysis", authority="controlled-replay", **more):
    return mint(
        predicate_type=predicate,
        operation=operation,
        parameters={},
        result=result,
        authority=authority,
        **more,
    )


def proof(name="a", *, fixture=True, verifier=True, digest=DIGEST, version=1, kind="positive", **more):
    entry = {
        "obligation_id": name,
        "obligation_version": version,
        "owner_sha256": digest,
        "fixtures": [{"fixture_id": "f", "case_kind": kind, "passed": fixture}],
        "verifiers": [{"verifier_id": "v", "claim_id": "c", "passed": verifier}],
    }
    operation, predicate = "verify_reconstruction_obligations", "rea.reconstruction-proof"
    return record({"bindings": [entry]}, operation=operation, predicate=predicate, **more)


def mint_unknown(*, question, domain):
    """An open unknown, and the record that logs it. A bundle needs both."""
    absent = "previous_revision_digest scope_digest required_authority required_environment resolution"
    empty = "supporting_evidence_ids contradicting_evidence_ids recommended_probes relationships"
    first = {
        "unknown_id": unknown_id(domain, question),
        "revision": 1,
        "question": question,
        "domain": domain,
        "status": "open",
        "severity": "medium",
        "required_confidence": "observed",
        "mutation_evidence_ids": [],
    }
    return _logged(first | dict.fromkeys(absent.split()) | {key: [] for key in empty.split()})


def revise(unknown, **changes):
    """The next revision with these fields changed, and the record that logs it."""
    content = plain(unknown) | plain(changes)
    content |= {"revision": unknown.revision + 1, "previous_revision_digest": content.pop("revision_digest")}
    return _logged(content)


def _logged(content):
    log = record(content, predicate="rea.residual-unknown-mutation", authority="analyst-inference")
    content = content | {"mutation_evidence_ids": [*content["mutation_evidence_ids"], log.evidence_id]}
    return read_unknown(content | {"revision_digest": digest_of(content)}), log


def bundle_with(records, unknowns):
    revisions = sorted(set(unknowns), key=lambda unknown: (unknown.unknown_id, unknown.revision))
    return bundle_json(records) | {"unknowns": plain(revisions)}


class Draft:
    def __init__(self):
        self.records, self.unknowns, self.obligations, self.bindings, self.contradictions = [], [], [], [], []

    def add(
        self, name="a", *, proven_by=None, seen=None, level="integration", verifier=(), bound=(), **terms
    ):
        proven_by, seen = proven_by or proof(name), seen or record("seen")
        self.records += [proven_by, seen]
        self.obligations.append(
            {
                "obligation_id": name,
                "obligation_version": 1,
                "application_layer": "cli",
                "family": "demo",
                "required": True,
                "required_case_kinds": ["positive"],
                "required_original_authority": "runtime",
                "required_fixture_authority": "integration",
                "required_verifier_authority": "integration",
                "requires_parser_type": False,
                "dependency_obligation_ids": [],
                "residual_unknown_ids": [],
                **terms,
            }
        )
        cited = proven_by.evidence_id
        self.bindings.append(
            {
                "obligation_id": name,
                "owner": {"module_path": "app.py", "symbol": name, "owner_sha256": DIGEST},
                "parser_type": None,
                "original_cases": [{"kind": "positive", "evidence_id": seen.evidence_id, "location": "here"}],
                "fixtures": [
                    {"fixture_id": "f", "case_kind": "positive", "authority": level, "evidence_ids": [cited]}
                ],
                "verifier": {
                    "verifier_id": "v",
                    "claim_id": "c",
                    "command": "make test",
                    "authority": level,
                    "status": "pass",
                    "result_evidence_id": cited,
                    "enumerated_obligation_ids": [name],
                    "nondeterminism": {"mode": "total-order", "specification": "exact"},
                    **dict(verifier),
                },
                **dict(bound),
            }
        )
        return self

    def json(self):
        return {
            "evidence_bundle": bundle_with(self.records, self.unknowns),
            "reviewed_obligations": self.obligations,
            "manifest": {"bindings": self.bindings, "contradictions": self.contradictions},
        }

    def ledger(self, **options):
        return evaluate(read_request(self.json()), **options)


def codes(obligation):
    return " ".join(sorted({found.code for found in obligation.diagnostics}))


def outcome(draft, **options):
    ledger = draft.ledger(**options)
    return ledger.status, ledger.obligations[0].status, codes(ledger.obligations[0])
