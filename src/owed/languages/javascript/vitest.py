"""vitest."""

from owed.languages.javascript.running.launch import Launch, Request, package_program
from owed.languages.javascript.running.session import Framework

_SETTINGS = ("--config=", "-c=", "--environment=", "--globals", "--dom", "--pool=", "--testTimeout=")


def _launch(request: Request) -> Launch:
    start = package_program(request, "vitest", _SETTINGS)
    options = [
        *(() if "--run" in start.argv else ("--run",)),
        f"--reporter={request.probes / 'vitest-reporter.mjs'}",
        "--coverage.enabled=false",
        "--bail=0",
        "--passWithNoTests",
        # The tests that an `only` excludes are reported as skipped; the one that it marks did run.
        "--allowOnly",
    ]
    return start.with_arguments(*map(str, request.files), *options)


RUNNER = Framework("vitest", _launch)
