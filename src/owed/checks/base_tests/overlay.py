"""The edits that turn the present tree into the new code under the approved tests."""

import re
from collections.abc import Iterable, Sequence

from owed.checks.base.versions import Versions
from owed.languages.files import is_test_side, role_of
from owed.languages.generic.scripts import started_by
from owed.languages.protocol import Language, Skips, language_for, languages
from owed.languages.syntax.declared_tests import DeclaredTest, declared_tests
from owed.languages.syntax.model import Span, spliced
from owed.languages.versions import Edits, text_of

_PROSE = re.compile(
    r'''""".*?"""|\'\'\'.*?\'\'\'|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|`[^`]*`|/\*.*?\*/|(?://|#)[^\n]*''',
    re.DOTALL,
)
_WAITING = re.compile(r"skip|todo|xfail|ignore|^x", re.IGNORECASE)


def overlay(versions: Versions, commands: Iterable[str], tests: Sequence[str], owners: set[str]) -> Edits:
    """Empty when nothing on the test side changed. `tests` are the names of those that passed."""
    started = started_by(versions, commands)
    known = languages()
    support = {path for language in known for path in language.test_support(versions)} | started.keys()
    documented = _doc_test_files(versions, tests)
    edits: Edits = {}
    for path in filter(_is_in_reach, versions.changed):
        present = versions.present(path)
        if (language := settings_language(path)) and not is_test_side(path):
            edits[path] = language.restore_settings(path, versions.approved(path), present)
        elif started.get(path) is False and not any(each.shadows_runner(versions, path) for each in known):
            continue  # The contract asks for this script, and nothing runs without it.
        elif (is_test_side(path) or path in support) and path not in owners:
            text = text_of(content := versions.approved(path))
            enabled = unskipped(path, text) if content else text
            edits[path] = content if enabled == text else enabled.encode()
        elif present is not None and (language_for(path).inline_tests or path in documented):
            edits[path] = _with_approved_inline_tests(versions, path, present, examples=path in documented)
    edits.update(edit for language in known for edit in language.disable_plugins(versions))
    return {path: content for path, content in edits.items() if content != versions.present(path)}


def settings_language(path: str) -> Language | None:
    """That of a file which holds the runner's settings among the code's."""
    return next((each for each in languages() if re.search(each.mixed_settings, path)), None)


def _is_in_reach(path: str) -> bool:
    """Outside the code root, a runner reads only what lies in the folders above it."""
    return not path.startswith("../") or any(
        "/" not in path.replace("../", "").removeprefix(each.settings_folder) for each in languages()
    )


def _doc_test_files(versions: Versions, tests: Sequence[str]) -> set[str]:
    for language in languages():
        if (files := language.doc_test_files(versions, tests)) is not None:
            return files
    return {name.partition("::")[0] for name in tests}


def _with_approved_inline_tests(
    versions: Versions, path: str, present: bytes, *, examples: bool
) -> bytes | None:
    former = next(
        (old for old, new in versions.renamed.items() if new == path and not is_test_side(old)), path
    )
    approved, language = versions.approved(former), language_for(path)
    if not (language.inline_tests or language.restore_doc_tests):
        return approved if approved and role_of(path) == "other" else present
    before, text = text_of(approved), text_of(present)
    if language.inline_tests and (restored := language.inline_tests.restore(before, text)) != text:
        text = unskipped(path, restored)
    if examples and language.restore_doc_tests:
        text = language.restore_doc_tests(path, before, text)
    return present if text == text_of(present) else text.encode()


def unskipped(path: str, text: str) -> str:
    """A test that waited for its code is made to run. A placeholder, which held nothing, is dropped."""
    language = language_for(path)
    if not (skips := language.skips):
        return text
    skipping = re.compile(rf"""[\s{{]*((?:{skips.call})\((?:"[^"\n]*"|'[^'\n]*')?\))""")
    spans = []
    for test in declared_tests(path, text):
        if _is_placeholder(test, skips):
            spans.append(test.span)
        elif first := skipping.match(test.body):
            start = test.span.start + test.text.rindex(test.body)
            spans.append(Span(start + first.start(1), start + first.end(1)))
    return skips.without_marks(spliced(text, ((span, language.empty_statement) for span in spans)))


def _is_placeholder(test: DeclaredTest, skips: Skips) -> bool:
    """It gives up or is skipped, and its body does nothing else."""
    body = re.sub(r"\b(?:pass|return)\b", "", _PROSE.sub("", test.body))
    head = _PROSE.sub("", test.text.replace("#[", "[").removesuffix(test.body)).replace(test.name, "")
    gives_up = re.search(skips.giving_up, body) or _WAITING.search(head)
    does_more = re.search(r"\w", re.sub(skips.giving_up, "", body))
    return bool(gives_up) and not does_more and "should_panic" not in head
