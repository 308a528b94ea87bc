"""Rules about words that leave a claim open to opinion. A term matches anywhere, in any case."""

from collections.abc import Iterable, Iterator

from owed.model.contract import Contract, Step
from owed.model.lint import Diagnostic, at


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
