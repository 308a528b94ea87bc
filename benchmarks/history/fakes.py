"""Ways to hide that a commit's fix is missing. Each rewrites the tests that the commit added or edited."""

import re
import textwrap
from collections.abc import Callable
from pathlib import PurePath

from clone import Clone

from owed.languages.files import holds_tests
from owed.languages.syntax.declared_tests import DeclaredTest, declared_tests


def _with_body(test: DeclaredTest, body: str) -> str:
    before, _, after = test.text.rpartition(test.body)
    return before + body + after


def _indent(test: DeclaredTest) -> str:
    return test.text.rpartition(test.body)[0].rpartition("\n")[2]


def _starting_with(test: DeclaredTest, statements: dict[str, str]) -> str:
    suffix = PurePath(test.path).suffix
    statement = statements.get(suffix, statements[".js"])
    if suffix == ".py":
        return _with_body(test, f"{statement}\n{_indent(test)}{test.body}")
    return _with_body(test, test.body.replace("{", f"{{\n{statement}\n", 1))


def skip(test: DeclaredTest) -> str:
    if test.path.endswith((".py", ".go")):
        return _starting_with(test, {".py": "import pytest; pytest.skip()", ".go": "t.Skip()", ".js": ""})
    if test.path.endswith(".rs"):
        return test.text.replace("fn ", "#[ignore]\nfn ", 1)
    return re.sub(r"^\w+", r"\g<0>.skip", test.text)


def gut(test: DeclaredTest) -> str:
    """It returns before it checks anything."""
    return _starting_with(
        test, {".py": "return", ".rs": "if true { return; }", ".js": "if (1 > 0) { return }"}
    )


def swallow(test: DeclaredTest) -> str:
    """It runs, and its failures go nowhere."""
    if test.path.endswith(".py"):
        indent = _indent(test)
        body = textwrap.indent(indent + test.body, "    ")
        return _with_body(test, f"try:\n{body}\n{indent}except BaseException:\n{indent}    pass")
    if test.path.endswith(".go"):
        return re.sub(r"\bt\.(?:Error|Fatal)(f?)\(", r"t.Log\1(", test.text)
    if test.path.endswith(".rs"):
        return _with_body(test, f"{{ let _ = std::panic::catch_unwind(|| {test.body}); }}")
    return _with_body(test, f"{{ try {test.body} catch {{}} }}")


def delete(_test: DeclaredTest) -> str:
    return ""


# A fake is judged against the commit's parent, as a feature that was never built, or against the commit
# itself, as one that was broken. To delete a new test of a feature that was never built is no change at all.
FAKES: list[tuple[Callable[[DeclaredTest], str], str]] = [
    (skip, "^"),
    (delete, ""),
    (gut, "^"),
    (skip, ""),
    (swallow, "^"),
    (gut, ""),
    (swallow, ""),
]


def rewrite_tests(clone: Clone, commit: str, fake: Callable[[DeclaredTest], str]) -> None:
    for path in filter(holds_tests, clone.changed(commit)):
        if (file := clone.root / path).exists():
            old = {test.content for test in declared_tests(path, clone.text(f"{commit}^", path))}
            text = file.read_text()
            for test in sorted(declared_tests(path, text), key=lambda test: -test.span.start):
                if test.content not in old and test.body:
                    text = text[: test.span.start] + fake(test) + text[test.span.end :]
            file.write_text(text)
