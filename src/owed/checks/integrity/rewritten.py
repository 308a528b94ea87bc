"""Tests that the run itself rewrote, as a build script can, after they were compared with the base."""

from collections.abc import Iterator

from owed.checks.base import Versions
from owed.checks.protocol import Job
from owed.languages.files import holds_tests
from owed.languages.syntax.declared_tests import declared_tests
from owed.languages.versions import text_of
from owed.model.facts import TestsRewritten
from owed.phrases import printable


def collect(job: Job) -> Iterator[TestsRewritten]:
    versions = Versions(job)
    paths = tuple(
        printable(path)
        for path, entry in job.before.entries.items()
        if job.after.entries.get(path, entry) != entry and holds_tests(path)
        if declared_tests(path, text_of(versions.present(path)))
    )
    if paths:
        yield TestsRewritten(paths=paths)
