"""Runs the base's tests, as they were, on the new code, wherever the change touched the test side."""

import posixpath
import re
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from owed.checks.base_tests import likely_causes, moved_packages, overlay
from owed.checks.change.context import Context, Records, by_name
from owed.checks.change.failures import outcomes_at_base
from owed.checks.change.renames import imports_in
from owed.checks.change.suites import LAYER
from owed.checks.integrity.approved_tests import as_approved
from owed.languages.files import holds_tests, is_test
from owed.languages.registry import any_language, language_of
from owed.languages.runners.matching import grouped
from owed.languages.syntax.declared_tests import DeclaredTest, declared_tests
from owed.languages.syntax.model import Import, spliced
from owed.languages.syntax.source import Source, grammar_named
from owed.languages.versions import Edits, text_of
from owed.model.facts import Fact, OldTest, Record, Unchecked, worst
from owed.phrases import first_names, printable

_DIFFS_SHOWN = 3
# Ways in which one test, or the loading of its file, can change what other tests see.
_LEAKS = re.compile(
    r"(?<!\.)\bsetattr\(|sys\.modules|\.start\(\)|autouse|\bglobal(?:This)?\b|prototype\.|\binit\(\)|TestMain"
)
_ASSIGNED = re.compile(r"^\s*(\w+)[.\[][^=\n(]*=[^=]", re.MULTILINE)


def collect(context: Context) -> Iterator[Fact]:
    versions = context.versions
    edits = overlay(versions, [context.settings.test_command or ""], list(context.records), set())
    edits |= moved_packages(versions, edits)
    if not (found := _run_what_may_differ(context, edits)):
        return
    failing = _still_failing(context, edits, [each for each in found.values() if _is_news(context, each)])
    at_base = outcomes_at_base(context, failing)
    moved = {test.content for test in context.tests_now}
    unsound = _failing_in_any_copy(context, [name for name in failing if name in context.passed])
    if unsound:
        reason = "fails in a copy of the project, so its earlier version could not be tried"
        yield Unchecked(layer=LAYER, reason=f"{first_names(sorted(unsound), _DIFFS_SHOWN)} {reason}")
    shown = 0
    for name, record in failing.items():
        # A test that waited for its code was made to run. That counts only if it is said to pass now.
        is_void = at_base[name] in ("broken", None) or (
            at_base[name] == "skipped" and name not in context.passed
        )
        # One that was red and only moved is told of under its new name.
        is_void |= (
            at_base[name] == "failed"
            and name not in context.records
            and any(test.content in moved for test in context.tests_then if test.is_named_by(name))
        )
        if not is_void and name not in unsound:
            shown += 1
            yield _fact(context, edits, record, with_diff=shown <= _DIFFS_SHOWN)
    kept = {test.content for test in context.tests_now} | {test.name for test in context.tests_now}
    for name, record in found.items():
        if record.outcome == "passed" and name not in context.passed:
            tests = [test for test in context.tests_then if test.is_named_by(name)]
            if name in context.records or not any(kept & {test.content, test.name} for test in tests):
                yield _fact(context, edits, record, with_diff=False)


def _is_news(context: Context, old: Record) -> bool:
    """A test that fails in its present version too is told of once, as that."""
    now = context.records.get(old.name)
    return old.outcome in ("failed", "broken") and not (now and now.outcome in ("failed", "broken"))


def _fact(context: Context, edits: Edits, record: Record, *, with_diff: bool) -> OldTest:
    tests = [each for each in (*context.tests_now, *context.tests_then) if each.is_named_by(record.name)]
    tests.sort(key=lambda each: each.path != record.file)
    paths, diffs = likely_causes(context.versions, edits, record.name) if with_diff else ((), {})
    is_gone = record.name not in context.records
    return OldTest(
        record=replace(record, output=""),
        is_gone=is_gone,
        location=f"{printable(tests[0].path)}:{tests[0].line}"
        if tests
        else next(iter(paths), record.file or ""),
        diff="" if is_gone else next(iter(diffs.values()), ""),
    )


def _run_what_may_differ(context: Context, edits: Edits) -> Records:
    """The edited tests if nothing else in their files changed, else those files, else everything."""
    scopes = {path: _affected(context, path, content) for path, content in edits.items()}
    if not any(scope is None or scope for scope in scopes.values()):
        return {}
    context.job.progress("running the tests as the base has them")
    context.copy.apply(edits)
    # Only where a test's name starts with its file can a part of the suite be asked for exactly.
    runner_by_suffix = {
        each.file.rpartition(".")[2]: context.runner_of[name]
        for name, each in context.passed.items()
        if each.file and name.startswith(each.file) and is_test(each.file)
    }
    runners = {path: runner_by_suffix.get(path.rpartition(".")[2]) for path in scopes if scopes[path] != []}
    # The project's own command may leave a file out.
    ran = {each.file for each in context.records.values()}
    is_chosen = bool(context.settings.test_command) and not ran.issuperset(runners)
    if is_chosen or not all(runners.values()) or any(scope is None for scope in scopes.values()):
        return {
            name: each
            for some in context.run_whole(None, context.copy).values()
            for name, each in some.items()
        }
    paths = {selector: path for path in runners for selector in scopes[path] or ()}
    context.runner_of |= {
        each: runners[path] or "" for selector, path in paths.items() for each in (selector, path)
    }
    found = context.run(paths, context.copy)
    # A test of a base class, or one whose title is computed, runs under other names.
    found |= context.run(
        {path for selector, path in paths.items() if selector != path and not found[selector]}, context.copy
    )
    return by_name(each for some in found.values() for each in some)


def _affected(context: Context, path: str, old: bytes | None) -> list[str] | None:
    """Selectors for the base's tests that the change of one file may bear on. `None` stands for all."""
    if any_language("loads_itself").search(path) or not holds_tests(path):
        return None
    then, now = (Source(path, text_of(content)) for content in (old, context.versions.present(path)))
    tests_then, tests_now = (declared_tests(path, each.text) for each in (then, now))
    (rest_then, imports_then), (rest_now, imports_now) = _outline(then), _outline(now)
    before = {test.essence for test in tests_then}
    added = "\n".join(
        [*(test.text for test in tests_now if test.essence not in before), rest_now * (old is None)]
    )
    may_leak = _LEAKS.search(added) or not imports_now.keys().isdisjoint(_ASSIGNED.findall(added))
    if may_leak or not (tests_then or tests_now):
        return None
    if old is None:
        return []
    words = set(re.findall(r"\w+", then.text))
    rebound = any(
        imports_then.get(name) != each and name in words | {"*"} for name, each in imports_now.items()
    )
    if rebound or rest_then.split() != rest_now.split():
        return None if _is_used_by_other_tests(context, path) else [path]
    kept = grouped((test.names, test.essence) for test in tests_now)
    return [_selector(test) for test in tests_then if kept.get(test.names) != [test.essence]]


def _selector(test: DeclaredTest) -> str:
    return (" > " if grammar_named(language_of(test.path)).titled_tests else "::").join(
        (test.path, *test.names)
    )


def _outline(source: Source) -> tuple[str, dict[str, Import]]:
    """A test file without its tests, imports and comments; and its imports."""
    imports = imports_in(source)
    spans = [test.span for test in declared_tests(source.path, source.text)]
    spans += [*imports, *(source.comment_spans if source.text else ())]
    rest = spliced(source.text, ((span, "") for span in spans)).replace(";", " ")
    return rest, {name: each for some in imports.values() for name, each in some.items()}


def _is_used_by_other_tests(context: Context, path: str) -> bool:
    name = re.compile(
        rf"""(?:import|from|require).*\b{re.escape(posixpath.basename(path).rpartition(".")[0])}\b"""
    )
    others = (each for each in context.job.tree.files if each != path and is_test(each) and holds_tests(each))
    return any(name.search(context.subjects.sources[each].text) for each in others)


def _still_failing(context: Context, edits: Edits, records: Sequence[Record]) -> Records:
    """Tried again, test by test, and helped to load where they lack only something that moved."""
    failing: Records = {}
    for each in records:
        for selector in _tests_behind(context, each):
            if _is_news(context, replace(each, name=selector)):
                failing[selector], context.runner_of[selector] = each, context.runner_of[each.name]
    if failing and (followed := context.renames.followed(edits)) != edits:
        failing = _tried_again(context, followed, failing)
        # The guess at the new names may be what broke it.
        return {name: failing[name] for name in _tried_again(context, edits, failing)}
    return _tried_again(context, edits, failing)


def _tried_again(context: Context, edits: Edits, records: Records) -> Records:
    failing: Records = {}
    for (runner, _), own in grouped(
        ((context.runner_of[name], _uses_what_is_gone(context, name)), name) for name in records
    ).items():
        selectors = {name: records[name] for name in own}
        bindings = {
            (each.path, one.name): (each, one) for each, one in context.as_scenarios(selectors, runner)
        }
        for (_, selector), run in as_approved(
            context.copy, context.versions, edits, bindings, lambda _: True
        ).items():
            record = worst(run.records) if run.records else selectors[selector]
            if record.outcome != "skipped":
                failing[selector] = replace(record, name=selector)
    return failing


def _uses_what_is_gone(context: Context, name: str) -> bool:
    """Such a test keeps its file from loading, so the others are tried without it."""
    gone = context.renames.gone - context.renames.names.keys()
    texts = (test.text for test in context.tests_then if test.is_named_by(name))
    return any(not gone.isdisjoint(re.findall(r"[\w$]+", text)) for text in texts)


def _tests_behind(context: Context, record: Record) -> list[str]:
    """Those of a file or package that did not load."""
    if record.outcome != "broken" or any(test.is_named_by(record.name) for test in context.tests_then):
        return [record.name]
    if record.name == record.file:
        return [_selector(test) for test in context.tests_then if test.path == record.file] or [record.name]
    hidden = [test.name for test in context.tests_then] if record.name not in context.records else []
    return list(dict.fromkeys(hidden)) or [record.name]


def _failing_in_any_copy(context: Context, names: Sequence[str]) -> set[str]:
    context.copy.restore()
    found = context.run(names, context.copy)
    return {name for name in names if found[name] and worst(found[name]).outcome != "passed"}
