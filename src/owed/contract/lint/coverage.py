"""Rules about what the contract demands and no scenario mentions."""

import re
from collections.abc import Iterable, Iterator

from owed.contract.lint.wording import FAILURE, first_term, steps_of
from owed.model.contract import Contract, Scenario
from owed.model.lint import Diagnostic, at

_STOP_WORDS = (
    "a the is are must should all be to in of and or not no with for by"
    " 的 是 在 了 和 与 或 为 被 将 不 应 必须 使用 所有 每个"
)
_DECISION_STOP_WORDS = (
    f"{_STOP_WORDS} use using this that when if then will does do has have can 通过 可以 需要 这个 那个 一个"
)


class _Mentions:
    """Whether a term occurs in some text. Repeats are dropped, so many similar scenarios cost little."""

    def __init__(self, texts: Iterable[str]) -> None:
        self._text = "\n".join(set(texts)).lower()
        self._known = dict.fromkeys(_pieces(self._text), True)
        self._vocabulary = "\n".join(self._known)

    def any_of(self, terms: list[str]) -> bool:
        return any(map(self._known.get, terms)) or any(map(self._search, terms))

    def _search(self, term: str) -> bool:
        if term not in self._known:
            self._known[term] = term in (self._vocabulary if _pieces(term) == [term] else self._text)
        return self._known[term]


def constraints(contract: Contract) -> Iterator[Diagnostic]:
    if not contract.constraints or (contract.level != "task" and not contract.scenarios):
        return
    mentions = _Mentions([*(step.text for step in steps_of(contract)), *_case_texts(contract)])
    stop_words = set(_STOP_WORDS.split())
    for constraint in contract.constraints:
        words = _words(constraint.text, stop_words, least_bytes=2)
        if words and not mentions.any_of(words):
            fix = "Add a scenario that would fail if it were broken, and use its words in a step."
            yield at(constraint.line, "warning", "coverage", "no step mentions this constraint", fix)


def decisions(contract: Contract) -> Iterator[Diagnostic]:
    if not contract.decisions or contract.level != "task":
        return
    texts = [text for scenario in contract.scenarios for text in _texts(scenario)]
    mentions = _Mentions([*texts, *_case_texts(contract)])
    stop_words = set(_DECISION_STOP_WORDS.split())
    for decision in contract.decisions:
        words = re.findall(r"`([^`]+)`", decision.text.lower())
        words += _words(decision.text.replace("`", " "), stop_words, least_bytes=3)
        if words and not mentions.any_of(words):
            fix = "Add a scenario that shows the decision was followed, and use its words there."
            yield at(decision.line, "warning", "decision-coverage", "no scenario mentions this decision", fix)


def error_path(contract: Contract) -> Iterator[Diagnostic]:
    if contract.level == "task" and contract.scenarios and not any(map(_goes_wrong, contract.scenarios)):
        yield at(
            criteria_line(contract),
            "warning",
            "error-path",
            "no scenario says what happens when something goes wrong",
            "Add one for bad input or a failure. If one is there already, mark it `Kind: negative`.",
        )


def criteria_line(contract: Contract) -> int:
    return next((section.line for section in contract.sections if section.kind == "acceptance_criteria"), 1)


def _goes_wrong(scenario: Scenario) -> bool:
    return (
        scenario.kind in ("negative", "malformed", "cancellation")
        or any(case.exit for case in scenario.cases)
        or any(first_term(text, FAILURE) for text in _texts(scenario))
    )


def _texts(scenario: Scenario) -> list[str]:
    return [scenario.name, *(step.text for step in scenario.steps)]


def _case_texts(contract: Contract) -> Iterator[str]:
    """A scenario with cases needs no steps, so its name and cases speak for it."""
    for scenario in contract.scenarios:
        if scenario.cases:
            yield scenario.name
            yield from (f"{case.text}\n{case.expect or ''}" for case in scenario.cases)


def _pieces(text: str) -> list[str]:
    return text.replace(",", " ").replace("、", " ").replace("。", " ").split()


def _words(text: str, stop_words: set[str], *, least_bytes: int) -> list[str]:
    pieces = _pieces(text.lower())
    return [piece for piece in pieces if len(piece.encode()) >= least_bytes and piece not in stop_words]
