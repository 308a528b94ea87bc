"""mocha, from version 10."""

from owed.languages.javascript.running.launch import Launch, Request, package_program
from owed.languages.javascript.running.session import Framework

# An `only` is allowed so that the tests it excludes can be reported as skipped.
_OPTIONS = ("--no-parallel", "--no-watch", "--no-dry-run", "--no-forbid-only", "--no-fail-zero", "--exit")


def _launch(request: Request) -> Launch:
    start = package_program(request, "mocha", None)
    probe = request.probes / "mocha.cjs"
    # The probe adds the files: as arguments they would replace mocha's default, `test/`.
    # `--file` keeps mocha from giving up when its settings match no file.
    return start.with_arguments(*_OPTIONS, f"--require={probe}", f"--file={probe}")


RUNNER = Framework("mocha", _launch, alone=True, finds_files=True)
