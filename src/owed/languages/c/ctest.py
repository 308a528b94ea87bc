"""ctest, after CMake has brought the build up to date."""

import os
import posixpath
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from owed import process
from owed.errors import OwedError
from owed.languages.files import is_test_side, is_vendored
from owed.languages.generic.junit.report import Case, UnreadableError, read_cases
from owed.languages.runners.builds import drop_outdated, top_folders
from owed.languages.runners.common import (
    broken,
    cannot_list,
    ending,
    from_json,
    read_command,
    tail,
    text_or_empty,
    timed_out,
    without_passes,
)
from owed.languages.runners.matching import Index, spellings
from owed.languages.runners.protocol import BUILD_SECONDS, START_UP_SECONDS, Answers, Batch, Query
from owed.model.facts import Record
from owed.repo.tree import Tree
from owed.state.files import locked, state_folder

_LISTS = "CMakeLists.txt"
_HAS_TESTS = re.compile(r"(?i)(?:add_tests?|discover_tests)\s*\(")
_SWITCH = re.compile(r"\b(?i:option|if)\s*\(\s*(\w*?TEST(?:S|ING)?(?:_ENABLED?)?)(?=[\s)])")
_NOT_A_SWITCH = re.compile(r"(?:^|_)(?:NO|DISABLE|SKIP|WITHOUT|INSTALL|FUZZ\w*|PERF\w*|CUDA|VALGRIND)_")
_ERROR = re.compile(r"^.*(?:\berror\b|undefined reference|CMake Error).*", re.MULTILINE)
_FAILURE = re.compile(r"^.*(?:\bFAIL|\b[Ff]ail(?:ed|ure)\b|\bERROR\b).*", re.MULTILINE)
_LINES_SHOWN = 8
_NO_CANARY = "ctest allows no added test outside the project's files"


class _UnbuiltError(OwedError):
    def __init__(self, reason: str, output: str) -> None:
        super().__init__("no-build", reason)
        self.output = output


def detect(tree: Tree) -> bool:
    return bool(_projects(tree))


def claims(tree: Tree, queries: Sequence[Query]) -> set[Query]:
    paths = (path for path in tree.files if path.endswith((_LISTS, ".cmake")))
    words = {word for path in paths for word in re.findall(r"[\w.-]+", text_or_empty(tree.root / path))}
    return {query for query in queries if query.filter in words}


def list_tests(batch: Batch) -> Sequence[str]:
    try:
        return [name for each in _projects(batch.tree) or [""] for name in _Build(batch, each).tests()]
    except OwedError as error:
        raise cannot_list(error.message) from error


def run(batch: Batch) -> Answers:
    records: dict[Query, list[Record]] = {query: [] for query in batch.timeouts}
    index, known = Index((query.filter, query) for query in records), list[str]()
    with locked(batch.tree.root):
        for folder in _projects(batch.tree) or [""]:
            build = _Build(batch, folder)
            try:
                names = build.tests()
            except _UnbuiltError as error:
                for found in records.values():
                    found.append(broken("ctest", error.message, error.output, "build"))
                continue
            known += names
            asking = {name: index.covering(_spelled(name)) for name in names}
            chosen = {name: own for name in names if (own := [*filter(build.holds, asking[name])])}
            seconds = max((batch.timeouts[query] for own in chosen.values() for query in own), default=0.0)
            numbers = [number for number, name in enumerate(names, 1) if name in chosen]
            ran, fault = build.run(numbers, seconds) if chosen else ([], None)
            if not fault and (lost := chosen.keys() - {each.name for each in ran}):
                fault = broken("ctest", f"ctest gave no result for {min(lost)}")
            for record in ran:
                for query in chosen.get(record.name, ()):
                    records[query].append(record)
            for query in {query for own in chosen.values() for query in own}:
                records[query] = without_passes(records[query], fault) if fault else records[query]
    return Answers(records, known, _NO_CANARY)


def _spelled(name: str) -> set[str]:
    """GoogleTest's names are `Suite.Name`, and `Prefix/Suite.Name/0` with parameters."""
    pieces = re.split(r"([./]|::)", name)
    return {*spellings(pieces[::2], pieces[1::2]), f"(empty) > {name}"}


def _projects(tree: Tree) -> list[str]:
    lists = [path for path in tree.files if path.endswith((_LISTS, ".cmake")) and not is_vendored(path)]
    testing = [path for path in lists if _HAS_TESTS.search(text_or_empty(tree.root / path))]
    tops = top_folders(tree, (_LISTS,))
    return [top for top in tops if any(path.startswith(posixpath.join(top, "")) for path in testing)]


class _Build:
    """The build folder that is there already, with its options, or else one of ours."""

    def __init__(self, batch: Batch, folder: str) -> None:
        self._batch, self._tree, self._place = batch, batch.tree, folder
        self._source = batch.tree.root / folder
        self._command = read_command(batch.command or "ctest", batch.tree.root)
        if Path(self._command.words[0]).name != "ctest":
            advice = "move the rest to `build:`, or add `test_report` if it writes JUnit XML"
            raise OwedError("bad-command", f"`test_command` must start with `ctest`: {advice}")
        named = re.search(r"--test-dir[ =](\S+)", batch.command or "")
        caches = (
            each
            for depth in ("*", "*/*", "out/build/*")
            for each in self._source.glob(f"{depth}/CMakeCache.txt")
        )
        found = sorted(filter(self._is_ours, caches), key=lambda each: -each.stat().st_mtime)
        own = state_folder(batch.tree.root, "cmake") / (folder.replace("/", "-") or "top")
        self._folder = batch.tree.root / named[1].strip("'\"") if named else found[0].parent if found else own
        self._sources: dict[str, tuple[str, ...]] = {}

    def holds(self, query: Query) -> bool:
        return posixpath.normpath(query.package or ".") in (".", self._place)

    def _is_ours(self, cache: Path) -> bool:
        is_made_here = f"CMAKE_HOME_DIRECTORY:INTERNAL={self._source}\n" in text_or_empty(cache)
        return is_made_here and cache.with_name("CTestTestfile.cmake").exists()

    def tests(self) -> list[str]:
        """Builds them, and gives their names in ctest's order."""
        folder = str(self._folder)
        switches = _SWITCH.findall(text_or_empty(self._source / _LISTS))
        is_new = not (self._folder / "CMakeCache.txt").exists() or folder.startswith(
            f"{self._tree.root}/.owed"
        )
        options = [f"-D{each}=ON" for each in switches if is_new and not _NOT_A_SWITCH.search(each)]
        (asking := self._folder / ".cmake/api/v1/query").mkdir(parents=True, exist_ok=True)
        (asking / "codemodel-v2").touch()
        drop_outdated(self._tree, self._folder.glob("**/CMakeFiles/*.dir/**/*.o"))
        self._make("-S", str(self._source), "-B", folder, *options)
        self._make("--build", folder, "--parallel", str(os.cpu_count() or 1))
        listing = self._ctest(BUILD_SECONDS, "--show-only=json-v1")
        tests = (from_json(listing.stdout, dict[str, Any]) or {}).get("tests")
        if tests is None:
            raise _UnbuiltError("ctest gave no list of tests: it must be 3.21 or later", listing.text)
        programs = self._programs()
        for test in tests:
            self._sources[test["name"]] = tuple(
                path for word in test.get("command", ()) for path in programs.get(word, ())
            )
        return [test["name"] for test in tests]

    def _make(self, *arguments: str) -> None:
        finished = process.run(
            ["cmake", *arguments], cwd=self._source, env=self._tree.env, timeout=BUILD_SECONDS
        )
        if not finished.ok:
            errors = "\n".join(_ERROR.findall(finished.text)).replace(f"{self._tree.root}/", "")
            first = errors.partition("\n")[0] or ending(finished)
            shown = errors if "--build" in arguments and errors else finished.text
            raise _UnbuiltError(f"the project does not build: {first}", shown)

    def _programs(self) -> dict[str, list[str]]:
        """The test sources of each program, from CMake's file API."""
        found: dict[str, list[str]] = {}
        for reply in self._folder.glob(".cmake/api/v1/reply/target-*.json"):
            target = from_json(text_or_empty(reply), dict[str, Any]) or {}
            paths = (posixpath.join(self._place, each["path"]) for each in target.get("sources", ()))
            own = [path for path in paths if is_test_side(path) and not path.startswith(("/", ".owed/"))]
            found |= {str(self._folder / each["path"]): own for each in target.get("artifacts", ())}
        return found

    def _ctest(self, seconds: float, *arguments: str) -> process.Finished:
        argv = [*self._command.words, "--test-dir", str(self._folder), *arguments]
        return process.run(
            argv, cwd=self._tree.root, env={**self._tree.env, **self._command.env}, timeout=seconds
        )

    def run(self, numbers: Sequence[int], seconds: float) -> tuple[list[Record], Record | None]:
        """Also gives an error of the whole run."""
        (report := self._batch.scratch / "report.xml").unlink(missing_ok=True)
        narrowing = (
            ["-I", ",".join(map(str, (0, 0, 0, *numbers)))] if len(numbers) < len(self._sources) else []
        )
        # With a filter of the project's own, ctest numbers the tests anew.
        options = [
            "--output-junit",
            str(report),
            "--timeout",
            f"{seconds:g}",
            *narrowing * (not self._batch.command),
        ]
        finished = self._ctest(START_UP_SECONDS + seconds * max(len(numbers), 2), *options)
        try:
            records = [self._record(case, seconds, finished.text) for case in read_cases(report)]
        except UnreadableError:
            reason = (
                timed_out(seconds) if finished.timed_out else f"ended ({ending(finished)}) without a report"
            )
            return [], broken(
                "ctest", f"ctest {reason}", finished.text, "timeout" if finished.timed_out else None
            )
        if finished.ok or any(each.outcome in ("failed", "broken") for each in records):
            return records, None
        return records, broken(
            "ctest", f"ctest failed ({ending(finished)}) though no test did", finished.text
        )

    def _record(self, case: Case, seconds: float, summary: str) -> Record:
        sources, printed = self._sources.get(case.name, ()), case.printed.replace(f"{self._tree.root}/", "")
        found = re.search(rf"(?m)^\s+\d+ - {re.escape(case.name)} \((.+?)\)", summary)
        state, said = found[1] if found else "Failed", _FAILURE.search(printed)
        outcome, reason = case.outcome, case.message
        if state in ("Timeout", "Not Run"):
            outcome, reason = "broken", f"the test {timed_out(seconds)}" if state == "Timeout" else reason
        elif outcome == "failed":
            reason = said[0].strip() if said else f"ctest says: {state}"
        shown = printed[said.start() :] if said else tail(printed)
        return Record(
            name=case.name,
            outcome=outcome,
            reason=reason,
            cause="timeout" if state == "Timeout" else None,
            excerpt="" if outcome == "passed" else "\n".join(shown.splitlines()[:_LINES_SHOWN]),
            output=printed,
            file=sources[0] if len(sources) == 1 else None,
            seconds=case.seconds,
            sources=sources,
        )
