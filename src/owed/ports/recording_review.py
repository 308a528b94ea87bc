"""What is wrong with a recorded case, or weak about it, and the line that would fix it."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from owed.model.contract import Scenario
from owed.phrases import one_line
from owed.ports.capture import capture_all
from owed.ports.compare import TWO_RUNS, compare, passes_when_idle
from owed.ports.expectations import binding_runs, with_stated
from owed.ports.kinds import kind_of
from owed.ports.model import MAIN_DIMENSIONS, Capture, Comparison, Program, Terms, Trial
from owed.ports.recording import Recorded, lost_in_a_clone
from owed.ports.suggestions import suggest

Problem = Literal["unstable", "timed-out", "cut-off", "incomplete", "missing", "stale", "changed"]
Weakness = Literal[
    "never-started", "vacuous", "negative-succeeded", "never-succeeded", "not-in-git", "not-logged-in"
]

_DO_NOTHING = ("/bin/sh", "-c", ":")
_DO_NOTHING_SECONDS = 2.0
_SHELL_SYNTAX = re.compile(r"[;&|<>`$(\n]")
_NO_SPACE = re.compile(rb"(?i)no space left on device|disk quota exceeded")
_MACHINE_FAULT = re.compile(
    _NO_SPACE.pattern + rb"|: \d+: [^\n:]+: not found|command not found|error while loading shared"
    rb"|no module named|cannot find module|cannot allocate memory|too many open files|read-only file system"
)


class Use(Struct, frozen=True):
    """A trial as one scenario has it. Equal trials share a record, but not their terms."""

    scenario: Scenario
    trial: Trial
    terms: Terms


class Remark(Struct, frozen=True, kw_only=True):
    code: Problem | Weakness
    scenario: str
    line: int
    case: str
    message: str
    suggestion: str | None = None
    """A line for the scenario that would settle it."""
    diff: str = ""
    file: str | None = None


def problems(use: Use, recorded: Recorded) -> list[Remark]:
    """At most one: why no rebuild could pass against this recording."""
    runs, terms = binding_runs(recorded, use.trial), use.terms
    if any(run.timed_out for run in runs):
        message = (
            f"the original did not finish in {use.trial.timeout:g}s. Shorten the case, or give it longer"
        )
        return [_remark(use, "timed-out", message, f"Timeout: {math.ceil(use.trial.timeout * 4)}s")]
    if trouble := recorded.first.trouble or recorded.second.trouble:
        return [_remark(use, "incomplete", f"the case could not go as written: {trouble}")]
    comparison = compare(*runs, terms, sides=TWO_RUNS)
    if comparison.status == "unchanged":
        return []
    compared = [result.dimension for result in comparison.dimensions]
    if cut := [name for name in compared if any(name in run.cut for run in runs)]:
        message = f"the original's {' and '.join(cut)} went past the limit, and so equals nothing"
        rest = [name for name in compared if name not in cut]
        if MAIN_DIMENSIONS.intersection(rest) and not passes_when_idle(
            runs[0], replace(terms, dimensions=tuple(rest))
        ):
            message += ". Make it smaller, as with `| cksum`, or leave it out"
            return [_remark(use, "cut-off", message, f"Compare: {', '.join(rest)}")]
        message += ". Have the case ask for less"
        text = use.trial.cases[0].text.strip()
        if not kind_of(use.trial).is_shell_line or "stdout" not in cut or "\n" in text:
            return [_remark(use, "cut-off", message)]
        smaller = f"Run: ({text}) 2>&1 | head -c 1000000 | cksum"
        return [_remark(use, "cut-off", f"{message}, or write in its place", smaller)]
    if comparison.status == "unknown":
        reasons = (result.summary for result in comparison.dimensions if result.status == "unknown")
        reason = next(reasons, "`Compare:` names nothing that this kind of case has. Widen it")
        return [_remark(use, "incomplete", reason.removesuffix("."))]
    line = suggest(*runs, terms)
    advice = (
        "If that is no part of its behaviour, say so" if line else "Rewrite the case so that it is stable"
    )
    message = f"two runs of the original differ in {_changed(comparison)}. {advice}"
    return [_remark(use, "unstable", message, line, comparison)]


def with_machine_fault(run: Capture, text: str, before: Capture | None) -> Capture:
    """Marks a run that the machine spoiled. `before` is how the same `text` was recorded earlier."""
    if run.trouble or (before is None and "/dev/full" in text):
        return run
    # Only an earlier run can tell that a missing program is not what the case is about.
    sign = _NO_SPACE if before is None else _MACHINE_FAULT
    if before and (sign.search(before.stderr) or sign.search(before.stdout)):
        return run
    found = sign.search(run.stderr) or (sign.search(run.stdout) if before else None)
    if found:
        said = found.string[found.string.rfind(b"\n", 0, found.start()) + 1 :].partition(b"\n")[0]
        fault = f"`{one_line(said.decode(errors='replace'))}`"
    elif before and (status := _cannot_run(run) - _cannot_run(before)):
        fault = f"status {min(status)}: a program is missing, or was killed"
    else:
        return run
    advice = "Fix the machine, or delete the case's record if this is now right" if before else "Make room"
    return replace(run, trouble=f"the machine is at fault ({fault}). {advice}")


def _cannot_run(run: Capture) -> set[int]:
    statuses = [run.exit or 0, 137 * (run.signal == "KILL"), *(status for _, status in run.calls)]
    return {126, 127, 137}.intersection(statuses)


def drift(use: Use, old: Recorded, new: Recorded) -> list[Remark]:
    if found := problems(use, old) or problems(use, new):
        return found
    then, now = binding_runs(old, use.trial)[0], binding_runs(new, use.trial)[0]
    comparison = compare(then, now, use.terms, sides=("recording", "original"))
    if comparison.status == "unchanged":
        return []
    line = suggest(then, now, use.terms)
    message = (
        f"the original no longer behaves as recorded in {_changed(comparison)}. "
        "`owed record --all` accepts what it does now"
    )
    if line and line.startswith("Mask:"):
        return [
            _remark(use, "changed", f"{message}. If it varies with time or place, mask it", line, comparison)
        ]
    return [_remark(use, "changed", message, None, comparison)]


def unrecorded(use: Use, *, stale: bool) -> Remark:
    if stale:
        return _remark(
            use, "stale", "the case or the original changed since it was recorded. Run `owed record`"
        )
    return _remark(use, "missing", "the case is not recorded. Run `owed record`")


def agree(use: Use, old: Recorded, new: Recorded) -> bool:
    """Whether the four runs are alike in all that is compared and was not cut off."""
    first, *others = (*binding_runs(old, use.trial), *binding_runs(new, use.trial))
    results = (result for run in others for result in compare(first, run, use.terms).dimensions)
    return all(result.status == "unchanged" or result.dimension in first.cut for result in results)


def warnings(
    seen: Sequence[tuple[Use, Recorded, bool]], program: Program, *, jobs: int | None
) -> list[Remark]:
    """Takes each use, what the original did, and whether it ran just now."""
    found: list[Remark] = []
    uncertain: list[tuple[Use, Recorded]] = []
    idle: list[tuple[Use, Recorded, Capture]] = []
    for use, recorded, ran in seen:
        if not recorded.first.started:
            message = (
                f"the case never starts `{program.name}`, so every rebuild passes it. Call it by that name"
            )
            found.append(_remark(use, "never-started", message))
            continue
        found += _unexpected_success(use, recorded.first)
        found += _not_logged_in(use, recorded.first)
        text = use.trial.cases[0].text
        if not kind_of(use.trial).is_shell_line or use.trial.signal or recorded.first.cut:
            continue
        plain = re.sub(r'(?:< *)?"?\$FILE"?', "", text) if use.trial.file else text
        if text.split()[:1] == [program.name] and not _SHELL_SYNTAX.search(plain):
            idle.append((use, recorded, Capture(exit=0)))
        # An empty substitution could turn a line's path into another, as in `rm -r "$(tool dir)"/cache`.
        elif ran and "$(" not in text and "`" not in text:
            uncertain.append((use, recorded))
    # What a pipeline makes of a silent program can be learned only by trying.
    stand_in = replace(program, argv=_DO_NOTHING)
    runs = [(stand_in, replace(use.trial, timeout=_DO_NOTHING_SECONDS)) for use, _ in uncertain]
    if runs:
        idle += [(*pair, blank) for pair, blank in zip(uncertain, capture_all(runs, jobs=jobs), strict=True)]
    message = "a program that does nothing would pass. Have the case show an effect, or compare more"
    return found + [
        _remark(use, "vacuous", message) for use, real, blank in idle if _passes(use, real, blank)
    ]


def only_failures(seen: Sequence[tuple[Use, Recorded]]) -> Iterator[Remark]:
    """An original that is broken on this machine gives a recording too."""
    started = [(use, recorded.first) for use, recorded in seen if recorded.first.started]
    meant_to = (
        use
        for use, _ in started
        if use.scenario.kind == "positive" and not any(case.exit for case in use.trial.cases)
    )
    if all(run.is_whole and not run.succeeded for _, run in started) and (use := next(meant_to, None)):
        message = (
            "the original succeeded in no case, not even this `positive` one. Check that `original` works"
        )
        yield _remark(use, "never-succeeded", message)


def fixture_warnings(uses: Iterable[Use], root: Path) -> Iterator[Remark]:
    """One for each folder, at the first case that uses it."""
    first: dict[Path, Use] = {}
    for use in uses:
        if use.trial.files:
            first.setdefault(use.trial.files, use)
    for folder, use in first.items():
        if message := lost_in_a_clone(folder, root):
            yield _remark(use, "not-in-git", message)


def _passes(use: Use, recorded: Recorded, rebuild: Capture) -> bool:
    wanted = binding_runs(recorded, use.trial)[0]
    terms = with_stated(use.terms, use.trial)
    # Most cases fall here, before a diff is drawn for nothing.
    if "stdout" in terms.dimensions and wanted.stdout.strip() and not (rebuild.stdout or terms.normalize):
        return False
    return compare(wanted, rebuild, terms).status == "unchanged"


def _unexpected_success(use: Use, capture: Capture) -> Iterator[Remark]:
    is_negative = use.scenario.kind == "negative" and not any(case.exit for case in use.trial.cases)
    if is_negative and (message := kind_of(use.trial).not_refused(capture)):
        yield _remark(use, "negative-succeeded", f"{message}. Fix it, or its `Kind:`")


def _not_logged_in(use: Use, capture: Capture) -> list[Remark]:
    for case, response in zip(use.trial.cases, capture.responses, strict=False):
        if use.scenario.kind == "positive" and response.status in (401, 403) and case.exit is None:
            message = (
                f"the scenario is `positive`, but the original answered {response.status}, so nothing behind "
                "the login is compared. Log in first, with `Capture:` or `cookies: yes`. If it is meant, add"
            )
            remark = _remark(use, "not-logged-in", message, f"Exit: {response.status}")
            return [replace(remark, line=case.line, case=case.text)]
    return []


def _changed(comparison: Comparison) -> str:
    return " and ".join(result.dimension for result in comparison.changed)


def _remark(
    use: Use,
    code: Problem | Weakness,
    message: str,
    suggestion: str | None = None,
    comparison: Comparison | None = None,
) -> Remark:
    results = comparison.changed if comparison else []
    diff = "\n".join((result.diff or result.summary).rstrip("\n") for result in results)
    return Remark(
        code=code,
        scenario=use.scenario.name,
        line=use.trial.case.line,
        case="\n".join(case.written.rstrip("\n") for case in use.trial.cases),
        message=message,
        suggestion=suggestion,
        diff=diff,
        file=use.trial.file_name,
    )
