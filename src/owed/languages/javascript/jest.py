"""jest, from version 27, where jest-circus runs the tests."""

import re

from owed.languages.javascript.running.launch import Launch, Request, package_program
from owed.languages.javascript.running.session import Framework

_SETTINGS = ("--config=", "-c=", "--env=", "--runInBand", "-i", "--testTimeout=")


def _launch(request: Request) -> Launch:
    start = package_program(request, "jest", _SETTINGS)
    # Patterns, unlike --runTestsByPath, leave it to the project's settings which files are tests.
    patterns = [re.sub(r"[][\\^$.*+?(){}|]", r"\\\g<0>", str(file)) + "$" for file in request.files]
    options = [
        f"--testRunner={request.probes / 'jest-runner.cjs'}",
        f"--reporters={request.probes / 'jest-reporter.cjs'}",
        "--coverage=false",
        "--bail=0",
        "--ci",
        "--forceExit",
        "--passWithNoTests",
    ]
    return start.with_arguments(*options, *patterns)


RUNNER = Framework("jest", _launch)
