"""Runs `owed check --refactor` on real commits that call themselves refactors, and on slips planted in them.

A slip is one changed operator or number on a line that the commit touched, and counts only if the suite
still passes. Some of them change nothing. `crosshair diffbehavior` gets the same slips if the clone has it.
"""

import argparse
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from random import Random

from clone import Clone

from owed.checks.challenge.alterations import mutants_in
from owed.languages.files import is_test_side, language_of
from owed.languages.syntax.model import spliced
from owed.languages.syntax.source import Source

_REFACTOR = re.compile(
    r"(?i)refactor|simplif|clean|rewrite|speed|faster|optimi[sz]|perf\b|inline|tidy|nicer|^use "
)
_TRIES = 4


def refactors(clone: Clone) -> Iterator[str]:
    for line in clone.git("log", "--no-merges", "--format=%h %s").splitlines()[:-1]:
        commit, _, subject = line.partition(" ")
        if _REFACTOR.search(subject):
            changed = clone.changed(commit)
            if any(map(language_of, changed)) and not any(map(is_test_side, changed)):
                yield commit


def differences(clone: Clone) -> list[str] | None:
    """`None` if no function changed."""
    answer = clone.check("HEAD^", "--fresh --refactor").json
    found = [each["message"] for each in answer["findings"] if each["code"] == "behaviour-changed"]
    return found if answer["ledger"]["summary"]["total"] else None


def slips(clone: Clone, commit: str) -> Iterator[tuple[Source, str, int]]:
    """Each with the file's new text, and its place."""
    for path in filter(language_of, clone.changed(commit)):
        source = Source(path, clone.text(commit, path))
        old = set(clone.text(f"{commit}^", path).splitlines())
        for edit in mutants_in(
            source, [each.body for each in source.definitions if each.kind == "function" and each.body]
        ):
            if (line := source.line_span(edit.span.start)) and source.text[line.start : line.end] not in old:
                yield source, spliced(source.text, [(edit.span, edit.text)]), edit.span.start


def crosshair_finds(clone: Clone, source: Source, at: int) -> bool:
    file, name = clone.root / source.path, ".".join(source.names_at(at)[:2])
    file.with_name("before.py").write_text(clone.text("HEAD^", source.path))
    package = ".".join(Path(source.path.removeprefix("src/")).parent.parts)
    command = (
        f"timeout 20 .venv/bin/crosshair diffbehavior {package}.before.{name} {package}.{file.stem}.{name}"
    )
    return "Given:" in clone.run(f"{command} --per_condition_timeout 10").output


def results(clone: Clone) -> Iterator[list[tuple[str, bool, str]]]:
    for commit in refactors(clone):
        with clone.at(commit):
            if not clone.suite(stops_early=True).passed or (found := differences(clone)) is None:
                continue
        rows, planted = [("refactors blocked", bool(found), f"{commit} {found}")], list(slips(clone, commit))
        for source, text, at in [] if found else Random(commit).sample(planted, min(len(planted), _TRIES)):
            with clone.at(commit):
                (clone.root / source.path).write_text(text)
                if clone.suite(stops_early=True).passed:
                    place, seen = (
                        f"{commit} {text.splitlines()[source.line_at(at) - 1].strip()}",
                        differences(clone),
                    )
                    rows.append(("slips found", bool(seen), f"{place} {seen}"))
                    if (clone.root / ".venv/bin/crosshair").exists():
                        rows.append(("slips found by crosshair", crosshair_finds(clone, source, at), place))
        yield rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clones", nargs="+", type=Path)
    parser.add_argument("--commits", type=int, default=10, help="for each clone")
    arguments, totals, hits = parser.parse_args(), Counter[str](), Counter[str]()
    for root in arguments.clones:
        for rows in islice(results(Clone(root.resolve())), arguments.commits):
            for kind, is_hit, detail in rows:
                print(f"{root.name}: {kind}: {is_hit}: {detail}", flush=True)
                totals[kind] += 1
                hits[kind] += is_hit
    print(*(f"{kind}: {hits[kind]} of {total}" for kind, total in totals.items()), sep="\n")


if __name__ == "__main__":
    main()
