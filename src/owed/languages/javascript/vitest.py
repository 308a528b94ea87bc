"""vitest."""

from owed.languages.javascript.running.launch import Launch, Request, package_program
from owed.languages.javascript.running.session import Framework

# What chooses tests, reports them or rewrites snapshots. Without dashes, as an option has two spellings.
_DROPPED = (
    "t|testNamePattern|project|dir|exclude|shard|changed|tagsFilter|typecheck.*|run|w|watch|ui|open|api.*"
    "|standalone|inspect.*|coverage.*|reporters?|outputFile.*|mergeReports|color"
    "|bail|u|update|passWithNoTests|allowOnly"
)


def _launch(request: Request) -> Launch:
    start = package_program(request, "vitest", _DROPPED)
    options = [
        *(() if "--run" in start.argv else ("--run",)),
        f"--reporter={request.probes / 'vitest-reporter.mjs'}",
        "--bail=0",
        "--passWithNoTests",
        # The tests that an `only` excludes are reported as skipped; the one that it marks did run.
        "--allowOnly",
    ]
    # An option with its value comes first, so that none of the project's takes a file for one.
    return start.with_arguments("--coverage.enabled=false", *map(str, request.files), *options)


RUNNER = Framework("vitest", _launch)
