"""The obligations that REA's application and semantic graphs imply."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import msgspec
from msgspec import Struct

from owed.evidence.levels import CaseKind, ProofLevel
from owed.evidence.records import Digest, Record
from owed.ledger.definition import Definition, UnreadableError, generated_id, strongest_state
from owed.ledger.request import (
    ApplicationNodeId,
    Layer,
    ReviewedObligation,
    SemanticNodeId,
    Target,
)
from owed.ledger.result import AuthorityReference, SourceState

# By operation: predicate and its versioned suffixes, provider, authority, confidence.
_MAKERS = {
    "analyze_javascript_application": (
        ("rea.javascript-application-analysis", ("/v1", "/v2")),
        ("rea-javascript-application", "shipped-artifact", "derived"),
    ),
    "reconcile_javascript_runtime": (
        ("rea.javascript-runtime-reconciliation", ("/v1",)),
        ("rea-javascript-runtime-reconciliation", "analyst-inference", "inferred"),
    ),
    "project_managed_application_graph": (
        ("rea.managed-application-graph", ("/v1",)),
        ("rea-dotnet-workflows", "analyst-inference", "inferred"),
    ),
}
_KINDS: dict[str, CaseKind] = {
    "P": "positive",
    "N": "negative",
    "M": "malformed",
    "C": "cancellation",
    "T": "teardown",
}


class _Demand(Struct, frozen=True):
    layer: Layer
    family: str
    level: ProofLevel
    kinds: str
    parser: bool = False


_APPLICATION = {
    "package": _Demand("packaging", "package-lifecycle", "packaged-process", "PNT"),
    "installer": _Demand("packaging", "installer", "packaged-process", "PNT"),
    "context-bridge-api": _Demand("electron", "context-bridge", "renderer", "PNM"),
    "ipc-channel": _Demand("electron", "ipc", "renderer", "PNM"),
    "ipc-handler": _Demand("electron", "ipc", "renderer", "PNM"),
    "endpoint": _Demand("protocol", "endpoint", "protocol", "PNM"),
    "storage": _Demand("persistence", "persistence", "integration", "PNM"),
    "worker": _Demand("process", "worker-lifecycle", "packaged-process", "PCT"),
    "service-worker": _Demand("process", "worker-lifecycle", "packaged-process", "PCT"),
    "native-addon": _Demand("native-abi", "native-addon", "native-abi", "PN"),
    "native-export": _Demand("native-abi", "native-export", "native-abi", "PN"),
    "managed-pinvoke-import": _Demand("native-abi", "managed-pinvoke", "native-abi", "PN"),
    "managed-native-implementation": _Demand("native-abi", "managed-native", "native-abi", "PN"),
}
_SEMANTIC = {
    "child-process": _Demand("process", "child-process", "packaged-process", "PNCT"),
    "stdio": _Demand("process", "stdio", "packaged-process", "PNT"),
    "signal": _Demand("process", "signal", "packaged-process", "PCT"),
    "config-source": _Demand("cli", "configuration", "integration", "PNM", parser=True),
    "request": _Demand("protocol", "request", "protocol", "PNM", parser=True),
    "response": _Demand("protocol", "response", "protocol", "PNM", parser=True),
    "boundary": _Demand("application", "parser-boundary", "integration", "PNM", parser=True),
    "resource": _Demand("persistence", "resource-lifecycle", "integration", "PNT"),
    "event": _Demand("runtime", "event", "packaged-process", "PNC"),
    "promise": _Demand("runtime", "promise-ownership", "packaged-process", "PNC"),
    "timer": _Demand("runtime", "timer", "packaged-process", "PCT"),
    "task": _Demand("runtime", "task-lifecycle", "packaged-process", "PCT"),
}


class _Sighting(Struct, frozen=True):
    authority: str | None = None
    state: str | None = None
    evidence_ids: tuple[str, ...] = ()
    context_id: str | None = None


class _Observation(Struct, frozen=True):
    evidence: _Sighting
    label: str | None = None


class _Node(Struct, frozen=True):
    node_id: ApplicationNodeId
    kind: str
    observations: tuple[_Observation, ...]


class _Coverage(Struct, frozen=True):
    status: str


class _Graph(Struct, frozen=True):
    nodes: tuple[_Node, ...]
    coverage: _Coverage


class _Identity(Struct, frozen=True):
    artifact_sha256: Digest | None = None


class _SemanticNode(Struct, frozen=True):
    node_id: SemanticNodeId
    kind: str
    identity: _Identity
    evidence: _Sighting
    label: str | None = None


class _Unresolved(Struct, frozen=True):
    unknown_id: str
    node_id: str | None = None


class _SemanticGraph(Struct, frozen=True):
    nodes: tuple[_SemanticNode, ...]
    coverage: _Coverage
    unknowns: tuple[_Unresolved, ...] = ()
    limitations: tuple[Any, ...] = ()
    evidence_contexts: tuple[_Sighting, ...] = ()


class _Analysis(Struct, frozen=True):
    graph: _Graph
    root_artifact_sha256: Digest | None = None
    semantic_graph: _SemanticGraph | None = None


def read_graph(
    record: Record, records: Mapping[str, Record], *, versioned: bool
) -> tuple[list[Definition], list[str]]:
    """The graph's obligations, and the limitations that it puts on the ledger."""
    (predicate, suffixes), maker = _MAKERS[record.operation]
    predicates = [predicate + suffix for suffix in suffixes] if versioned else [predicate]
    made_by = (record.provider.id, record.authority, record.confidence)
    if record.predicate_type not in predicates or made_by != maker or record.provider.version != "1":
        raise UnreadableError("its predicate, provider, authority or confidence does not suit its operation")
    analysis = msgspec.convert(record.normalized_result, _Analysis)
    reader = _Reader(record, records, versioned)
    found = list(reader.application(analysis))
    if analysis.semantic_graph:
        found += reader.semantic(analysis.semantic_graph)
    return found, [
        f"The graph in {record.evidence_id} {gap}, so obligations may be missing. Analyse what it left out."
        for gap in _gaps(analysis)
    ]


def _gaps(analysis: _Analysis) -> Iterator[str]:
    if analysis.graph.coverage.status != "complete":
        yield "does not cover the whole application"
    if any(node.kind == "unknown" for node in analysis.graph.nodes):
        yield "has nodes of unknown kind"
    if semantic := analysis.semantic_graph:
        if semantic.coverage.status != "complete":
            yield "has incomplete semantic coverage"
        if semantic.unknowns:
            yield "has unresolved semantic questions"
        if semantic.limitations:
            yield "states limits of its semantic analysis"


class _Reader(Struct, frozen=True):
    record: Record
    records: Mapping[str, Record]
    versioned: bool

    def application(self, analysis: _Analysis) -> Iterator[Definition]:
        for index, node in enumerate(analysis.graph.nodes):
            if demand := _APPLICATION.get(node.kind):
                target = Target(
                    artifact_sha256=analysis.root_artifact_sha256,
                    application_node_id=node.node_id,
                    location=f"/graph/nodes/{index}",
                )
                label = node.observations[0].label if node.observations else None
                sightings = [observation.evidence for observation in node.observations]
                yield self._define(f"application:{node.node_id}", demand, target, label, sightings, ())

    def semantic(self, graph: _SemanticGraph) -> Iterator[Definition]:
        contexts = {context.context_id: context for context in graph.evidence_contexts}
        unknowns: dict[str | None, list[str]] = {}
        for unknown in graph.unknowns:
            unknowns.setdefault(unknown.node_id, []).append(unknown.unknown_id)
        for index, node in enumerate(graph.nodes):
            if demand := _SEMANTIC.get(node.kind):
                target = Target(
                    artifact_sha256=node.identity.artifact_sha256,
                    semantic_node_id=node.node_id,
                    location=f"/semantic_graph/nodes/{index}",
                )
                sighting = contexts.get(node.evidence.context_id, node.evidence)
                questions = unknowns.get(node.node_id, ())
                yield self._define(
                    f"semantic:{node.node_id}", demand, target, node.label, [sighting], questions
                )

    def _define(
        self,
        node: str,
        demand: _Demand,
        target: Target,
        label: str | None,
        sightings: Sequence[_Sighting],
        unknowns: Sequence[str],
    ) -> Definition:
        terms = ReviewedObligation(
            obligation_id=generated_id(f"{node}:{demand.family}", versioned=self.versioned),
            obligation_version=1,
            title=(label or "").strip() or demand.family,
            application_layer=demand.layer,
            family=demand.family,
            target=target,
            required=True,
            required_case_kinds=tuple(_KINDS[initial] for initial in demand.kinds),
            required_original_authority="static" if demand.layer == "native-abi" else "runtime",
            required_fixture_authority=demand.level,
            required_verifier_authority=demand.level,
            requires_parser_type=demand.parser,
            dependency_obligation_ids=(),
            residual_unknown_ids=tuple(unknowns),
        )
        references = tuple(self._reference(sighting, target.location) for sighting in sightings)
        return Definition(terms, "generated", references, (), strongest_state(references))

    def _reference(self, sighting: _Sighting, location: str) -> AuthorityReference:
        cited = next((self.records[id_] for id_ in sighting.evidence_ids if id_ in self.records), self.record)
        state: SourceState = "candidate"
        if sighting.state == "observed" and sighting.authority in (
            "passive-cdp-runtime",
            "controlled-replay",
        ):
            state = "observed"
        elif sighting.state in ("unknown", "unavailable"):
            state = "unknown"
        return AuthorityReference(cited.evidence_id, cited.authority, state, location)
