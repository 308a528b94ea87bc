"""What the plugin logs, and how one test's reports fold into a record."""

import re
from collections.abc import Sequence

from msgspec import Struct

from owed.languages.runners.common import cause_of_failure
from owed.model.facts import Outcome, Record

_FRAME = re.compile(r"^(\S.*?):(\d+): in \S+$", re.MULTILINE)
_PROBLEMS: dict[str, tuple[Outcome, str]] = {
    "false": ("failed", "the test returned False, which the runner ignores: use `assert`"),
    "unawaited": ("skipped", "this `async def` test was never awaited: use `IsolatedAsyncioTestCase`"),
    "unstarted": ("skipped", "the test's body never ran: remove its `yield`, or await what it returns"),
    "raised": (
        "broken",
        "the test raised an error, yet a plugin or a retry reported a pass: fix the flaky test",
    ),
    "uncalled": ("broken", "the test's function was never called: look for a hook that replaces it"),
    "canary": ("broken", "it passed even with a body that must fail: look for a hook that hides failures"),
}


class Report(Struct, frozen=True):
    """One phase of a test, one subtest, or the loading of a file."""

    outcome: str
    when: str | None = None
    message: str = ""
    text: str = ""
    captured: str = ""
    subtest: str | None = None
    path: str | None = None
    line: int | None = None


class Event(Struct, frozen=True):
    event: str
    worker: str = ""
    name: str = ""
    reports: Sequence[Report] = ()
    seconds: float = 0.0
    call_seconds: float = 0.0
    problem: str = ""
    dead_assertion: str = ""
    path: str | None = None
    line: int | None = None
    covered: dict[str, list[int]] = {}
    """Each test that is asked for, with the positions of its queries in the plan."""
    dropped: Sequence[str] = ()
    known: Sequence[str] = ()
    modules: dict[str, str] = {}


def finished_record(test: Event) -> Record:
    """The worst report decides: a test may pass its call, and fail in a subtest or in teardown."""
    failures = [report for report in test.reports if report.outcome == "failed"]
    retried = [report for report in test.reports if report.outcome != "failed" and report.text]
    outcome: Outcome
    outcome, reason = ("failed", _why_failed(failures[0])) if failures else _without_failure(test)
    shown = failures or retried
    file, line = _place(shown[0], test) if shown else (test.path, test.line)
    return Record(
        name=test.name,
        outcome=outcome,
        reason=reason,
        cause=cause_of_failure(failures[0].message or reason) if failures else None,
        excerpt=_excerpt(shown[0].text) if shown else "",
        output="\n\n".join(report.text + report.captured for report in shown),
        file=file,
        line=line,
        seconds=test.seconds,
        timed_seconds=test.call_seconds,
    )


def load_record(unloaded: Event) -> Record:
    """A file or folder that was skipped whole, or that could not be imported."""
    report, name = unloaded.reports[0], unloaded.name or "."
    file = name.partition("::")[0]
    if report.outcome != "failed":
        return Record(name=name, outcome="skipped", reason=_why_skipped(report), file=file)
    return Record(
        name=name,
        outcome="broken",
        reason=f"{name} does not load: {last_error(report.text)}",
        cause="build",
        excerpt=_excerpt(report.text),
        output=report.text + report.captured,
        file=report.path if report.path and _is_own(report.path) else file,
    )


def last_error(text: str) -> str:
    """The line of a traceback, or of pytest's output, that names the error."""
    lines = [re.sub(r"^(E |INTERNALERROR>)", "", line).strip() for line in text.splitlines() if line.strip()]
    errors = [
        line
        for line in lines
        if re.match(r"[\w.]*(Error|Exception|Exit)\b|pytest\.\w+Warning:|ERROR:|.*: error: ", line)
    ]
    return (errors or lines or ["no output"])[-1]


def _without_failure(test: Event) -> tuple[Outcome, str]:
    for report in test.reports:
        if report.outcome in ("skipped", "xfailed", "xpassed"):
            return "skipped", _why_skipped(report)
    if any(report.outcome != "passed" for report in test.reports):
        return "broken", "the test is flaky: it failed, and passed only when run again"
    if not {"call", "teardown"} <= {report.when for report in test.reports}:
        return "broken", "the runner did not report the test's body as run: look for a hook that replaces it"
    if name := test.dead_assertion:
        return "broken", f"`{name}` accepts what is false: remove what patches it or switches it off (`-O`)"
    return _PROBLEMS.get(test.problem, ("passed", ""))


def _why_skipped(report: Report) -> str:
    what = {"xfailed": "expected to fail", "xpassed": "passed, but is marked `xfail` (remove the mark)"}
    why = report.message.removeprefix("Skipped").removeprefix(": ").partition("\n")[0]
    return what.get(report.outcome, "skipped") + (f": {why}" if why else "")


def _why_failed(report: Report) -> str:
    marked = re.search(r"^E +(\S.*)", report.text, re.MULTILINE)
    why = report.message.strip().partition("\n")[0] or (marked[1] if marked else last_error(report.text))
    if report.subtest:
        return f"{report.subtest}: {why}"
    return why if report.when == "call" else f"in {report.when}: {why}"


def _is_own(path: str) -> bool:
    return not path.startswith(("..", "/", "<")) and "site-packages/" not in path


def _place(report: Report, test: Event) -> tuple[str | None, int | None]:
    """Where it failed, or else the last line of the test's file on the way there."""
    if report.path and _is_own(report.path):
        return report.path, report.line
    lines = [int(line) for path, line in _FRAME.findall(report.text) if path == test.path]
    return test.path, lines[-1] if lines else test.line


def _excerpt(text: str) -> str:
    """The project's last frame and the error, without the frames of libraries in between."""
    lines = [line for line in text.strip().splitlines() if line.strip(" ^~")]
    frames = [at for at, line in enumerate(lines) if (frame := _FRAME.match(line)) and _is_own(frame[1])]
    if frames:
        own, *rest = lines[frames[-1] :]
        foreign = next((at for at, line in enumerate(rest) if _FRAME.match(line)), len(rest))
        lines = [own, *rest[:foreign], *(line for line in rest[foreign:] if line.startswith("E "))]
    else:
        lines = [line for line in lines if line.startswith("E ")] or lines
    return "\n".join(lines)
