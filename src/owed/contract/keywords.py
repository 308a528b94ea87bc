"""The words of the grammar, in English and Chinese, and the Markdown that may surround them."""

import re
from functools import lru_cache

from owed.model.contract import SectionKind, StepKind

FRONT_KEYS = {
    "spec": "级别",
    "name": "名称",
    "inherits": "继承",
    "lang": "语言",
    "tags": "标签",
    "depends": "前置",
    "estimate": "估时",
    "capability": "能力",
    "satisfies": "满足",
    "risk": "风险",
    "id": "标识",
    "runner": "运行器",
    "test_command": "测试命令",
    "test_report": "测试报告",
    "original": "原程序",
    "rebuild": "新程序",
    "program": "程序名",
    "build": "构建",
    "serve": "服务",
    "cookies": "会话",
    "compare": "比较",
    "mask": "掩码",
    "env": "环境",
    "timeout": "超时",
    "ledger": "台账",
    "exclude": "排除",
    "source": "源码",
    "cover": "覆盖",
    "names": "名称映射",
    "header": "头文件",
}
RULE_FIELDS = {
    "owner": "归属",
    "requires": "要求",
    "types": "类型",
    "needs": "依赖",
    "unknowns": "未知项",
    "authority": "证明级别",
    "version": "版本",
    "required": "必需",
}
SCENARIO_FIELDS = {
    "test": "测试",
    "filter": "过滤",
    "package": "包",
    "level": "层级",
    "test double": "替身",
    "targets": "命中",
    "tags": "标签",
    "review": "审核",
    "mode": "模式",
    "depends": "前置",
    "kind": "类别",
    "run": "运行",
    "request": "请求",
    "files": "文件",
    "expect": "期望",
    "exit": "退出码",
    "env": "环境",
    "compare": "比较",
    "mask": "掩码",
    "format": "格式",
    "signal": "信号",
    "terminal": "终端",
    "timeout": "超时",
}
CASE_FIELDS = {
    **dict.fromkeys(("each", "逐个"), "each"),
    **dict.fromkeys(("setup", "准备"), "setup"),
    **dict.fromkeys(("ignore", "忽略"), "ignore"),
    **dict.fromkeys(("normalize", "normalise", "规范化"), "normalize"),
    **dict.fromkeys(("await", "等待"), "await"),
    **dict.fromkeys(("send", "发送"), "send"),
    **dict.fromkeys(("capture", "捕获"), "capture"),
}
"""Fields only in a scenario with a case. Elsewhere, contracts have long used these words as prose."""
CALL_FIELDS = {"call": "call", "调用": "call", "tolerance": "tolerance", "容差": "tolerance"}
"""Likewise, only in a scenario of calls."""
KEYWORDS = {
    **dict.fromkeys(("scenario", "example", "场景", "示例", "例子"), "scenario"),
    **dict.fromkeys(("rule", "规则"), "rule"),
    **{word: key for key, chinese in (SCENARIO_FIELDS | RULE_FIELDS).items() for word in (key, chinese)},
}
# Their values go to a shell or a comparison, so nothing in them is a comment or a stray space.
VERBATIM = frozenset({"run", "request", "call", "expect", "env", "mask", "setup", "normalize"})
ACTIONS = frozenset({"await", "send", "capture"})
VERBATIM |= ACTIONS
_FIELDS = KEYWORDS | CASE_FIELDS | CALL_FIELDS

STEPS: dict[str, StepKind] = {
    "given": "given",
    "when": "when",
    "then": "then",
    "and": "and",
    "but": "but",
    "假设": "given",
    "当": "when",
    "那么": "then",
    "并且": "and",
    "但是": "but",
}
SECTIONS: dict[str, SectionKind] = {
    "intent": "intent",
    "意图": "intent",
    "constraints": "constraints",
    "constraint": "constraints",
    "约束": "constraints",
    "decisions": "decisions",
    "decision": "decisions",
    "已定决策": "decisions",
    "决策": "decisions",
    "boundaries": "boundaries",
    "boundary": "boundaries",
    "边界": "boundaries",
    "completion criteria": "acceptance_criteria",
    "completion criterion": "acceptance_criteria",
    "acceptance criteria": "acceptance_criteria",
    "acceptance criterion": "acceptance_criteria",
    "验收标准": "acceptance_criteria",
    "完成条件": "acceptance_criteria",
    "out of scope": "out_of_scope",
    "排除范围": "out_of_scope",
    "questions": "questions",
    "open questions": "questions",
    "问题": "questions",
    "待澄清": "questions",
}

_SPACES = str.maketrans("\t\u00a0\u2007\u202f", "    ", "\u200b\u2060\ufeff")
_MARKS = re.compile(r"[-_*`#\s]+")
_NUMBERING = re.compile(r"^[\W\d]+")
_BULLET = re.compile(r"(?:[-*+]|\d{1,4}[.)])(?:\s+|$)|[•–]\s*|\d{1,4}、\s*|-(?!-)")
_DECORATION = re.compile(
    r"(?:>\s*)?(?:#+\s*)?(?:(?:[-+]|•|\*(?=\s)|\d{1,4}[.)]|\d{1,4}、)\s*(?:\[[ xX]\]\s*)?)?"
)
_EMOJI = r"^[\u2600-\u27bf\ufe0f\U0001f300-\U0001faff]+\s*"
_LABEL = re.compile(r"([*_`]{0,3})([^\W_][^:：*`]{0,30}?)([*_`]{0,3})\s?[:：]")
_STEP = re.compile(
    r"([*_]{0,3})(?:(given|when|then|and|but)(?=[\s:：,*]|_+\s)|(假设|当|那么|并且|但是))[:：,]?([*_]{0,3})[:：]?",
    re.IGNORECASE,
)


def tidy(text: str) -> str:
    """Without the invisible characters that editors and web pages leave behind."""
    return (text.replace("\t", " ") if text.isascii() else text.translate(_SPACES)).strip()


def bullet(text: str) -> str | None:
    found = _BULLET.match(text)
    return text[found.end() :] if found else None


def undecorated(text: str) -> str:
    """A line without its quote mark, heading marks, bullet, check box and emoji."""
    found = _DECORATION.match(text)
    rest = text[found.end() :] if found else text
    return rest if rest[:1].isascii() else re.sub(_EMOJI, "", rest)


def heading_depth(text: str) -> int:
    """0 for a line that is no heading, which includes `#12 is the ticket`."""
    title = text.lstrip("#")
    depth = len(text) - len(title)
    is_glued = depth == 1 and title[:1].isascii() and title[:1].strip()
    return 0 if is_glued and title.lower() not in SECTIONS else depth


# Each line is asked about several times, and steps repeat.
@lru_cache(maxsize=4096)
def title(text: str) -> str:
    """A heading or label in lower case, without marks, numbering, emoji or a closing colon."""
    return _NUMBERING.sub("", _MARKS.sub(" ", tidy(text).lower())).rstrip(" :：")


@lru_cache(maxsize=2**16)
def labelled(text: str) -> tuple[str, str] | None:
    """`Label: value` as (label in lower case, value), however it is decorated."""
    text = undecorated(text)
    found = _LABEL.match(text)
    if not found:
        return None
    opening, label, closing = found.groups()
    value = text[found.end() :]
    if opening and not closing:
        value = value[len(opening) :] if value.startswith(opening) else value.removesuffix(opening)
    return " ".join(tidy(label).lower().split()), value.strip()


def keyword(text: str) -> str | None:
    found = labelled(text)
    return KEYWORDS.get(found[0]) if found else None


def is_verbatim(text: str) -> bool:
    found = labelled(text)
    return bool(found and _FIELDS.get(found[0]) in VERBATIM)


@lru_cache(maxsize=4096)
def step(text: str) -> tuple[StepKind, str] | None:
    text = undecorated(text)
    found = _STEP.match(text)
    if not found:
        return None
    opening, english, chinese, closing = found.groups()
    kind = STEPS.get(chinese or english.lower())
    rest = tidy(text[found.end() :] if closing else text[found.end() :].removesuffix(opening))
    return (kind, rest) if kind else None
