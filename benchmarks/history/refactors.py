"""Runs `owed check --refactor` on real commits that call themselves refactors, and on slips planted in them.

A slip is one changed operator or number in a function that the commit changed, and counts only if the suite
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

Row = tuple[str, bool, str]
_REFACTOR = re.compile(
    r"(?i)refactor|simplif|clean|rewrite|speed|faster|optimi[sz]|perf\b|inline|tidy|nicer|^use "
)
_TRIES, _MOST_SLIPS = 10, 4


def refactors(clone: Clone) -> Iterator[str]:
    for line in clone.git("log", "--no-merges", "--format=%h %s").splitlines()[:-1]:
        commit, _, subject = line.partition(" ")
        if _REFACTOR.search(subject):
            changed = clone.changed(commit)
            if any(map(language_of, changed)) and not any(map(is_test_side, changed)):
                yield commit


def differences(clone: Clone) -> list[str]:
    findings = clone.check("HEAD^", "--fresh --refactor").json["findings"]
    return [each["message"] for each in findings if each["code"] == "behaviour-changed"]


def slips(clone: Clone, commit: str) -> list[tuple[Source, str, int]] | None:
    """Each with the file's new text, and its place. `None` if no function that was there before changed."""
    found = None
    for path in filter(language_of, clone.changed(commit)):
        source, before = (Source(path, clone.text(each, path)) for each in (commit, f"{commit}^"))
        old = {each.names: each.text for each in before.definitions} if before.text and source.text else {}
        functions = (each for each in source.definitions if old and each.kind == "function")
        if bodies := [
            each.body for each in functions if each.body and old.get(each.names, each.text) != each.text
        ]:
            edits = mutants_in(source, bodies)
            found = (found or []) + [
                (source, spliced(source.text, [(each.span, each.text)]), each.span.start) for each in edits
            ]
    return found


def crosshair_finds(clone: Clone, source: Source, at: int) -> bool:
    file, name = clone.root / source.path, ".".join(source.names_at(at)[:2])
    file.with_name("before.py").write_text(clone.text("HEAD^", source.path))
    package = "".join(f"{each}." for each in Path(source.path.removeprefix("src/")).parent.parts)
    command = (
        f"timeout 20 .venv/bin/crosshair diffbehavior {package}before.{name} {package}{file.stem}.{name}"
    )
    return "Given:" in clone.run(f"{command} --per_condition_timeout 10").output


def planted(clone: Clone, commit: str, source: Source, text: str, at: int, folder: Path) -> list[Row]:
    with clone.at(commit):
        (clone.root / source.path).write_text(text)
        if not clone.suite(stops_early=True, seconds=60).passed:
            return []
        (folder / f"{clone.root.name}-{commit}.{at}.diff").write_text(clone.git("diff"))
        place, seen = f"{commit}.{at} {text.splitlines()[source.line_at(at) - 1].strip()}", differences(clone)
        rows = [("slips found", bool(seen), f"{place} {seen}")]
        if (clone.root / ".venv/bin/crosshair").exists():
            rows.append(("slips found by crosshair", crosshair_finds(clone, source, at), place))
        return rows


def results(clone: Clone, folder: Path) -> Iterator[list[Row]]:
    for commit in refactors(clone):
        with clone.at(commit):
            if (possible := slips(clone, commit)) is None or not clone.suite(stops_early=True).passed:
                continue
            found = differences(clone)
        chosen = [] if found else Random(commit).sample(possible, min(len(possible), _TRIES))
        unnoticed = filter(None, (planted(clone, commit, *each, folder) for each in chosen))
        rows = [row for some in islice(unnoticed, _MOST_SLIPS) for row in some]
        yield [("refactors blocked", bool(found), f"{commit} {found}"), *rows]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clones", nargs="+", type=Path)
    parser.add_argument("--commits", type=int, default=10, help="for each clone")
    parser.add_argument("--keep", type=Path, required=True, help="a folder for each slip's diff")
    arguments, totals, hits = parser.parse_args(), Counter[str](), Counter[str]()
    for root in arguments.clones:
        for rows in islice(results(Clone(root.resolve()), arguments.keep), arguments.commits):
            for kind, is_hit, detail in rows:
                print(f"{root.name}: {kind}: {is_hit}: {detail}", flush=True)
                totals[kind] += 1
                hits[kind] += is_hit
    print(*(f"{kind}: {hits[kind]} of {total}" for kind, total in totals.items()), sep="\n")


if __name__ == "__main__":
    main()
