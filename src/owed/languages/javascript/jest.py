"""jest, from version 27, where jest-circus runs the tests."""

import re

from owed.languages.javascript.running.launch import Launch, Request, package_program
from owed.languages.javascript.running.session import Framework

# What chooses tests, reports them or rewrites snapshots. Without dashes, as an option has two spellings.
_DROPPED = (
    "t|testNamePattern|testPath(Ignore)?Patterns?|(select|ignore)Projects|shard|[of]|only(Changed|Failures)"
    "|changed.*|lastCommit|findRelatedTests|runTestsByPath|filter|listTests|showConfig|clearCache"
    "|watch(All)?|(collect)?coverage.*|reporters|testResultsProcessor|json|outputFile|colors?|notify.*"
    "|b|bail|ci|u|updateSnapshot|testRunner|forceExit|passWithNoTests"
)


def _launch(request: Request) -> Launch:
    start = package_program(request, "jest", _DROPPED)
    # Patterns, unlike --runTestsByPath, leave it to the project's settings which files are tests.
    patterns = [re.sub(r"[][\\^$.*+?(){}|]", r"\\\g<0>", str(file)) + "$" for file in request.files]
    options = [
        f"--testRunner={request.probes / 'jest-runner.cjs'}",
        f"--reporters={request.probes / 'jest-reporter.cjs'}",
        "--coverage=false",
        "--bail=0",
        "--ci",
        "--updateSnapshot=false",
        "--forceExit",
        "--passWithNoTests",
    ]
    return start.with_arguments(*options, *patterns)


RUNNER = Framework("jest", _launch)
