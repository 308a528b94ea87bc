"""The criteria section, line by line: which scenario or rule each line belongs to."""

import re
from itertools import pairwise

from owed.contract import keywords
from owed.contract.markdown import Line, Scanner
from owed.contract.mistakes import LineError, near_miss, quote
from owed.contract.outlines import written_out
from owed.contract.scenarios import RuleBuilder, ScenarioBuilder, StepBuilder
from owed.contract.values import Value, unticked
from owed.model.contract import MalformedRule, Unread

_RULE_ID = re.compile(r"[a-z][a-z0-9-]*")
_GHERKIN_FENCE = r"(?i)[`~]+ *(?:gherkin|feature|cucumber)"
# Ordinary words that are one letter away from a keyword.
_OTHER_WORDS = frozenset(
    {"code", "model", "more", "node", "made", "role", "task", "mark", "text", "best", "rest", "edit", "end"}
    | {"find", "mind", "seeds", "fun", "ran", "preview", "lever", "filler", "formal", "fixes", "tiles"}
    | {"exist", "the", "they", "them", "than", "thin", "ten", "give", "gives", "hen", "thes", "wren"}
)
_MEANT = {
    **dict.fromkeys(("場景", "场境", "情景", "场影"), "场景"),
    **dict.fromkeys(("測試", "测式", "侧试"), "测试"),
    **dict.fromkeys(("規則", "规侧"), "规则"),
    **dict.fromkeys(("審核", "审查", "审阅"), "审核"),
    **dict.fromkeys(("depends on", "depends-on", "depends_on"), "depends"),
    "exit code": "exit",
}
_NOTE = r">|//|[*_]*(?:[A-Z][\w-]*(?: \w+)?|[^\x00-\x7f]{1,2})[*_]*[:：]"


class CriteriaReader:
    def __init__(self, scanner: Scanner, unread: list[Unread], *, is_library: bool) -> None:
        self._is_library = is_library
        self.scenarios: list[ScenarioBuilder] = []
        self.rules: list[RuleBuilder] = []
        self.malformed_rules: list[MalformedRule] = []
        self._scanner = scanner
        self._unread = unread
        self._scenario: ScenarioBuilder | None = None
        self._rule: RuleBuilder | None = None
        self._open_step: Line | None = None

    def read(self, section: list[Line]) -> None:
        self._scenario = self._rule = self._open_step = None
        lines = written_out(self._unwrapped(section))
        taken, extra = None, _case_fields(lines, self._is_library)
        for line, below in zip(lines, [*lines[1:], None], strict=False):
            if line is taken:
                continue
            open_step, self._open_step = self._open_step, None
            if line.block is not None:
                self._fence(line, open_step)
            elif (found := keywords.labelled(line.text)) and found[0] in keywords.KEYWORDS:
                taken = self._keyword(Value(found[0].title(), found[1], line.number), line, below)
            elif found and self._scenario and (key := extra.get(line.number)):
                value = Value(found[0].title(), found[1], line.number)
                taken = _case_field(self._scenario, key, value, below)
            elif not self._step(line, below, open_step):
                self._other(line, below)
            if self._scenario:
                self._scenario.end_line = max(self._scenario.line, line.last, taken.last if taken else 0)

    def _unwrapped(self, section: list[Line]) -> list[Line]:
        """Without blank lines. A `gherkin` fence only colours its scenarios, unless it is a step's data."""
        lines: list[Line] = []
        for line in section:
            if (
                line.block is not None
                and re.match(_GHERKIN_FENCE, line.text)
                and not _takes_block(lines, line)
            ):
                lines.extend(inner for inner in self._scanner.scan(line.block, line.number + 1) if inner.text)
            elif line.block is not None or line.text.strip("-=*_ "):
                lines.append(line)
        return lines

    def _keyword(self, value: Value, line: Line, below: Line | None) -> Line | None:
        """Returns the line below, if that was the value."""
        key = keywords.KEYWORDS[value.label.lower()]
        if key == "scenario":
            rule = self._rule.id if self._rule else None
            self._scenario = ScenarioBuilder(value, rule, keywords.heading_depth(line.text))
            self.scenarios.append(self._scenario)
        elif key == "rule":
            self._start_rule(value)
        elif key in keywords.RULE_FIELDS:
            if self._scenario or not self._rule:
                raise LineError(
                    line.number,
                    f"`{value.label}:` belongs to a rule. Put it directly below a line like "
                    "`Rule: lower-case-id — Name`, above that rule's first scenario.",
                )
            self._rule.fields.add(key, value)
        elif not self._scenario:
            raise LineError(
                line.number, f"`{value.label}:` belongs to a scenario. Put `Scenario: NAME` above it."
            )
        elif key in ("run", "request", "expect") and not value.raw and below and below.block is not None:
            self._scenario.add_block(key, value, below.content)
            return below
        else:
            self._scenario.add(key, value)
        return None

    def _start_rule(self, value: Value) -> None:
        self._scenario = self._rule = None
        text = keywords.tidy(value.raw)
        rule_id, *name = re.split(r"—+|–|  ", text, maxsplit=1)
        rule_id = unticked(rule_id.strip())
        if _RULE_ID.fullmatch(rule_id):
            self._rule = RuleBuilder(rule_id, "".join(name).strip(" —") or rule_id, value.line)
            self.rules.append(self._rule)
        else:
            self.malformed_rules.append(MalformedRule(text, value.line))

    def _step(self, line: Line, below: Line | None, open_step: Line | None) -> bool:
        found = keywords.step(line.text)
        if not self._scenario:
            # One sentence that begins with "When" is prose. Two steps in a row have lost their scenario.
            if found and below and (second := keywords.step(below.text)) and second[0] in ("when", "then"):
                raise LineError(
                    line.number, "these steps belong to no scenario. Put `Scenario: NAME` above them."
                )
            return False
        steps = self._scenario.steps
        if found and not line.text.startswith("#"):
            steps.append(StepBuilder(found[0], line.number, [found[1]], []))
        elif steps and line.text.startswith("|"):
            steps[-1].add_row(line.text)
        elif open_step and _continues(line, open_step):
            self._refuse_near_miss(line, below)
            steps[-1].pieces.append(keywords.tidy(line.text))
            line = Line(line.number, open_step.text, open_step.indent)
        else:
            return False
        self._open_step = line
        return True

    def _fence(self, line: Line, open_step: Line | None) -> None:
        if self._scenario and open_step:
            self._scenario.steps[-1].block = line.content
        else:
            self._unread.append(Unread("prose", line.text, line.number))
        self._scanner.note_scenarios(line.block or (), line.number + 1)

    def _other(self, line: Line, below: Line | None) -> None:
        self._refuse_near_miss(line, below)
        depth = keywords.heading_depth(line.text)
        if depth < 2:
            self._unread.append(Unread("prose", line.text, line.number))
        elif self._scenario and not 0 < self._scenario.depth < depth:
            # What follows a heading must not join the scenario above it.
            self._scenario = None

    def _refuse_near_miss(self, line: Line, below: Line | None) -> None:
        starts_scenario = bool(
            below and (keywords.step(below.text) or keywords.keyword(below.text) in keywords.SCENARIO_FIELDS)
        )
        if found := keywords.labelled(line.text):
            _refuse_label(found[0], found[1], line, below, starts_scenario)
        words = keywords.tidy(keywords.undecorated(line.text)).replace("*", "").lower().split()
        first = words[0] if words else ""
        if starts_scenario and first != "scenarios" and near_miss(first, ("scenario",)):
            first = "scenario"
        key = keywords.KEYWORDS.get(first)
        is_heading = line.text.startswith("#")
        has_id = len(words) > 1 and bool(_RULE_ID.match(words[1].strip("`")))
        if (
            (key == "scenario" and starts_scenario)
            or (key == "rule" and len(words) > 1 and ((is_heading and has_id) or "—" in words[:3]))
            or (
                key in ("test", "review", "filter", "package") and _is_one_value(words[1:]) and not is_heading
            )
        ):
            raise LineError(line.number, f"{quote(line.text)} lacks a colon. Write `{first.title()}: ...`.")
        first = first.rstrip(":：")
        if self._scenario and len(words) > 1 and first not in _OTHER_WORDS and first not in keywords.STEPS:
            meant = near_miss(first, ("given", "when", "then")) if first.isalpha() else None
            if meant:
                raise LineError(
                    line.number, f"{quote(first.title())} starts no step. Did you mean `{meant.title()}`?"
                )


def _case_fields(lines: list[Line], is_library: bool) -> dict[int, str]:
    """By line number, the fields that only scenarios with a case have."""
    found: dict[int, str] = {}
    labels = [keywords.labelled(line.text) or ("", "") for line in lines]
    keys = [keywords.KEYWORDS.get(label) for label, _ in labels]
    starts = [0, *(place for place, key in enumerate(keys) if key in ("scenario", "rule")), len(lines)]
    for start, end in pairwise(starts):
        own = set(keys[start:end])
        calls = (value for label, value in labels[start:end] if keywords.CALL_FIELDS.get(label) == "call")
        # The library may be a parent's, which is not known yet.
        may_call = own.isdisjoint(("test", "run", "request"))
        if any(is_library or (may_call and re.match(r"`?[\w$. =]+\(.*\)`?$", each)) for each in calls):
            fields = keywords.CASE_FIELDS | keywords.CALL_FIELDS
        else:
            fields = {} if own.isdisjoint(("run", "request")) else keywords.CASE_FIELDS
        found |= {
            lines[at].number: fields[labels[at][0]] for at in range(start, end) if labels[at][0] in fields
        }
    return found


def _case_field(scenario: ScenarioBuilder, key: str, value: Value, below: Line | None) -> Line | None:
    """Returns the line below, if that was the value."""
    if key in ("setup", "normalize", "call") and not value.raw and below and below.block is not None:
        scenario.add(key, Value(value.label, below.content.strip(), value.line))
        return below
    scenario.add(key, value)
    return None


def _refuse_label(label: str, value: str, line: Line, below: Line | None, starts_scenario: bool) -> None:
    if label == "examples" and below and below.text.startswith("|"):
        raise LineError(
            line.number, "`Examples:` belongs to an outline. Put `Scenario Outline: NAME` above it."
        )
    if label in _OTHER_WORDS or (
        label in ("scenarios", "examples", "rules") and not value and not starts_scenario
    ):
        return
    numbered = re.match(r"(scenario|example|rule|test|场景|示例|规则) ?[#\d一二三四五六七八九十]", label)
    renamed = re.search(r"\bscenario\b|场景", label) if starts_scenario else None
    meant = numbered[1] if numbered else renamed[0] if renamed else _MEANT.get(label)
    if meant := meant or near_miss(label, keywords.KEYWORDS):
        raise LineError(line.number, f"`{label.title()}:` is not a keyword. Did you mean `{meant.title()}:`?")


def _is_one_value(words: list[str]) -> bool:
    words = words[1:] if words[:1] in (["="], ["-"], [";"]) else words
    return len(words) == 1 and (words[0] in ("human", "ai") or "_" in words[0] or "::" in words[0])


def _continues(line: Line, step: Line) -> bool:
    is_marked = keywords.bullet(line.text) is not None or line.text.startswith("#")
    if line.number != step.number + 1 or line.indent < step.indent or is_marked:
        return False
    return line.indent > step.indent or not re.match(_NOTE, line.text)


def _takes_block(above: list[Line], fence: Line) -> bool:
    if not above or above[-1].block is not None:
        return False
    found = keywords.labelled(above[-1].text)
    if found and keywords.KEYWORDS.get(found[0]) in keywords.VERBATIM:
        return not found[1]
    return bool(keywords.step(above[-1].text)) and fence.indent >= above[-1].indent > 0
