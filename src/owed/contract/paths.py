"""The paths in a boundary bullet, which may be a list of globs or a sentence, and what each matches.

A sentence forbids a path only if it is about changing that path: "Do not edit `vault/**`" does, "Do not
change the API of `src/lib.rs`" does not. What is not understood is reported, never guessed.
"""

import posixpath
import re
import unicodedata
from collections.abc import Callable, Sequence

from msgspec import Struct

from owed.errors import OwedError


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_EXTENSIONS = _words(
    "c cc cfg conf cpp cs css csv env go gradle h hpp html ini java js json jsonl jsx cjs mjs key kt lock md "
    "mod pem php proto py pyi rb rs rst sh spec sql sum swift tf toml ts tsx txt xml yaml yml"
)
_EDITING = _words(
    "modify modifying modified modification modifications change changing changed changes edit editing "
    "edited edits touch touching touched alter altered update updated updates write rewrite overwrite "
    "untouched unchanged alone off-limits limits frozen read-only forbidden hands 修改 改动 更改 变更 改 动 "
    "编辑 触碰 碰"
)
_WHOLE_FILES = _words(
    "anything everything nothing file files folder folders directory directories code 任何 文件"
)
_EVERYTHING = _words("anything everything nothing any all files 任何 所有")
_FOLDER = _words("directory folder")
_NEGATING = _words("not never no don't mustn't cannot 不要 不得 不能 不 禁止")
_JOINING = _words("and or nor 和 或 与 及 以及")
_FILLER = _words(
    "do does don't not never no must mustn't should shall may cannot be is are stay stays remain remains "
    "leave keep make avoid please you your the a any all of to in into under inside within below beneath "
    "contents off ever directly 不要 不得 不能 不可 不许 不 禁止 请勿 勿 所有 目录 下 中 里 内 的 内容"
)
_PLAIN = _EDITING | _WHOLE_FILES | _JOINING | _FILLER
_NEW_THOUGHT = _JOINING | _words("without as for during at by which it they")
_NARROWING = _words("existing other only that from api public signature signatures behaviour behavior")

_CHINESE = "|".join(sorted((word for word in _PLAIN if not word.isascii()), key=len, reverse=True))
_TOKEN = r"`[^`]+`|\"[^\"]+\"|(?:\{[^{}\s]*\}|[^\s,，、`])+"
_REMARK = r"(?:^|(?<=[\s`]))\([^()]*\)(?!/)|（[^（）]*[）)]"
_CLAUSE_END = r"[;；。]|(?<![./])[.!]$|[.!:](?=\s)|：|\s(?:--?|–|#)\s|—|（|\s\((?![^\s()]*\)/)"
_REASON = r"(?i)\s(?=(?:because|since)\s)|(?=因为)"
_GLUED_REMARK = r"(?<![^\s,，、])([^\s,，、(`]++)\(([^()（）]+)[)）](?![\w/]|\.\w)"
_EXCEPT = (
    r"(?i)(?<![\w/.-])(?:except|excluding|but not|but|other than|apart from|outside|(?<=, )not)(?=\s)|除了"
)
_CONDITION = r"(?i)\s(?:unless|if|until|when)\s|除非|之外|以外|除外"


class Paths(Struct, frozen=True):
    patterns: tuple[str, ...] = ()
    exceptions: tuple[str, ...] = ()
    doubts: tuple[str, ...] = ()
    """The paths, taken or not, in a statement that says more than a plain ban or permit."""


class _Clause(Struct, frozen=True):
    taken: tuple[str, ...]
    named: tuple[str, ...]
    words: frozenset[str]


def read_paths(text: str, *, forbids: bool, exists: Callable[[str], bool]) -> Paths:
    """`exists` says whether the project has a file or folder of that name, for ambiguous words."""
    text = re.sub(r"(?<![^\s，。；：])\*\*([\w`][^*]*?)\*\*(?![^\s.,:，。；：])", _unbold, text.strip())
    if " " in text and not text.startswith("`") and exists(text):
        return Paths((text,))
    rule, exception = _without_exception(re.sub(_GLUED_REMARK, _unglued, text))
    read = [_read_clause(clause, forbids, exists, alone=not n) for n, clause in enumerate(_clauses(rule))]
    patterns: list[str] = []
    doubts: list[str] = []
    for each in read:
        # What follows the first paths is a remark, unless it is only more paths or a further ban.
        if not (patterns and each.words) or (forbids and _EDITING & each.words and _NEGATING & each.words):
            patterns += each.taken
            doubts += each.named if each.taken != each.named or (forbids and each.words - _PLAIN) else ()
    if exception is None:
        return Paths(tuple(patterns), (), tuple(doubts))
    exceptions = _read_clause(next(iter(_clauses(exception)), ""), False, exists, alone=False).taken
    words = {word for each in read for word in each.words}
    if not exceptions and forbids:
        return Paths(doubts=(*patterns, *doubts))
    if exceptions and not patterns and words & _EVERYTHING and words <= _PLAIN:
        patterns = ["**"]
    return Paths(tuple(patterns), exceptions, tuple(doubts))


def _without_exception(text: str) -> tuple[str, str | None]:
    """An exception stands in the first statement, or opens a later one. Inside a reason it is only a word."""
    plain = _outside_code(text)
    bare = re.sub(_REMARK, lambda remark: "(".ljust(len(remark[0]) - 1, "x") + ")", plain)
    ends = [end.span() for each in (_CLAUSE_END, _REASON) for end in re.finditer(each, bare)]
    path = re.search(r"[`/*]|\w\.\w", bare)
    first = min(
        (start for start, _ in ends if path and start > path.start() and bare[start + 1 : start + 2] != "("),
        default=len(text),
    )
    for found in re.finditer(_EXCEPT, plain):
        opens = plain[: found.start()].rstrip()[-1:] in "(（;；.。:：—–-"
        is_main = found.start() < first and bare[found.start()] != "x"
        # "Outside this task" and "but it may be read" except nothing, once the statement is over.
        is_weak = found[0].lower() in ("outside", "but", "not") and not re.match(
            r"\s+\S*[`/*.]\S", plain[found.end() :]
        )
        if is_main or (opens and not is_weak):
            return text[: found.start()], text[found.end() :]
    return text, None


def _unglued(found: re.Match[str]) -> str:
    """`a.md(contents only)` has a remark. `save(x)` and `app/(shop)` have none."""
    name, remark = found.groups()
    is_path = "/" in name or name.rpartition(".")[2] in _EXTENSIONS - {name}
    is_route = name.endswith("/") and " " not in remark and remark.isascii()
    return f"{name} ({remark})" if is_path and not is_route else found[0]


def _unbold(bold: re.Match[str]) -> str:
    return bold[0] if bold[1].endswith("/") else bold[1]


def _outside_code(text: str) -> str:
    """The text with its backticked spans blanked, so that positions still agree."""
    return re.sub(r"`[^`]+`", lambda span: f"`{'x' * (len(span[0]) - 2)}`", text)


def _split(text: str, pattern: str) -> tuple[str, str]:
    found = re.search(pattern, _outside_code(text))
    return (text[: found.start()], text[found.end() :]) if found else (text, "")


def _clauses(text: str) -> list[str]:
    for remark in reversed(list(re.finditer(_REMARK, _outside_code(text)))):
        text = f"{text[: remark.start()]} {text[remark.end() :]}"
    clauses = []
    while text:
        clause, text = _split(text, _CLAUSE_END)
        clause = _split(clause, _REASON)[0]
        clauses.append(clause.strip().removesuffix(")") if "(" not in clause else clause.strip())
    return [clause for clause in clauses if clause]


def _read_clause(clause: str, forbids: bool, exists: Callable[[str], bool], *, alone: bool) -> _Clause:
    tokens = _tokens(clause)
    items = [item.strip() for item in re.split(r"[,，、]", _outside_code(clause))]
    is_list = (
        alone
        and all(" " not in item for item in items)
        and not re.search(r"[^\x00-\x7f、，]", "".join(items))
    )
    is_list = is_list and clause.lower() not in _EVERYTHING
    marked = [
        (token, _as_path(token, is_list or (following in _FOLDER and exists(token)), exists))
        for token, following in zip(tokens, [*tokens[1:], ""], strict=False)
    ]
    words = frozenset(token.lower().rstrip(".!") for token, path in marked if not path)
    taken = named = tuple(path for _, path in marked if path)
    if named and words and forbids:
        taken = () if re.search(_CONDITION, _outside_code(clause)) else _banned(marked)
    elif _NEGATING & words:
        taken = ()
    return _Clause(taken, named, words)


def _banned(marked: list[tuple[str, str | None]]) -> tuple[str, ...]:
    first = next(n for n, (_, path) in enumerate(marked) if path)
    lead = {token.lower() for token, _ in marked[:first]}
    # "The parsing code in `a.rs`" is a part of that file.
    is_file = bool(re.search(r"[^*/]\.\w+$", marked[first][1] or ""))
    wholes = _WHOLE_FILES - {"code"} if is_file else _WHOLE_FILES
    about_files = lead & _EDITING and lead & wholes and not lead & _NARROWING
    about_editing = lead & _EDITING and lead <= _PLAIN | {
        "delete",
        "remove",
        "rename",
        "move",
        "add",
        "create",
    }
    if not (lead <= _PLAIN or about_files or about_editing):
        return ()
    paths, previous = [], ""
    for token, path in marked[first:]:
        word = token.lower().rstrip(".!")
        # A second verb starts another statement: "do not edit A, edit B".
        if word in _EDITING and previous not in _JOINING and lead & _EDITING:
            break
        if path:
            paths.append(path)
        elif word not in _PLAIN:
            moves_on = (
                word in _NEW_THOUGHT
                or previous in _JOINING
                or (previous and lead & _EDITING and (previous + word).isascii())
            )
            return tuple(paths) if moves_on and (lead & _EDITING or not lead) else ()
        previous = "" if path else previous or word
    return tuple(paths)


def _tokens(clause: str) -> list[str]:
    tokens = []
    for token in re.findall(_TOKEN, clause):
        if token.isascii() or not re.fullmatch(rf"(?:不|禁止|请勿).*|(?:{_CHINESE})+", token):
            tokens.append(token)
            continue
        # Chinese has no spaces: known words are peeled off both ends of what may be a path.
        parts = re.fullmatch(rf"((?:{_CHINESE})*)(?!/)(.*?)((?<=[\x00-\x7f])(?:{_CHINESE})*|)", token)
        lead, middle, tail = parts.groups() if parts else ("", token, "")
        tokens += [*re.findall(_CHINESE, lead), *filter(None, [middle]), *re.findall(_CHINESE, tail)]
    return tokens


def _as_path(token: str, is_list: bool, exists: Callable[[str], bool]) -> str | None:
    quoted = token[0] in '`"'
    name = token[1:-1] if quoted else re.sub(r"(?<=[^./])[.!]$", "", token).strip("'")
    name = name.replace("\\", "/")
    if not re.search(r"[\w*]", name) and name not in ("./", "."):
        return None
    if re.search(r"::|://|[=<>|!]|\($|\(\)|^--", name) or name.lower() in ("n/a", "none", "and/or", "i/o"):
        return None
    last = name.rpartition("/")[2]
    if "*" in name or not last or last.rpartition(".")[2] in _EXTENSIONS - {last}:
        return name
    if name == ".":
        return name if is_list else None
    if "/" in name:
        return name if quoted or is_list or "." in last or exists(name.partition("/")[0] or name) else None
    if is_list and name.lower() not in _PLAIN and (not quoted or name[0] == "."):
        return name
    is_dotfile_or_capitalised = name[0] == "." or (name[0].isupper() and name.lower() not in _PLAIN)
    return name if (quoted or is_dotfile_or_capitalised or not name.isascii()) and exists(name) else None


class Globs:
    """Shell globs with `**` and braces. With `anywhere`, a lone name matches at any depth."""

    def __init__(self, patterns: Sequence[str], location: str, *, anywhere: bool = False) -> None:
        from wcmatch import glob

        flags = glob.GLOBSTAR | glob.DOTGLOB | glob.BRACE | glob.CASE | glob.FORCEUNIX
        self._matchers = []
        for pattern in patterns:
            try:
                expressions, _ = glob.translate(_spellings(pattern, anywhere), flags=flags)
                self._matchers.append((pattern, re.compile("|".join(expressions)).match))
            # wcmatch does not export the exception for braces that expand too far.
            except Exception as error:
                message = f"{location}: `{pattern}` cannot be used as a glob ({error}). Simplify it."
                raise OwedError("bad-glob", message) from error

    def first_match(self, path: str) -> str | None:
        return next((pattern for pattern, matches in self._matchers if matches(path)), None)


def composed(path: str) -> str:
    """One spelling for an accented letter, which editors and macOS may each write in two."""
    return unicodedata.normalize("NFC", path)


def _spellings(written: str, anywhere: bool) -> list[str]:
    pattern = posixpath.normpath(composed(written)).lstrip("/")
    if pattern in ("", "."):
        return ["**"]
    if anywhere and "/" not in written.rstrip("/"):
        pattern = f"**/{pattern}"
    spellings = [pattern]
    if pattern.endswith("/**"):
        # The folder itself changes when it becomes a link, or is a submodule.
        spellings.append(pattern.removesuffix("/**"))
    elif written.endswith("/"):
        spellings = [f"{pattern}/**/*"] if "*" in posixpath.basename(pattern) else [pattern, f"{pattern}/**"]
    elif "*" not in posixpath.basename(pattern):
        spellings.append(f"{pattern}/**")
    # Web frameworks put brackets in file names, so they also stand for themselves.
    return spellings + [each.replace("[", r"\[") for each in spellings if "[" in each]
