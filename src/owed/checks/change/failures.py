"""For each test that did not pass: what it does when tried again, and what it did at the base."""

import re
from collections.abc import Collection, Iterator, Sequence

from msgspec.structs import replace

from owed.checks.base_tests import overlay, settings_language
from owed.checks.change.context import Context, Records
from owed.checks.inputs import toolchain_digest
from owed.evidence.canonical import digest
from owed.languages.files import module_name
from owed.languages.protocol import language_for
from owed.languages.registry import any_language
from owed.languages.syntax.declared_tests import DeclaredTest, declared_tests
from owed.languages.syntax.model import spliced
from owed.model.essence import essence
from owed.model.facts import Outcome, Record, TestNotPassed, worst
from owed.phrases import count, first_names, printable

_RETRIES = 2
_SETTINGS = ("runner_settings", "loads_itself")
# The runner, and not the test, gave these reasons.
_LEFT_OUT = re.compile(r"deselected by|build constraints|could not import")
_ASSERTION = re.compile(r"(?m)^\s*(?:self\.)?(?:assert|expect).*")


def collect(context: Context) -> Iterator[TestNotPassed]:
    records = {name: each for name, each in context.records.items() if each.outcome != "passed"}
    failing = [name for name, each in records.items() if each.outcome != "skipped"]
    keeps_settings = not any(map(_is_setting, context.versions.changed))
    asked = (
        name for name in records if not _was_skipped(context, records[name], keeps_settings=keeps_settings)
    )
    at_base = outcomes_at_base(context, list(asked))
    suspects = [name for name in failing if at_base[name] != "failed"]
    alone = _passing_alone(context, suspects)
    in_suite = _failing_in_suite(context, alone)
    for runner in {context.runner_of[name] for name in in_suite}:
        then = context.run_whole(runner, context.base).get(runner, {})
        at_base |= {name: then[name].outcome for name in in_suite if name in then}
    hidden = _hidden_by_settings(context)
    yield from (TestNotPassed(record=each) for each in hidden.values())
    for name, record in records.items():
        if name in hidden:
            continue
        is_skipped, outcome = record.outcome == "skipped", at_base.get(name, "skipped")
        is_moved = is_skipped and outcome is None and _is_old(context, name)
        yield TestNotPassed(
            record=replace(record, output=""),
            passed_again=name in alone and name not in in_suite,
            only_in_suite=name in in_suite,
            at_base="skipped" if is_moved else outcome,
            is_conditional=is_skipped and outcome != "skipped" and _is_conditional(context, record),
        )


def _hidden_by_settings(context: Context) -> Records:
    """New tests that do not run, and that fail under the base's settings."""
    idle = [
        test
        for test, names in context.new_tests.items()
        if all(context.records[name].outcome == "skipped" for name in names)
        and not any(each.names == test.names for each in context.tests_then)
        and not _is_marked(test)
    ]
    edits = overlay(context.versions, [], [], set()) if idle else {}
    settings = {
        path: content
        for path, content in edits.items()
        if _is_setting(path)
        if all(test.path != path for test in context.tests_now)
    }
    if not settings:
        return {}
    context.job.progress("running the new tests under the base's settings")
    context.copy.apply(settings)
    ran = {
        name: each for some in context.run_whole(None, context.copy).values() for name, each in some.items()
    }
    reason = f"the change to {first_names([printable(path) for path in settings], 3)} hides that it fails"
    return {
        name: Record(name=name, outcome="skipped", reason=reason, file=test.path, line=test.line)
        for test in idle
        for name in context.names_of(test, ran)
        if ran[name].outcome == "failed"
    }


def _passing_alone(context: Context, names: Sequence[str]) -> set[str]:
    passing: set[str] = set()
    for attempt in range(_RETRIES):
        # A hang is waited for twice, and no more.
        left = [
            name for name in names if not (attempt and context.records[name].cause in ("timeout", "build"))
        ]
        if left := [name for name in left if name not in passing]:
            context.job.progress(f"trying {count(len(left), 'failing test')} again")
            again = context.run(left)
            passing.update(name for name in left if again[name] and worst(again[name]).outcome == "passed")
    return passing


def _failing_in_suite(context: Context, names: Collection[str]) -> set[str]:
    """One test may break another, so a pass alone does not show that a test is flaky."""
    failing: set[str] = set()
    for runner in {context.runner_of[name] for name in names}:
        context.job.progress("running the tests again")
        again = context.run_whole(runner).get(runner, {})
        failing.update(name for name in names if name in again and again[name].outcome != "passed")
    return failing


def outcomes_at_base(context: Context, names: Collection[str]) -> dict[str, Outcome | None]:
    """`None` for a test that the base lacks. What was run is kept for this commit and toolchain."""
    if not names:
        return {}
    job = context.job
    key, inputs = f"base {job.base}", digest([toolchain_digest(job), essence(job.project)])
    saved = None if job.options.fresh else job.store.read("facts", key, tuple[str, dict[str, Outcome | None]])
    known = saved[1] if saved and saved[0] == inputs else {}
    then = {name: _former_name(context, name) for name in names}
    context.runner_of |= {old: context.runner_of[name] for name, old in then.items()}
    if asked := [name for name in dict.fromkeys(then.values()) if name not in known]:
        job.progress(f"running {count(len(asked), 'test')} at the base")
        known |= _run_at_base(context, asked)
        job.store.write(
            "facts", key, (inputs, {name: each for name, each in known.items() if each != "broken"})
        )
    return {name: known[then[name]] for name in names}


def _run_at_base(context: Context, names: Sequence[str]) -> dict[str, Outcome | None]:
    # To ask for a test by name would run one that the project's settings leave out.
    left_out = {name for name in names if _is_deselected(context.records.get(name))}
    records = context.run([name for name in names if name not in left_out], context.base)
    found = {name: _outcome(name, records.get(name, ())) for name in names}
    # What stands for a whole run or build has a name that selects nothing.
    errors = [name for name in names if not found[name] and _is_error(context.records.get(name))]
    errors += left_out
    for runner in {context.runner_of[name] for name in errors}:
        whole = context.run_whole(runner, context.base).get(runner, {})
        found |= {name: whole[name].outcome for name in errors if name in whole}
    return found


def _is_deselected(record: Record | None) -> bool:
    return bool(record and record.outcome == "skipped" and record.reason.startswith("deselected by"))


def _is_setting(path: str) -> bool:
    return bool(settings_language(path)) or any(any_language(each).search(path) for each in _SETTINGS)


def _is_error(record: Record | None) -> bool:
    return bool(
        record and record.outcome == "broken" and not (record.file and record.name.startswith(record.file))
    )


def _former_name(context: Context, name: str) -> str:
    then, now = (
        {(test.path, test.names): test for test in each} for each in (context.tests_then, context.tests_now)
    )
    left = {test.content: test for place, test in then.items() if place not in now}
    for test in context.reader.find(name) if left else ():
        if test.content in left and (test.path, test.names) in now.keys() - then.keys():
            return _as_named(name, test, left[test.content])
    moved = (old + name[len(new) :] for old, new in context.versions.renamed.items() if name.startswith(new))
    return next(moved, name)


def _as_named(name: str, now: DeclaredTest, then: DeclaredTest) -> str:
    """The name under which a test ran before it was moved or renamed."""
    joint = " > " if " > " in name else "::"
    before, found, after = name.replace(now.path, then.path, 1).rpartition(joint.join(now.names))
    return before + joint.join(then.names) + after if found else name


def _outcome(name: str, records: Sequence[Record]) -> Outcome | None:
    """A file that does not load now passed at the base if any of its tests did."""
    if any(each.name != name and each.outcome == "passed" for each in records):
        return "passed"
    return worst(records).outcome if records else None


def _is_marked(test: DeclaredTest) -> bool:
    """Whether it is skipped whatever the platform or the code."""
    skips = language_for(test.path).skips
    has_condition = re.search(r"xfail\((?!\s*(?:reason|strict|raises|\)))", test.text)
    return bool(skips and skips.without_marks(test.text) != test.text and not has_condition)


def _was_skipped(context: Context, record: Record, *, keeps_settings: bool) -> bool:
    """Known without running the base: its mark is in a file that did not change."""
    if _is_deselected(record):
        return keeps_settings and record.name.partition("::")[0] not in context.versions.changed
    if record.outcome != "skipped" or record.file in (None, *context.versions.changed):
        return False
    tests = context.reader.find(record.name)
    return bool(tests) and all(_is_marked(test) and test.path == record.file for test in tests)


def _is_old(context: Context, name: str) -> bool:
    tests, old = context.reader.find(name), {test.content for test in context.tests_then}
    # A new case of a table, or of a class that inherits the test, is skipped as its siblings were.
    return bool(tests) and all(test.content in old or test not in context.tests_now for test in tests)


def _is_conditional(context: Context, record: Record) -> bool:
    tests = context.reader.find(record.name)
    path = tests[0].path if tests else record.file
    if path and _awaits_the_project(context, path, record.reason):
        return False
    if _LEFT_OUT.search(record.reason):
        return True
    if not path or path not in context.subjects.sources.paths or not (skips := language_for(path).skips):
        return False
    source = context.subjects.sources[path]
    # Marks on its file, class or suite count too, but not those of other tests.
    around = spliced(source.text, ((test.span, "") for test in declared_tests(path, source.text)))
    marks = re.findall(r"(?im)^.*(?:skip|xfail).*(?:\n.*){0,2}", around)
    code = "\n".join([*map(context.reader.code_of, tests), *marks])
    if named := set(re.findall(r"\w+", "\n".join(marks))):
        code += "\n".join(
            each.text for each in source.definitions if each.kind == "other" and each.names[0] in named
        )
    gives_up = any(re.match(rf"[\s{{]*(?:{skips.call})\(", test.body) for test in tests if skips.call)
    has_condition = re.search(skips.condition, _ASSERTION.sub("", code))
    if not has_condition or gives_up or any(map(_is_marked, tests)):
        return False
    return not _awaits_the_project(context, path, code)


def _awaits_the_project(context: Context, path: str, text: str) -> bool:
    """Whether it is skipped for lack of a name that the project's own code has nowhere."""
    skips, paths = language_for(path).skips, context.subjects.paths
    return any(
        module in map(module_name, paths)
        and not any(name in each or name in context.subjects.sources[each].text for each in paths)
        for module, name in (re.findall(skips.awaited, text) if skips else ())
    )
