"""Writes a contract's text: a template, a draft from tests, or one more scenario."""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from owed.contract.lint.wording import FAILURE, first_term
from owed.contract.load import LINE_END, decode_contract, parse_contract
from owed.errors import OwedError
from owed.model.contract import Contract, Level, RunnerName, Scenario
from owed.model.essence import essence
from owed.state.decoding import encoding_of

Language = Literal["en", "zh", "both"]
Template = Literal["standard", "rewrite-parity"]


class Heading(Struct, frozen=True):
    """What every new contract begins with."""

    level: Level
    name: str
    language: Language
    parent: str | None = None


# Each line is (English, Chinese). A line that begins with `<!--` is advice, which `both` gives twice.
_Lines = Sequence[tuple[str, str]]
_BLANK = ("", "")
_INTENT = ("## Intent", "## 意图")
_CRITERIA = ("## Completion Criteria", "## 完成条件")
_LIMITS: _Lines = (
    ("## Constraints", "## 约束"),
    ("### Must NOT", "### 禁止"),
    (
        "<!-- A backticked pattern is searched for in the source. Example: - Do not call `eval(` -->",
        "<!-- 反引号里的内容会在源码中查找。例如：- 禁止使用 `eval(` -->",
    ),
    _BLANK,
    ("## Boundaries", "## 边界"),
)
_PARENT: _Lines = (
    _INTENT,
    ("What holds for every contract that inherits this one.", "继承本合约的每份合约都要遵守的规定。"),
    _BLANK,
    *_LIMITS,
    ("### Forbidden", "### 禁止"),
    (
        "<!-- Paths that no task may change, one a bullet. Example: - vendor/** -->",
        "<!-- 任何任务都不得改动的路径，每行一条。例如：- vendor/** -->",
    ),
)
_TASK_OPENING: _Lines = (
    _INTENT,
    ("Say in a sentence or two what is to be built, and why.", "用一两句话写明要做什么，以及为什么。"),
    _BLANK,
    *_LIMITS,
    ("### Allowed Changes", "### 允许修改"),
    (
        "<!-- Paths that this task may change, one a bullet; with none, any. Example: - src/** -->",
        "<!-- 本任务可以改动的路径，每行一条；不写则不限。例如：- src/** -->",
    ),
    _BLANK,
    _CRITERIA,
    _BLANK,
)
_STANDARD: _Lines = (
    (
        "<!-- Rewrite each scenario, and name the test that proves it. Until then it is skipped. -->",
        "<!-- 改写每个场景，并填上能证明它的测试。在此之前，场景的结论是 skip。 -->",
    ),
    _BLANK,
    ("Scenario: valid input is accepted", "场景: 有效输入被接受"),
    ("  Test: replace_with_the_test_for_valid_input", "  测试: replace_with_the_test_for_valid_input"),
    ("  Given valid input", "  假设 输入有效"),
    ("  When the feature is used", "  当 使用该功能"),
    ("  Then it gives the expected result", "  那么 得到预期的结果"),
    _BLANK,
    ("Scenario: invalid input is rejected", "场景: 无效输入被拒绝"),
    ("  Test: replace_with_the_test_for_invalid_input", "  测试: replace_with_the_test_for_invalid_input"),
    ("  Given invalid input", "  假设 输入无效"),
    ("  When the feature is used", "  当 使用该功能"),
    ("  Then it reports an error and changes nothing", "  那么 报告错误，且不做任何改动"),
)
_PARITY_SETTINGS = (
    "program: app",
    "original: ./replace-with-the-original",
    "rebuild: ./replace-with-the-rebuild",
)
_PARITY: _Lines = (
    (
        "<!-- Set `original` and `rebuild` above. In a case, `app` stands for each of them in turn. -->",
        "<!-- 先填好上面的 `original` 和 `rebuild`。用例中的 `app` 依次代表这两个程序。 -->",
    ),
    _BLANK,
    ("Scenario: ordinary use gives the same output", "场景: 正常使用时输出相同"),
    ("  Run: app --help", "  运行: app --help"),
    _BLANK,
    ("Scenario: an unknown option is rejected in the same way", "场景: 未知选项以同样的方式被拒绝"),
    ("  Kind: malformed", "  类别: malformed"),
    ("  Run: app --no-such-option", "  运行: app --no-such-option"),
)
_NO_ERROR_PATH = (
    "<!-- lint-ack: error-path — drafted from tests, and no test's name speaks of a failure -->",
    "<!-- lint-ack: error-path — 由现有测试生成，测试名称中没有提到失败的情形 -->",
)


def from_template(heading: Heading, template: Template) -> str:
    """A task's placeholders name nothing real, so it cannot pass until someone fills them in."""
    if heading.level != "task":
        return _document(heading, (), _PARENT)
    if template == "rewrite-parity":
        return _document(heading, _PARITY_SETTINGS, (*_TASK_OPENING, *_PARITY))
    return _document(heading, (), (*_TASK_OPENING, *_STANDARD))


def from_tests(
    heading: Heading, selectors: Sequence[str], left_out: Sequence[str], runner: RunnerName | None
) -> str:
    """One scenario for each selector, and one rule for each file or module."""
    lines = [_INTENT, ("Keep what the existing tests show.", "保持现有测试所体现的行为。"), _BLANK, _CRITERIA]
    if not any(first_term(selector, FAILURE) for selector in selectors):
        lines += [_BLANK, _NO_ERROR_PATH]
    ids: set[str] = set()
    for group, members in _grouped(selectors).items():
        rule = f"{_rule_id(group, ids)} — {group}"
        lines += [_BLANK, (f"### Rule: {rule}", f"### 规则: {rule}")]
        for selector in members:
            lines += [
                _BLANK,
                (f"Scenario: {selector}", f"场景: {selector}"),
                (f"  Test: {selector}", f"  测试: {selector}"),
                ("  When the test runs", "  当 运行该测试"),
                ("  Then it passes", "  那么 测试通过"),
            ]
    if left_out:
        lines += [_BLANK, ("## Out of Scope", "## 排除范围")]
        lines += [(f"- Did not run when drafted: {name}", f"- 生成时未运行：{name}") for name in left_out]
    return _document(heading, [f"runner: {runner}"] if runner else [], lines)


def writable(selector: str) -> str:
    """The selector with `*` for whatever a contract's line would read as something else."""
    return re.sub(r"(?:[\x00-\x1f\x7f-\x9f\u2028\u2029]|<!--|-->)+|^[\s`\"']+|\s+$", "*", selector)


def is_benchmark(selector: str) -> bool:
    """Known by the name of its file or module, as in `tests/test_benchmarks.py` or `benches::parse`."""
    words = re.findall("[a-z]+", _group_of(selector).lower())
    return not {"bench", "benches", "benchmark", "benchmarks"}.isdisjoint(words)


def _group_of(selector: str) -> str:
    first, *rest = re.split(r"::| > ", selector, maxsplit=1)
    return first if rest else "tests"


def _grouped(selectors: Iterable[str]) -> dict[str, list[str]]:
    groups: dict[str, list[str]] = {}
    for selector in selectors:
        groups.setdefault(_group_of(selector), []).append(selector)
    return groups


def _rule_id(group: str, taken: set[str]) -> str:
    words = re.findall(r"[a-z0-9]+", re.sub(r"\.(py|rs|go|[cm]?[jt]sx?)$", "", group).lower())
    base = "-".join(words if words and words[0][0].isalpha() else ["tests", *words])
    unique = base if base not in taken else f"{base}-{len(taken) + 1}"
    while unique in taken:
        unique += "x"
    taken.add(unique)
    return unique


def _document(heading: Heading, settings: Sequence[str], body: _Lines) -> str:
    lines = [f"spec: {heading.level}", f'name: "{heading.name}"']
    if heading.parent:
        lines.append(f"inherits: {heading.parent}")
    lines += [*settings, "---", ""]
    for english, chinese in body:
        lines.append(chinese if heading.language == "zh" else english)
        if heading.language == "both" and english.startswith("<!--") and "lint-ack" not in english:
            lines.append(chinese)
    return "\n".join(lines) + "\n"


def with_scenario(data: bytes, path: Path, new: Scenario, *, like: str) -> bytes:
    """`new` goes under the rule of the scenario named `like`, with a heading of that one's style.

    Every other byte of the file stays as it was.
    """
    text, codec = decode_contract(data, path), encoding_of(data)
    before = parse_contract(text, path)
    model = next(each for each in before.scenarios if each.name == like)
    mark = data[: len(data) - len(text.encode(codec))]
    ends = list(LINE_END.finditer(text))
    starts = [0, *(end.end() for end in ends)]
    newline = ends[model.line - 2][0]
    heading = re.match(r"[ \t]*(#+ )?", text[starts[model.line - 1] :])
    lines = list(scenario_lines(new, heading[0] if heading else ""))
    siblings = [each for each in before.scenarios if each.rule == model.rule]
    # Behind the rule's last scenario, unless that ends inside a comment, say.
    for line in (siblings[-1].end_line, model.end_line, model.line - 1):
        at = ends[line - 1].start() if line <= len(ends) else len(text.rstrip("\x1a"))
        edited = text[:at] + newline.join(["", "", *lines]) + text[at:]
        if _only_adds(before, edited, [new]):
            return mark + edited.encode(codec)
    raise OwedError(
        "cannot-add",
        f"{path}:{model.line}: this case would not read back as it is meant, so nothing was added. "
        f"Write it into the contract by hand: {new.cases[0].text}",
    )


def with_scenarios(data: bytes, path: Path, new: Sequence[Scenario]) -> bytes:
    """`new` go at the end of their rule, or without one at the end of the file."""
    text, codec = decode_contract(data, path), encoding_of(data)
    before, newline = parse_contract(text, path), end[0] if (end := LINE_END.search(text)) else "\n"
    mark = data[: len(data) - len(text.encode(codec))]
    ends = [*(end.start() for end in LINE_END.finditer(text)), len(text)]
    for rule in reversed(before.rules):
        if own := [line for each in new if each.rule == rule.id for line in ("", *scenario_lines(each, ""))]:
            section = next(each for each in before.sections if each.line < rule.line <= each.end_line)
            last = min([section.end_line, *(each.line - 1 for each in before.rules if each.line > rule.line)])
            at = len(text[: ends[last - 1]].rstrip())
            text = text[:at] + newline.join(["", *own]) + text[at:]
    lines = [line for each in new if not each.rule for line in ("", *scenario_lines(each, ""))]
    for heading in ([], ["", _CRITERIA[0]]):
        added = newline * (not text.endswith(newline)) + newline.join([*heading, *lines, ""])
        if _only_adds(before, text + added, new):
            return mark + (text + added).encode(codec)
    message = f"{path}: scenarios at its end would not read back as they are meant. Try a new contract."
    raise OwedError("cannot-add", message)


def can_hold(scenario: Scenario) -> bool:
    """Whether it reads back as it is written."""
    head = f"spec: task\n{'rebuild: driver:any' * scenario.has_calls}\n---\n{_CRITERIA[0]}\n"
    return _only_adds(
        parse_contract(head, Path("a.spec")), head + "\n".join(scenario_lines(scenario, "")), [scenario]
    )


def _only_adds(before: Contract, edited: str, new: Sequence[Scenario]) -> bool:
    try:
        after = parse_contract(edited, before.path)
    except OwedError:
        return False
    names = {each.name for each in new}
    added = {each.name: essence(each) for each in after.scenarios if each.name in names}
    rest = replace(after, scenarios=tuple(each for each in after.scenarios if each.name not in names))
    wanted = {each.name: essence(each) for each in new}
    return added == wanted and essence(rest) == essence(before)


def scenario_lines(scenario: Scenario, heading: str) -> Iterator[str]:
    indent = "" if "#" in heading else f"{heading}  "
    yield f"{heading}Scenario: {scenario.name}"
    yield from (indent + line if line else "" for line in _fields(scenario))


def _fields(scenario: Scenario) -> Iterator[str]:
    yield f"Kind: {scenario.kind}"
    if scenario.files:
        yield f"Files: {scenario.files}"
    for name, value in scenario.env:
        is_plain = value == value.strip() and not value.startswith(("'", '"', "`"))
        yield f"Env: {name}=" + (value if is_plain else "'" + value.replace("'", "''") + "'")
    if scenario.compare:
        yield f"Compare: {', '.join(scenario.compare)}"
    for mask in scenario.masks:
        yield f"Mask: `{mask}`" if "<!--" in mask else f"Mask: {mask}"
    if scenario.format != "text":
        yield f"Format: {scenario.format}"
    if scenario.tolerance:
        yield f"Tolerance: {scenario.tolerance!r}"
    if scenario.timeout:
        yield f"Timeout: {f'{scenario.timeout:f}'.rstrip('0').rstrip('.')}s"
    yield from (f"Ignore: {glob}" for glob in scenario.ignore)
    yield from map(str, scenario.by_path)
    if scenario.terminal:
        yield "Terminal: {}x{}".format(*scenario.terminal)
    for label, text, actions in (
        *(("Setup", line, ()) for line in scenario.setup),
        *(("Normalize", line, ()) for line in scenario.normalize),
        *((case.via.title(), case.text, case.actions) for case in scenario.cases),
    ):
        if re.search(r"\n|`|<!--|^\s|\s$", text):
            fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
            yield from (f"{label}:", fence, *text.split("\n"), fence)
        else:
            yield f"{label}: {text}"
        yield from map(str, actions)
