"""Reading a prohibition: which of its backticked spans are banned, and where.

"Do not use `a`; call `b` instead" bans `a` alone, and "Do not remove `c`" bans no text at all.
"""

import re

from msgspec import Struct

# None is compiled before a bullet needs it, since that takes longer than reading a contract.
_SPAN = r"(`+)(.+?)\1(?!`)"
# agent-spec knows these without backticks.
_BARE = r"(?<![A-Za-z_])(\.?unwrap\(\)|\.expect\(|panic!|todo!|f32|f64)(?![A-Za-z_0-9])"
_SLOT = "\0"
_NO_PLAIN_BAN = "it is not a plain ban on using the code that it names"

_NEGATION = (
    r"\b(?:not|never|no|cannot|avoid|forbid(?:den)?|ban(?:ned)?|prohibited|disallowed)\b|n['’]t\b"
    r"|严?禁止?|不(?:允许|[要得应能可准许])|避免|勿"
)
_CLAUSE_END = (
    r"(?i)[;；。]|[.:：](?:\s|$)|\s[-–—]+\s|—|[(（](?!\0)"
    r"|(?=\b(?:but|because|since|so|prefer|instead of|rather than|in favou?r of)\b"
    r"|改用|改为|而[是应非]|请|因为)"
    r"|[,，]\s*(?=(?:and\s+)?(?:use|call|return|raise|always|it|which|go|not)\b|应|使用|用|统一|必须)"
)
_USE = (
    r"\b(?:us(?:e[ds]?|ing|age)|call(?:s|ed|ing)?|invok\w+|import\w*|includ\w+|contain\w*|appear\w*|introduc\w+"
    r"|add(?:s|ed|ing)?|depend\w*|rel(?:y|ies)|leave|commit|ship|write|raise|throw|catch|spawn|run|execute"
    r"|hard-?cod\w+|embed|referenc\w+|access|require|declare|enable|pass|with|via|through"
    r"|put|insert|instantiate|employ|resort|fall back|cast)\b"
    r"|用(?!户)|写(?![入到])|引入|导入|出现|存在|包含|依赖|添加|新增|硬编码"
)
_KEEP = (
    r"\b(?:chang\w+|modif\w+|edit|touch|alter|remov\w+|delet\w+|drop|renam\w+|break\w*|replac\w+|mov\w+|bypass"
    r"|let)\b|改|删除|移除|破坏|重命名|覆盖|让|把|绕过"
)
_CONDITION = (
    r"(?<!even )\b(?:without(?! exception)|unless|before|after|until|twice|more than|if|when|while)\b"
    r"|除非|情况下|时(?![间区钟])"
)
# "Do not use floats for `Money`" and "do not add fields to `Config`" name what they protect.
_PROTECTED = (
    r"(?:\bfor|\b(?:us\w+|call\w*|run|put|add\w*)\s+(?:(?!depend|relian)\w+\s+){1,3}on"
    r"|\b(?:add\w*|write|pass|cast)\s+(?!calls?\b|references?\b)\w+\s+to|\binto)\s+(?:the\s+)?$"
)
_FILE = r"[\w.-]+/|[\w./-]*\*[\w./*-]*|\.\w+|[\w./-]+\.(?:py|rs|go|[jt]sx?|md|json|toml|lock|ya?ml)"
_ONLY_NEGATION = (
    rf"(?i)(?:\W|{_NEGATION}|\b(?:do|must|should|any|new|bare|raw|more|ever|there|be|have|the|code)\b)*"
)
_VERDICT_AFTER = (
    r"(?i)\b(?:be\s+(?:used|called|imported|present|added)|(?:is|are) never (?:used|called|imported)"
    r"|appear|occur|(?:is|are)\s+(?:not allowed|forbidden|banned|prohibited|disallowed))\b"
    r"|(?:不[得应能可]|禁止)被?(?:出现|存在|使用)"
)
_EXCEPT = r"\b(?:except|outside|other than|apart from|excluding)\b|除"
_WITHIN = r"\b(?:in|under|inside|within|from|below|to)\s+(?:\w+\s+){0,2}$|在\s*$"
_JOINER = r"(?i)(?:[\s,，、/或和与及]|\b(?:or|and|nor)\b)*"
_PATH = (
    r"[\w.*{},@-]*/[^\s()]*|[\w.*-]+\.(?:py|rs|go|[cm]?[jt]sx?|java|[ch]|cc|[ch]pp|rb|sh|toml|json|ya?ml)"
    r"|src|lib|app|tests?"
)
_TESTS = r"\btests?\b|测试"
_NOT_TESTS = (
    r"\b(?:production|library|non-test)\b|\b(?:outside|except|excluding)\b[^;.]*\btests?\b|生产|非测试"
    r"|测试\S{0,4}(?:除外|[以之]外)|\btests? (?:may|can|are exempt)"
)
_ONLY_TESTS = r"(?<!even )(?<!or )(?<!and )(?<!including )\bin (?:\w+ )?tests?\b|^tests?\b|^在?测试"
_TEST_TOOL = (
    r"\b(?:py|unit)?test|mock|\b(?:monkey)?patch|\.skip|xfail|\[ignore|\.only"
    r"|\bx(?:it|describe)\b|\bvi\.|jest"
)
_ANY_TEXT = r"contain|appear|hard-?cod|embed|\bstrings?\b|\bSQL\b|出现|存在|包含|硬编码"


class Ban(Struct, frozen=True, kw_only=True):
    patterns: tuple[str, ...]
    within: tuple[str, ...]
    """Paths and globs. None of them means everywhere."""
    outside: tuple[str, ...]
    in_code: bool
    in_tests: bool | None
    """`None` when the text does not say."""
    in_sentences: bool
    """The text is banned, not only its use, so a message that holds it counts."""


class Unreadable(Struct, frozen=True):
    reason: str
    lead: Ban | None = None
    """Code that the bullet may forbid. Where it stands is worth a look, but proves nothing."""


def read_bans(text: str, *, negated: bool) -> list[Ban | Unreadable]:
    """One for each clause that forbids something. `negated`: the bullet stands under Must NOT."""
    bans: list[Ban | Unreadable] = []
    prose, spans = _cut_spans(text)
    clauses = [clause for clause in _clauses(prose) if clause.strip()]
    # The heading's "must not" is carried over only to a bullet that forbids nothing in its own words.
    explicit = any(_SLOT in clause and _has(rf"{_NEGATION}|instead|rather", clause) for clause in clauses)
    implied = negated and not explicit
    for index, clause in enumerate(clauses):
        count = clause.count(_SLOT)
        own, spans = spans[:count], spans[count:]
        forbids = _has(_NEGATION, clause) or (implied and index == 0)
        # "The path is `a`, not `b`" tells two things apart; "use `a`, not `b`" bans one.
        if index and not negated and _has(r"^\s*not\s+\0", clause):
            forbids = _has(_USE, clauses[index - 1])
        if own and (forbids or (negated and re.fullmatch(_JOINER, clause.replace(_SLOT, "")))):
            bans.append(_read_clause(clause, own, prose, negated))
    return bans or [Unreadable(_NO_PLAIN_BAN if _SLOT in prose else "it names no code in backticks")]


def _has(expression: str, text: str) -> bool:
    return re.search(expression, text, re.IGNORECASE) is not None


def _cut_spans(text: str) -> tuple[str, list[str]]:
    """The text with a slot in place of each span, and the spans."""
    text = text.replace(_SLOT, "")
    if "`" not in text:
        text = re.sub(_BARE, r"`\1`", re.sub("浮点[数型]?", " f32、f64 ", text))
    spans = [match[2].strip() for match in re.finditer(_SPAN, text) if match[2].strip()]
    return re.sub(_SPAN, lambda match: _SLOT if match[2].strip() else "", text).replace("*", ""), spans


def _clauses(prose: str) -> list[str]:
    """An exception stays with the clause that it limits, and a list with the colon before it."""
    prose = re.sub(r"^([^\0]*)[:：]\s*(?=\0)", r"\1 ", prose)
    prose = re.sub(r"\(?\be\.g\.", " such as", prose)
    prose = re.sub(r"[;(（—]\s*(?=except|outside|in\b|除)", " ", prose)
    prose = re.sub(r"[(（](?=\0[^)）]*(?:instead|is fine|is allowed))", "; ", prose)
    prose = re.sub(r"[,，](?=\s*\0 (?:is|are) (?:fine|ok|allowed))", ";", prose)
    return re.split(_CLAUSE_END, prose)


def _read_clause(clause: str, spans: list[str], prose: str, negated: bool) -> Ban | Unreadable:
    gaps = clause.split(_SLOT)
    groups: dict[str, list[str]] = {"banned": [], "within": [], "outside": [], "other": []}
    role = "other"
    for index, span in enumerate(spans):
        if index == 0 or not re.fullmatch(_JOINER, gaps[index]):
            role = _role(span, gaps, index, bool(groups["banned"]), negated)
        groups[role].append(span)
    lead = re.split(_NEGATION, gaps[0], flags=re.IGNORECASE)[-1]
    # The first verb governs: "do not change how they use", but "do not use drop statements like".
    keeps = _has(_KEEP, re.split(_USE, lead, flags=re.IGNORECASE)[0])
    if keeps or _has("(?:要求|让)用户", lead):
        return Unreadable(_NO_PLAIN_BAN)
    if not groups["banned"]:
        # An unknown verb may forbid its object, but never its subject.
        is_object = _has(_NEGATION, gaps[0]) or not _has(_NEGATION, clause)
        groups["banned"] = [span for span in groups["other"] if is_object and not re.fullmatch(_FILE, span)]
        return Unreadable(_NO_PLAIN_BAN, _ban(groups, clause, spans, prose) if groups["banned"] else None)
    ban = _ban(groups, clause, spans, prose)
    if _has(_CONDITION, " ".join((lead, *gaps[1:]))):
        return Unreadable(_NO_PLAIN_BAN, ban)
    if vague := groups["other"] + [span for span in groups["outside"] if not re.fullmatch(_PATH, span)]:
        return Unreadable(f"it is limited by `{vague[0]}`, which is not a path", ban)
    if _has(_EXCEPT, clause) and not groups["outside"] and not _has(_NOT_TESTS, clause):
        return Unreadable("its exception is not a path in backticks", ban)
    return ban


def _ban(groups: dict[str, list[str]], clause: str, spans: list[str], prose: str) -> Ban:
    spares_tests = _has(_NOT_TESTS, prose) and not _has(r"\b(?:or|and|including) (?:in )?test", prose)
    covers_tests = _has(rf"{_TESTS}|anywhere|任何", clause) or any(_has(_TEST_TOOL, span) for span in spans)
    return Ban(
        patterns=tuple(dict.fromkeys(groups["banned"])),
        within=tuple(groups["within"]),
        outside=tuple(span for span in groups["outside"] if re.fullmatch(_PATH, span)),
        in_code=spares_tests or not _has(_ONLY_TESTS, clause),
        in_tests=False if spares_tests else covers_tests or None,
        in_sentences=_has(_ANY_TEXT, clause),
    )


def _role(span: str, gaps: list[str], index: int, follows_ban: bool, negated: bool) -> str:
    """The part that a span plays, from the words before it and, at the start of a clause, after it."""
    before, after = gaps[index], _SLOT.join(gaps[index + 1 :])
    if _has(_EXCEPT, before) or _has(r"^\s*[以之]外", after):
        return "outside"
    is_subject = index == 0 and not _has(_NEGATION, before) and _has(_NEGATION, after) and _SLOT in after
    takes_object = _has(rf"(?:{_USE})\s*(?:\w+\s+)?(?:to|from)?\s*$", before) and not follows_ban
    placed = _has(_WITHIN, before) and not takes_object
    if placed or (
        is_subject and not re.match(_VERDICT_AFTER, after.lstrip()) and _has(rf"(?:{_USE})\s*\0", after)
    ):
        return "within" if re.fullmatch(_PATH, span) else "other"
    if _has(_PROTECTED, before):
        return "other"
    if re.fullmatch(_FILE, span) and not _has(
        r"\b(?:us|call|import|includ|contain|referenc|hard|requir)|[用入现含]", before
    ):
        return "other"
    governing = re.split(_NEGATION, before, flags=re.IGNORECASE)[-1]
    if _has(_USE, governing) or (follows_ban and _has(r"\b(?:n?or|and|like|such as)\b|[(（]", before)):
        # "Do not call `a` with `b`" forbids neither by itself.
        return "other" if follows_ban and _has(r"\b(?:with|via|through)\b", before) else "banned"
    if index == 0 and re.fullmatch(_ONLY_NEGATION, before):
        stands_alone = not _has(_NEGATION, after) and (negated or _has(_NEGATION, before))
        return "banned" if stands_alone or _has(_VERDICT_AFTER, after) else "other"
    return "other"
