"""Runs every suite of the project whole, in the project itself."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from msgspec.structs import replace

from owed.checks.challenge.alterations import family_of
from owed.checks.change.context import Context, Records
from owed.languages.files import holds_tests, is_test, is_vendored, role_of
from owed.languages.protocol import is_unread, language_for
from owed.languages.registry import all_names, language_of
from owed.languages.runners.recipes import recipe_for
from owed.languages.syntax.declared_tests import DeclaredTest, declared_tests
from owed.languages.toolchain import toolchains
from owed.model.facts import Fact, NoSuite, Suite, Unchecked
from owed.model.runners import RUNNERS
from owed.phrases import count, first_names, printable

LAYER = "change"
_NAMES_SHOWN = 5


def run_suites(context: Context) -> Iterator[Fact]:
    context.job.progress("running the tests")
    changed = [path for path in context.versions.changed if role_of(path) != "other"]
    languages = {language_for(path).name for path in changed if language_of(path)}
    suites = {runner: records for runner, records in context.run_whole(None).items() if records}
    if not suites:
        recipe = str(recipe_for(context.job.tree) or "")
        yield NoSuite(only_docs_changed=bool(context.versions.changed) and not changed, recipe=recipe)
    for runner, records in suites.items():
        language = RUNNERS[runner].partition(".")[0]
        is_dead = all(each.outcome == "broken" for each in records.values())
        context.records |= {} if is_dead else records
        is_touched = language in languages or any(_concerns(path, language) for path in changed)
        if is_dead and is_touched and _stands_apart(context, records, language):
            at_base = context.run_whole(runner, context.base).get(runner, {})
            is_touched = not at_base or any(each.outcome != "broken" for each in at_base.values())
        yield Suite(
            runner=runner,
            passed=sum(each.outcome == "passed" for each in records.values()),
            is_touched=is_touched,
            error=replace(next(iter(records.values())), output="") if is_dead else None,
        )
    if context.records and (files := _not_collected(context, context.records)):
        names = first_names([printable(each) for each in files], _NAMES_SHOWN)
        yield Unchecked(layer=LAYER, reason=f"no runner collects {count(len(files), 'test file')}: {names}")
    if unread := sorted({path for path in changed if is_unread(path)}):
        names = first_names([printable(each) for each in unread], _NAMES_SHOWN)
        reason = "no `untested`, `weakly-tested`, `special-cased` or `undeclared-import` is looked for in"
        more, is_unknown = ", nor `test-cannot-fail` in their tests", not all(map(family_of, unread))
        yield Unchecked(layer=LAYER, reason=f"{reason} {names}{more * is_unknown}")


def _concerns(path: str, language: str) -> bool:
    """A runner of any language may depend on any file, and every runner on its language's settings."""
    suffixes = next((each.suffixes for each in toolchains() if each.folder == language), ())
    is_manifest = path.rpartition("/")[2] in all_names()[language].manifests
    return language == "generic" or is_manifest or path.endswith(suffixes)


def _stands_apart(context: Context, records: Records, language: str) -> bool:
    """Whether all its tests are in packages below the root that the change leaves alone, as examples are."""
    manifests = map(PurePosixPath, context.job.tree.files)
    packages = {each.parent for each in manifests if each.name in all_names()[language].manifests}
    touched = {folder for path in context.versions.changed for folder in PurePosixPath(path).parents}
    apart = packages - touched
    return all(
        not apart.isdisjoint(PurePosixPath(each.file or name).parents) for name, each in records.items()
    )


def _is_meant_to_run(test: DeclaredTest) -> bool:
    mutation = language_for(test.path).mutation
    return (
        not mutation
        or mutation.has_implicit_check(test.text)
        or not re.match(mutation.needs_no_assertion, test.text)
    )


def _not_collected(context: Context, records: Records) -> list[str]:
    seen = {each.file for each in records.values()} | {name.partition("::")[0] for name in records}
    seen.update(path for each in records.values() for path in each.sources)
    if seen.isdisjoint(context.job.tree.files):
        return []
    files = (path for path in context.job.tree.files if is_test(path) and holds_tests(path))
    candidates = (path for path in files if path not in seen and not is_vendored(path))
    return [
        path
        for path in candidates
        if (tests := [*filter(_is_meant_to_run, declared_tests(path, context.subjects.sources[path].text))])
        and not any(context.names_of(test, records) for test in tests[:_NAMES_SHOWN])
    ]
