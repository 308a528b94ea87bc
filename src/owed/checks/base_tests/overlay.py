"""The edits that turn the present tree into the new code under the approved tests."""

import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence

from owed.checks.base.versions import Edits, Versions, text_of
from owed.checks.base_tests import harness, inline, settings
from owed.checks.base_tests.scripts import started_by
from owed.checks.base_tests.waking import woken
from owed.languages.syntax.languages import role_of
from owed.languages.test_files import holds_tests, is_test_side


def overlay(versions: Versions, commands: Iterable[str], tests: Sequence[str], owners: set[str]) -> Edits:
    """Empty when nothing on the test side changed. `tests` are the names of those that passed."""
    started = started_by(versions, commands)
    serving = harness.by_role(versions) | started.keys()
    documented = _with_examples(versions, tests)
    edits: Edits = {}
    for path in filter(_is_in_reach, versions.changed):
        present = versions.present(path)
        if settings.is_mixed(path) and not is_test_side(path):
            edits[path] = settings.with_approved_settings(path, versions.approved(path), present)
        elif path in started and not started[path] and not harness.shadows(versions, path):
            continue  # The contract asks for this script, and nothing runs without it.
        elif (is_test_side(path) or path in serving) and path not in owners:
            edits[path] = _awake(path, versions.approved(path))
        elif present is not None and (path.endswith(".rs") or path in documented):
            edits[path] = _with_approved_inline_tests(versions, path, present, examples=path in documented)
    edits |= _new_plugins(versions)
    return {path: content for path, content in edits.items() if content != versions.present(path)}


def _is_in_reach(path: str) -> bool:
    """Outside the code root, a runner reads only what lies in the folders above it."""
    return not path.startswith("../") or "/" not in path.replace("../", "").removeprefix(".cargo/")


def _awake(path: str, content: bytes | None) -> bytes | None:
    text = text_of(content)
    awake = woken(path, text) if content else text
    return content if awake == text else awake.encode()


def _with_examples(versions: Versions, tests: Sequence[str]) -> set[str]:
    """The changed files that may hold doc tests that are bound."""
    if any(".rs - " in name for name in tests):
        included = [path for path in versions.changed if path.endswith(".md") and versions.approved(path)]
        rust = {path for path in versions.changed if path.endswith(".rs")}
        if included:
            sources = b"".join(
                versions.present(path) or b"" for path in versions.paths if path.endswith(".rs")
            )
            rust.update(path for path in included if f'{posixpath.basename(path)}")'.encode() in sources)
        return rust
    return {name.partition("::")[0] for name in tests}


def _with_approved_inline_tests(
    versions: Versions, path: str, present: bytes, *, examples: bool
) -> bytes | None:
    former = next(
        (old for old, new in versions.renamed.items() if new == path and not is_test_side(old)), path
    )
    approved = versions.approved(former)
    if not path.endswith((".rs", ".py")):
        return approved if approved and role_of(path) == "other" else present
    before, text = text_of(approved), text_of(present)
    if path.endswith(".rs") and ("test" in before + text or "macro_rules" in text):
        restored = inline.with_approved_items(before, text)
        text = text if restored == text else woken(path, restored)
    if examples:
        text = inline.with_approved_examples(path, before, text)
    return present if text == text_of(present) else text.encode()


def _new_plugins(versions: Versions) -> Iterator[tuple[str, bytes]]:
    """An installed entry point loads its module whatever the project's files say, so the module gives way."""
    for path in versions.changed:
        if path.endswith(settings.PYTHON_MANIFESTS):
            old, new = (
                settings.plugin_modules(path, read(path)) for read in (versions.approved, versions.present)
            )
            for module in (each for plugin in new - old for each in _loaded_only_for(versions, plugin)):
                yield from (
                    (file, versions.approved(file) or b"") for file in harness.module_files(versions, module)
                )


def _loaded_only_for(versions: Versions, plugin: str) -> Iterator[str]:
    """The plugin, and the packages around it that the approved tests would not load themselves."""
    yield plugin
    tests = [text_of(versions.approved(path)) for path in versions.paths if holds_tests(path)]
    while plugin := plugin.rpartition(".")[0]:
        if any(map(re.compile(rf"\b(?:from|import) {re.escape(plugin)}\b").search, tests)):
            return
        yield plugin
