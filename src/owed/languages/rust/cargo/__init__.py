"""Rust: one start of cargo builds the test binaries, which are then run as cargo would run them."""

import re
from collections.abc import Sequence
from pathlib import Path

from owed.errors import OwedError
from owed.languages.runners.common import broken as broken
from owed.languages.runners.common import cannot_list, text_or_empty
from owed.languages.runners.protocol import Answers, Batch, Query
from owed.languages.rust.cargo import doctests, libtest
from owed.languages.rust.cargo.build import Cargo, Unbuilt, build, chosen_folder
from owed.languages.rust.cargo.targets import Selection, Sources, find_projects
from owed.model.facts import Record
from owed.repo.tree import Tree


def detect(tree: Tree) -> bool:
    return bool(find_projects(tree))


def claims(tree: Tree, queries: Sequence[Query]) -> set[Query]:
    words: set[str] = set()
    for path in tree.files:
        if path.endswith(".rs"):
            source = text_or_empty(tree.root / path)
            if re.search(r"#\[[^\]\n]*test|```", source):
                words.update(re.findall(r"\b(?:fn|mod|struct|enum|trait)\s+(?:r#)?(\w+)", source))
                words.add(Path(path).stem)
    return {
        query for query in queries if re.search(r"\.rs\b", query.filter) or Selection.may_name(query, words)
    }


def list_tests(batch: Batch) -> Sequence[str]:
    names: list[str] = []
    for cargo in _projects(batch):
        binaries, unbuilt = build(cargo, ())
        if unbuilt:
            raise cannot_list(unbuilt[0].record.reason)
        for binary in binaries:
            if binary.target.harness:
                listed = libtest.list_names(binary)
                if isinstance(listed, Record):
                    raise cannot_list(listed.reason)
                names += map(binary.target.test_id, listed)
    return names


def _projects(batch: Batch) -> list[Cargo]:
    chosen = chosen_folder(batch)
    folders = [chosen] if chosen else find_projects(batch.tree)
    if not folders:
        raise OwedError(
            "no-manifest", "there is no Cargo.toml at, above or below the code root: check --code"
        )
    return [Cargo(batch, folder) for folder in folders]


def run(batch: Batch) -> Answers:
    records: dict[Query, list[Record]] = {query: [] for query in batch.timeouts}
    known: list[str] = []
    selection, sources = Selection(batch), Sources(batch.tree)
    projects = _projects(batch)
    packages = {query.package for query in records}
    wanted = () if None in packages else sorted(filter(None, packages))
    unbuilt: list[Unbuilt] = []
    for cargo in projects:
        binaries, failures = build(cargo, wanted)
        unbuilt += failures
        for binary in binaries:
            target = binary.target
            if not target.harness:
                for query in selection.covering(target, None):
                    records[query].append(libtest.foreign_harness(target))
                continue
            names = libtest.list_names(binary)
            if isinstance(names, Record):
                unbuilt.append(Unbuilt(target, names))
                continue
            known += map(target.test_id, names)
            chosen = {name: queries for name in names if (queries := selection.covering(target, name))}
            limits = {
                name: max(batch.timeouts[query] for query in queries) for name, queries in chosen.items()
            }
            for name, record in libtest.run_binary(cargo, binary, limits, sources).items():
                for query in chosen[name]:
                    records[query].append(record)

    # Listing doc tests runs the compiler, so it waits for a selector that may need them.
    if open_queries := [
        query for query in records if batch.whole or not records[query] or doctests.is_named(query)
    ]:
        for cargo in projects:
            for query, record in doctests.answer(cargo, open_queries, unbuilt, known):
                records[query].append(record)
    _add_unbuilt(unbuilt, selection, sources, records)
    return Answers(records, known, no_canary="cargo allows no added test outside the project's files")


def _add_unbuilt(
    unbuilt: Sequence[Unbuilt], selection: Selection, sources: Sources, records: dict[Query, list[Record]]
) -> None:
    """Give each target that could not be read to the selectors that it may hide."""
    for query, found in records.items():
        in_scope = [each for each in unbuilt if each.target is None or each.target.is_in(query.package)]
        likely = [
            each
            for each in in_scope
            if each.target is None
            or query in selection.covering(each.target, None)
            or Selection.may_name(query, sources.words(each.target))
        ]
        # A macro can define a test whose name is nowhere in the source.
        for each in likely if likely or found else in_scope:
            if each.record not in found:
                found.append(each.record)
