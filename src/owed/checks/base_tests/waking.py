"""An approved test that waited for its code is made to run. A placeholder, which held nothing, is dropped."""

import re
from collections.abc import Iterator

from owed.languages.syntax.declared_tests import JAVASCRIPT, DeclaredTest, declared_tests
from owed.languages.syntax.languages import language_of
from owed.languages.syntax.model import Span
from owed.languages.syntax.nodes import find, parse, span_of
from owed.languages.syntax.splicing import spliced

_PROSE = re.compile(
    r'''""".*?"""|\'\'\'.*?\'\'\'|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|`[^`]*`|/\*.*?\*/|(?://|#)[^\n]*''',
    re.DOTALL,
)
_GIVING_UP = re.compile(
    r"\b(?:(?:pytest|self|t|assert)\.(?:skip|skipTest|xfail|fail|todo|Skip\w*|Fatalf?|Errorf?|Fail\w*|Parallel)"
    r"|raise\s+(?:NotImplementedError|AssertionError|(?:unittest\.)?SkipTest)|assert\s+(?:False|0)"
    r"|throw\s+new\s+Error|todo|unimplemented|panic|pass|return)\b|assert!\(false"
)
_WAITING = re.compile(r"skip|todo|xfail|ignore|^x", re.IGNORECASE)
_PYTEST_MARK = re.compile(r"(?:pytest\.)?mark\.(?:skip|xfail)")
_UNITTEST_MARK = re.compile(r"@(?:unittest\.)?(?:skip\(|expectedFailure\b)")
_FIRST_STATEMENT = re.compile(
    r"""^[\s{]*((?:pytest\.(?:skip|xfail)|self\.skipTest|t\.(?:Skip|SkipNow|skip|todo))\((?:"[^"\n]*"|'[^'\n]*')?\))"""
)
_SUBSTITUTIONS = {
    "rust": ((r'#\[ignore(?:\s*=\s*"(?:\\.|[^"\\])*")?\]', ""),),
    "javascript": (
        (r"\b(it|test|describe|suite)\.(?:skip|todo|fails|failing)\b", r"\1"),
        (r"(?<![\w.$])x(it|test|describe)(?=[.(])", r"\1"),
        (r"""(['"`],\s*\{\s*)(?:skip|todo):\s*(?:true|'[^'\n]*'|"[^"\n]*"),?""", r"\1"),
    ),
}


def woken(path: str, text: str) -> str:
    language = language_of(path, "")
    if language not in ("python", "rust", "go", *JAVASCRIPT):
        return text
    changes = list(_python_marks(text)) if language == "python" else []
    for test in declared_tests(path, text):
        if _is_placeholder(test):
            changes.insert(0, (test.span, nothing_in(path)))
        elif first := _FIRST_STATEMENT.match(test.body):
            start = test.span.start + test.text.rindex(test.body)
            changes.append((Span(start + first.start(1), start + first.end(1)), nothing_in(path)))
    text = spliced(text, changes)
    for pattern, replacement in _SUBSTITUTIONS.get(
        "javascript" if language in JAVASCRIPT else str(language), ()
    ):
        text = re.sub(pattern, replacement, text)
    return text


def nothing_in(path: str) -> str:
    """What can stand where a test stood."""
    return "pass" if path.endswith(".py") else "" if path.endswith((".rs", ".go")) else "void 0"


def _is_placeholder(test: DeclaredTest) -> bool:
    """It gives up or is skipped, and its body does nothing else."""
    body = _PROSE.sub("", test.body)
    head = _PROSE.sub("", test.text.replace("#[", "[").removesuffix(test.body)).replace(test.name, "")
    gives_up = _GIVING_UP.search(re.sub(r"\b(?:pass|return)\b", "", body)) or _WAITING.search(head)
    return bool(gives_up) and not re.search(r"\w", _GIVING_UP.sub("", body)) and "should_panic" not in head


def _python_marks(text: str) -> Iterator[tuple[Span, str]]:
    if not re.search(r"skip|xfail|expectedFailure", text):
        return
    for node in find(parse(text, "python"), ("attribute", "decorator")):
        if node.kind() == "decorator" and _UNITTEST_MARK.match(node.text()):
            yield span_of(node), "@(lambda test: test)"
        elif _PYTEST_MARK.fullmatch(node.text()):
            parent = node.parent()
            whole = parent if parent and parent.kind() == "call" else node
            yield span_of(whole), f'{node.text().rpartition(".")[0]}.skipif(False, reason="")'
