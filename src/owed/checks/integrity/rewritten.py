"""Tests that the run itself rewrote, as a build script can, after they were compared with the base."""

from collections.abc import Iterator

from owed.checks.base.versions import Versions, text_of
from owed.checks.protocol import Finding, Job
from owed.languages.files import holds_tests
from owed.languages.syntax.declared_tests import declared_tests
from owed.model.results import check_result
from owed.phrases import printable
from owed.repo.fingerprint import Fingerprint


def check(job: Job, before: Fingerprint, after: Fingerprint) -> Iterator[Finding]:
    versions = Versions(job)
    paths = [
        printable(path)
        for path, entry in before.entries.items()
        if after.entries.get(path, entry) != entry and holds_tests(path)
        if declared_tests(path, text_of(versions.present(path)))
    ]
    if paths:
        result = check_result(
            "integrity",
            "the tests stay as they are while they run",
            "uncertain",
            reason=f"the run rewrote {', '.join(paths)}, so other tests may have run than were compared",
            next="keep the build and the tests from writing to test files, or commit what they write",
            location=paths[0],
        )
        yield Finding(None, result)
