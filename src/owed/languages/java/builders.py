"""Maven and Gradle: each builds and runs the tests, and their JUnit reports are read."""

import os
import posixpath
import re
import shlex
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from owed.languages.files import is_test
from owed.languages.generic import junit
from owed.languages.java.toolchain import GRADLE_FILES, TOOLCHAIN
from owed.languages.runners.builds import drop_outdated, top_folders
from owed.languages.runners.common import broken, cannot_list, ending, text_or_empty, uncoloured
from owed.languages.runners.matching import path_tails
from owed.languages.runners.protocol import EVERY_TEST, Answers, Batch, Query
from owed.model.facts import Record
from owed.process import Finished
from owed.repo.tree import Tree

_FIRST_BUILD_SECONDS = 900.0
_SLOWDOWN = 4
_COMPILER = re.compile(r"(?m)^(?:\[ERROR\] |e: )?(\S+\.(?:java|kt):\[?\d+(?:,\d+\]|:\d+|: error:).*)")
_PROBLEM = re.compile(r"(?m)^(?:\[ERROR\] (\S.*)|\* What went wrong:\n(.*(?:\n.+)?)|(.*: not found))")
_FORK_ENDED = "The forked VM terminated without properly saying goodbye"
# A failing test must not stop the other modules, and no result may come from a cache.
_GRADLE_SETUP = """gradle.projectsEvaluated { allprojects { tasks.withType(Test) { task ->
    task.ignoreFailures = true
    if (task.hasProperty('failFast')) task.failFast = false
    task.outputs.upToDateWhen { false }
    task.outputs.cacheIf { false }
    task.filter.failOnNoMatchingTests = false
    if (task.hasProperty('failOnNoDiscoveredTests')) task.failOnNoDiscoveredTests = false
    %r.each { task.filter.includeTestsMatching('*' + it + '*') }
} } }
"""
_took: dict[str, float] = {}
"""The seconds of each tool's longest run in the project."""


def _for_maven(batch: Batch, classes: Sequence[str]) -> list[str]:
    for folder in (posixpath.dirname(path) for path in batch.tree.files if path.endswith("pom.xml")):
        drop_outdated(batch.tree, (batch.tree.root / folder).glob("target/*classes/**/*.class"))
    chosen = [f"-Dtest={','.join(f'{name},{name}$*' for name in classes)}"] * bool(classes)
    lenient = ("-DfailIfNoTests=false", "-Dsurefire.failIfNoSpecifiedTests=false")
    return ["--batch-mode", "-Dmaven.test.failure.ignore=true", *lenient, *chosen]


def _for_gradle(batch: Batch, classes: Sequence[str]) -> list[str]:
    (setup := batch.scratch / "setup.gradle").write_text(_GRADLE_SETUP % list(classes))
    return ["--no-daemon", "--console=plain", "--init-script", str(setup)]


class _Builder(Struct, frozen=True):
    name: str
    program: str
    manifests: tuple[str, ...]
    reports: str
    options: Callable[[Batch, Sequence[str]], list[str]]
    """Given the classes to run, or none for all."""

    def detect(self, tree: Tree) -> bool:
        return bool(self._projects(tree))

    def claims(self, tree: Tree, queries: Sequence[Query]) -> set[Query]:
        words = {
            word for path in _test_files(tree) for word in re.findall(r"\w+", text_or_empty(tree.root / path))
        }
        return {query for query in queries if words.issuperset(re.findall(r"\w+", query.filter)[-1:])}

    def list_tests(self, batch: Batch) -> Sequence[str]:
        found = self.run(replace(batch, timeouts={EVERY_TEST: _FIRST_BUILD_SECONDS})).records[EVERY_TEST]
        if fault := next((each for each in found if each.name in (self.name, "test_command")), None):
            raise cannot_list(fault.reason)
        return sorted({re.sub(r"(?<=\w)[\[(].*", "", each.name) for each in found})

    def run(self, batch: Batch) -> Answers:
        tree, started = batch.tree, time.monotonic()
        options = shlex.join(self.options(batch, _classes(tree, list(batch.timeouts))))
        starts = (
            [batch.command]
            if batch.command
            else [self._start(tree, each) for each in self._projects(tree) or [""]]
        )
        # The limit is on the whole command, which also builds. A slow build must not look like a hang.
        extra = _SLOWDOWN * _took[self.name] if tree.is_copy and self.name in _took else _FIRST_BUILD_SECONDS
        whole = replace(
            batch,
            command=" && ".join(f"({start} {options})" for start in starts),
            report=self.reports,
            timeouts={query: seconds + extra for query, seconds in batch.timeouts.items()},
        )
        found = junit.run(whole, lambda finished: self._fault(tree, finished))
        if not tree.is_copy:
            _took[self.name] = max(_took.get(self.name, 0.0), time.monotonic() - started)
        files = {tail.rpartition(".")[0]: path for path in _test_files(tree) for tail in path_tails(path)}
        records = {query: [_placed(each, files) for each in some] for query, some in found.records.items()}
        return replace(
            found, records=records, no_canary=f"{self.name} allows no added test outside the project's files"
        )

    def _projects(self, tree: Tree) -> list[str]:
        tests = _test_files(tree)
        # Where there are both, they build the same code.
        taken = top_folders(tree, MAVEN.manifests) if self is not MAVEN else []
        tops = (top for top in top_folders(tree, self.manifests) if top not in taken)
        return [top for top in tops if any(path.startswith(posixpath.join(top, "")) for path in tests)]

    def _start(self, tree: Tree, folder: str) -> str:
        wrapper = f"./{self.program}w"
        program = wrapper if os.access(tree.root / folder / wrapper, os.X_OK) else self.program
        return f"cd {shlex.quote(f'./{folder}')} && {program} test"

    def _fault(self, tree: Tree, finished: Finished) -> Record | None:
        """Failing tests do not fail the command, so whatever does may have kept tests from running."""
        text = uncoloured(finished.text).replace(f"{tree.root}/", "")
        if finished.timed_out or (finished.ok and _FORK_ENDED not in text):
            return None
        if errors := list(dict.fromkeys(_COMPILER.findall(text))):
            return broken(self.name, f"the project does not compile: {errors[0]}", "\n".join(errors), "build")
        said = (
            " ".join("".join(problem.groups("")).split())
            if (problem := _PROBLEM.search(text))
            else ending(finished)
        )
        return broken(self.name, f"{self.name} failed: {_FORK_ENDED if _FORK_ENDED in text else said}", text)


def _test_files(tree: Tree) -> list[str]:
    return [path for path in tree.files if path.endswith(TOOLCHAIN.suffixes) and is_test(path)]


def _classes(tree: Tree, queries: Sequence[Query]) -> list[str]:
    """Those that the selectors name. None if one of them may mean any class."""
    stems = {Path(path).stem for path in _test_files(tree)}
    named = [
        stems.intersection(re.findall(r"\w+", query.filter)) for query in queries if "*" not in query.filter
    ]
    return sorted(set[str]().union(*named)) if len(named) == len(queries) and all(named) else []


def _placed(record: Record, files: dict[str, str]) -> Record:
    holder = re.split(r"[$(\[ ]", record.name)[0].replace(".", "/")
    return replace(record, file=record.file or files.get(holder) or files.get(holder.rpartition("/")[0]))


MAVEN = _Builder("maven", "mvn", ("pom.xml",), "**/surefire-reports/TEST-*.xml", _for_maven)
GRADLE = _Builder("gradle", "gradle", GRADLE_FILES, "**/test-results/**/TEST-*.xml", _for_gradle)
