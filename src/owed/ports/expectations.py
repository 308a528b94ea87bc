"""What a rebuild is held to: the recording, `Expect:` and `Exit:`, or the one overruled by the others."""

from collections.abc import Iterator
from typing import get_args

from msgspec import Struct
from msgspec.structs import replace

from owed.model.contract import Contract, Dimension, Scenario
from owed.model.facts import CaseKey, Lack
from owed.ports.cases import terms_of, trials_of
from owed.ports.compare import compare
from owed.ports.kinds import kind_of
from owed.ports.launcher import hides_a_status
from owed.ports.model import Capture, Comparison, Terms, Trial
from owed.ports.recording import Recorded, Recording


class Expectation(Struct, frozen=True, kw_only=True):
    trial: Trial
    terms: Terms
    recorded: Recorded | None = None
    accepted: Recorded | None = None
    """What a person accepted from the rebuild, in place of what the original did."""
    lack: Lack | None = None
    """Why there is nothing to compare with."""
    instability: Comparison | None = None
    """How the original's two runs differ, or why they cannot be compared."""
    must_succeed: bool = False
    lacks_calls: bool = False
    """An earlier release recorded it, with only the status of the whole line."""

    @property
    def deviates(self) -> bool:
        """Whether the contract asks for something else than the original does."""
        return self.recorded is not None and overrules(self.trial, self.recorded.first, self.terms)

    @property
    def reason_accepted(self) -> str:
        """Empty also if these terms do not tell the accepted run from the original's."""
        if not (self.accepted and self.recorded):
            return ""
        is_same = compare(self.recorded.first, self.accepted.first, self.terms).status == "unchanged"
        return "" if is_same else self.accepted.reason

    @property
    def key(self) -> CaseKey:
        return (
            self.trial.text if self.trial.is_call else self.trial.case.written
        ).strip(), self.trial.file_name

    def wanted(self, actual: Capture) -> Capture:
        if held := self.accepted or self.recorded:
            return _overruled(held.first, self.trial, actual)
        free = kind_of(self.trial).unstated(self.trial, actual, must_succeed=self.must_succeed)
        return _overruled(free, self.trial, actual)


def expectations_of(
    contract: Contract, scenario: Scenario, recording: Recording | None
) -> Iterator[Expectation]:
    """`recording` is `None` for a contract without an original."""
    written = terms_of(contract, scenario)
    for trial in trials_of(contract, scenario):
        stated = _stated(trial)
        if recording is None:
            yield Expectation(
                trial=trial,
                terms=_over(written, {*stated, kind_of(trial).ending}),
                lack=None if stated else "unstated",
                must_succeed=scenario.kind == "positive",
            )
            continue
        terms = with_stated(written, trial) if stated else written
        found = recording.find(trial)
        if isinstance(found, Recorded):
            first = found.first
            is_settled = (
                first is found.second and first.is_whole and kind_of(trial).ending in terms.dimensions
            )
            between = None if is_settled else compare(*binding_runs(found, trial), terms)
            instability = between if between and between.status != "unchanged" else None
            lacks = (
                first.started
                and first.is_whole
                and not first.calls
                and hides_a_status(trial, recording.program)
            )
            yield Expectation(
                trial=replace(trial, every_status=False) if lacks else trial,
                terms=terms,
                recorded=found,
                accepted=recording.accepted.get(recording.inputs_of(trial)) if recording.accepted else None,
                instability=instability,
                lacks_calls=lacks and "exit" in terms.dimensions,
            )
        else:
            yield Expectation(trial=trial, terms=terms, lack=found)


def overrules(trial: Trial, original: Capture, terms: Terms) -> bool:
    """Whether the trial's `Expect:` or `Exit:` asks for something else than the original did."""
    wanted = _overruled(original, trial, original)
    if wanted is original:
        return False
    return compare(original, wanted, with_stated(terms, trial)).status == "changed"


def binding_runs(recorded: Recorded, trial: Trial) -> tuple[Capture, Capture]:
    """The original's two runs, with what `Expect:` and `Exit:` overrule put in."""
    first, second = recorded.first, recorded.second
    return _overruled(first, trial, first), _overruled(second, trial, second)


def with_stated(terms: Terms, trial: Trial) -> Terms:
    """What `Expect:` or `Exit:` states is compared, whatever `Compare:` says."""
    return _over(terms, {*_stated(trial), *terms.dimensions})


def _stated(trial: Trial) -> set[Dimension]:
    stated: set[Dimension] = set()
    for case in trial.cases:
        if case.expect is not None:
            stated.add(kind_of(trial).output)
        if case.exit is not None:
            stated.add(kind_of(trial).ending)
    return stated


def _over(terms: Terms, dimensions: set[Dimension]) -> Terms:
    return replace(terms, dimensions=tuple(name for name in get_args(Dimension) if name in dimensions))


def _overruled(capture: Capture, trial: Trial, actual: Capture) -> Capture:
    for case in trial.cases:
        if case.expect is not None or case.exit is not None:
            return kind_of(trial).overruled(capture, trial, actual)
    return capture
