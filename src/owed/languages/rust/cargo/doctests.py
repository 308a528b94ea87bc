"""Doc tests, which only rustdoc can list and run. It names them `src/lib.rs - Item::method (line 3)`."""

import re
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from owed.languages.runners.common import text_or_empty
from owed.languages.runners.matching import Index, path_tails, spellings
from owed.languages.runners.protocol import BUILD_SECONDS, START_UP_SECONDS, Query
from owed.languages.rust.cargo.build import Cargo, Unbuilt
from owed.languages.rust.cargo.libtest import Logged, cut_short, logged_record, parse_names, run_logged
from owed.languages.rust.cargo.targets import Target, bare_selector
from owed.model.facts import Record

_NAME = re.compile(r"(?P<file>.+?) - (?:(?P<item>.+) )?\(line (?P<line>\d+)\)")
_LINE = re.compile(r"(?: -)? \(line \d+\)$")


def is_named(query: Query) -> bool:
    return ".rs - " in query.filter


def answer(
    cargo: Cargo, queries: Sequence[Query], unbuilt: list[Unbuilt], known: list[str]
) -> Iterator[tuple[Query, Record]]:
    """Run the doc tests that the queries match. Adds to `known` and `unbuilt` what it finds on the way."""
    failed = {each.target for each in unbuilt}
    for package in cargo.members([query.package for query in queries]):
        for target in (cargo.target(package, raw) for raw in package.targets if raw.doctest):
            if target in failed or None in failed:
                continue
            listing = cargo.run(_argv(cargo, target, ["--list"]))
            if not listing.ok:
                subject = f"the doc tests of {target.package} cannot be listed: rustdoc"
                unbuilt.append(Unbuilt(target, cut_short(target.source, subject, listing, BUILD_SECONDS)))
                continue
            tests = [found for name in parse_names(listing.stdout) if (found := _NAME.fullmatch(name))]
            known += dict.fromkeys(_LINE.sub("", test[0]) for test in tests)
            yield from _run(cargo, target, tests, [query for query in queries if target.is_in(query.package)])


def _run(
    cargo: Cargo, target: Target, tests: Sequence[re.Match[str]], queries: Sequence[Query]
) -> Iterator[tuple[Query, Record]]:
    # The line in a name moves with every edit above it, so a selector's is not compared.
    index = Index((bare_selector(_LINE.sub("", query.filter)), query) for query in queries)
    chosen = {test: found for test in tests if (found := index.covering(_spellings(target, test)))}
    if not chosen:
        return
    seconds = max(cargo.batch.timeouts[query] for found in chosen.values() for query in found)
    names = [test[0] for test in tests]
    together = _start(cargo, target, list(chosen), names, seconds)
    for test, found in chosen.items():
        is_settled = test[0] in together.results or len(chosen) == 1
        logged = together if is_settled else _start(cargo, target, [test], names, seconds)
        record = _record(cargo, test, logged, seconds, is_whole=all(t[0] in logged.results for t in chosen))
        yield from ((query, record) for query in found)


def _spellings(target: Target, test: re.Match[str]) -> Iterator[str]:
    """An item's last segments. A module does not stand for its items' examples, but a glob can."""
    files = path_tails(test["file"])
    yield from files
    for item in {test["item"], re.sub(r"<.*>", "", test["item"])} if test["item"] else ():
        segments = [target.name, *item.split("::")]
        runs = spellings(segments, ["::"] * len(segments))
        yield from (run for run in runs if f"::{target.name}::{item}".endswith(f"::{run}"))
        yield from (f"{file} - {item}" for file in files)


def _argv(cargo: Cargo, target: Target, arguments: Sequence[str]) -> list[str]:
    return cargo.argv("test", ["--doc", f"--package={target.package}", "--", *arguments], narrowed=True)


def _start(
    cargo: Cargo, target: Target, tests: Sequence[re.Match[str]], names: Sequence[str], seconds: float
) -> Logged:
    # Rustdoc splits its arguments at spaces, so a filter is one word of a name and may match a few more.
    filters = sorted({max((test["item"] or f"{test['line']})").split(), key=len) for test in tests})
    # Only this format tells an example that ran from one that was just compiled.
    arguments = [*cargo.test_arguments, "--format=pretty"]
    return run_logged(
        _argv(cargo, target, [*arguments, *filters]),
        names,
        cwd=cargo.folder,
        env=cargo.env,
        scratch=cargo.batch.scratch,
        # Each example is compiled as it is run.
        seconds=seconds + START_UP_SECONDS,
    )


def _exits(cargo: Cargo, file: str | None, line: int) -> bool:
    """Whether the example that starts at this line may end its process with status 0 before an assertion."""
    lines = text_or_empty(cargo.batch.tree.root / (file or "")).split("\n")[line:]
    example = re.split(r"```|~~~", "\n".join(lines), maxsplit=1)[0]
    return bool(re.search(r"\bexit\s*\(\s*(?![1-9\s]).*\bassert", example, re.DOTALL))


def _record(cargo: Cargo, test: re.Match[str], logged: Logged, seconds: float, *, is_whole: bool) -> Record:
    name, place = test[0], (cargo.place(test["file"]), int(test["line"]))
    result = logged.results.get(name)
    if result is None or (result.outcome == "passed" and is_whole and not logged.is_explained):
        return cut_short(name, "rustdoc", logged.finished, seconds, place)
    output = logged.captured().get(name, "")
    if result.outcome == "passed" and f"test {name} - compile ... ".encode() in logged.finished.stdout:
        reason = "the example is marked `no_run`, so it was only compiled"
        return Record(name=name, outcome="skipped", reason=reason, file=place[0], line=place[1])
    if result.outcome == "passed" and _exits(cargo, *place):
        reason = "the example calls `exit`, and rustdoc takes status 0 for a pass: let it run to its end"
        return Record(name=name, outcome="broken", reason=reason, file=place[0], line=place[1])
    record = logged_record(cargo, name, result, output, place)
    if result.outcome == "failed" and output.endswith("Couldn't compile the test."):
        reason = f"the example does not build: {record.reason}"
        return replace(record, outcome="broken", reason=reason, cause="build")
    return record
