"""Rules about words: those that leave a claim open to opinion, and demands that no scenario mentions."""

import re
from collections.abc import Iterable, Iterator

from owed.model.contract import Contract, Scenario, Step
from owed.model.lint import Diagnostic, at

_STOP_WORDS = (
    "a the is are must should all be to in of and or not no with for by"
    " 的 是 在 了 和 与 或 为 被 将 不 应 必须 使用 所有 每个"
)
_DECISION_STOP_WORDS = (
    f"{_STOP_WORDS} use using this that when if then will does do has have can 通过 可以 需要 这个 那个 一个"
)


def _terms(listed: str) -> tuple[str, ...]:
    return tuple(listed.split("|"))


VAGUE = _terms("handle|manage|support|process|optimize|improve|enhance|处理|管理|支持|优化|改善|增强|完善")
UNMEASURED = _terms(
    "fast|efficient|timely|reasonable|appropriate|sufficient|good|quickly|快速|高效|及时|合理|适当|足够|良好"
)
SUBJECTIVE = _terms(
    "beautiful|user-friendly|intuitive|comfortable|natural|clean|nice|美观|友好|直观|舒适|合适|自然"
)
HEDGING = _terms(
    "approximately|roughly|maybe|possibly|random|sometimes|might|could|about|大约|大概|可能|也许|随机|有时"
)
LEADING = _terms(
    "find all bugs|find every bug|must find|discover as many|do not miss any|ensure you find all"
    "|catch all issues|identify all problems|find all issues"
    "|找出所有|必须找到|尽可能多地发现|不要遗漏任何|确保发现所有"
)
FAILURE = _terms(
    "error|fail|reject|invalid|forbidden|timeout|not found|not exist|denied|unauthorized|4xx|5xx|non-2xx"
    "|panic|abort|错误|失败|拒绝|异常|超时|不存在|无效|禁止"
)


def first_term(text: str, terms: Iterable[str]) -> str | None:
    lowered = text.lower()
    return next(filter(lowered.__contains__, terms), None)


def steps_of(contract: Contract) -> Iterator[Step]:
    return (step for scenario in contract.scenarios for step in scenario.steps)


def vague_verbs(contract: Contract) -> Iterator[Diagnostic]:
    fix = "Say what happens instead, with a verb that a test can observe: returns, writes, refuses."
    if term := first_term(contract.intent, VAGUE):
        message = f'"{term}" in the intent does not say what the code does'
        yield at(_intent_line(contract), "info", "vague-verb", message, fix)
    for constraint in contract.constraints:
        if term := first_term(constraint.text, VAGUE):
            message = f'"{term}" in this constraint does not say what the code does'
            yield at(constraint.line, "warning", "vague-verb", message, fix)


def unquantified(contract: Contract) -> Iterator[Diagnostic]:
    for constraint in contract.constraints:
        if term := first_term(constraint.text, UNMEASURED):
            fix = 'Replace the word with a limit and its unit, such as "within 200 ms".'
            yield at(constraint.line, "warning", "unquantified", f'"{term}" cannot be measured', fix)


def testability(contract: Contract) -> Iterator[Diagnostic]:
    for step in steps_of(contract):
        if step.kind in ("then", "and") and (term := first_term(step.text, SUBJECTIVE)):
            fix = "Name the value, output or state that a test would assert."
            yield at(step.line, "warning", "testability", f'"{term}" is a matter of taste', fix)


def determinism(contract: Contract) -> Iterator[Diagnostic]:
    for step in steps_of(contract):
        if term := first_term(step.text, HEDGING):
            message = f'"{term}" lets this step hold on one run and not on the next'
            fix = "Give the exact value or range, and fix any seed or clock in a Given step."
            yield at(step.line, "warning", "determinism", message, fix)


def sycophancy(contract: Contract) -> Iterator[Diagnostic]:
    texts = [(contract.intent, _intent_line(contract))]
    texts += [(constraint.text, constraint.line) for constraint in contract.constraints]
    texts += [(step.text, step.line) for step in steps_of(contract)]
    for text, line in texts:
        if term := first_term(text, LEADING):
            message = f'"{term}" presses an agent to report findings whether or not there are any'
            fix = "Say what to examine, and let an empty result be a valid answer."
            yield at(line, "warning", "sycophancy", message, fix)


def _intent_line(contract: Contract) -> int:
    return next((section.line for section in contract.sections if section.kind == "intent"), 1)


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
