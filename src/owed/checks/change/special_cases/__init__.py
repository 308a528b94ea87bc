"""Finds changed code that answers the tests' own inputs, and no input beside them.

The text only picks the suspects: literals that the code compares with and a test uses. Runs settle each.
"""

from collections.abc import Iterator
from functools import cache

from owed.checks.change.context import Context, OutOfTimeError, by_name
from owed.checks.change.definitions import Changed, changed_definitions
from owed.checks.change.literals import Value, far_from, neighbours, sorted_out
from owed.checks.change.special_cases.suspects import Suspect, suspects_in
from owed.languages.syntax.model import spliced
from owed.model.facts import SpecialCase
from owed.phrases import printable
from owed.process.family import memory_limited

_MOST_TRIES = 3


def collect(context: Context) -> Iterator[SpecialCase]:
    for changed in changed_definitions(context):
        suspects, path = suspects_in(context, changed), changed.source.path
        for suspect in suspects[:_MOST_TRIES]:
            try:
                test = _pinned_test(context, changed, suspect)
            except OutOfTimeError:
                test = ""
            if test is not None:
                yield SpecialCase(
                    path=printable(path),
                    symbol=changed.definition.symbol,
                    line=changed.source.line_at(suspect.key.literal.span.start),
                    inputs=tuple(dict.fromkeys(each.key.literal.node.text() for each in suspects)),
                    test=test,
                )
                break


def _pinned_test(context: Context, changed: Changed, suspect: Suspect) -> str | None:
    """A test that follows the literal when both move, where the change does nothing for inputs near it."""
    value, source = suspect.key.literal.value, changed.source
    keys, others = sorted_out(changed)
    own = [key.literal for key in keys if key.literal.value == value]
    # The test's expected value moves with its input, so an answer that repeats the input must too.
    echoes = [each for each in others if each.value == value]
    selectors = list(dict.fromkeys(each for use in suspect.uses for each in use.selectors))

    @cache
    def passing(code: Value, given: Value) -> dict[str, str]:
        """The selector of each test that passes with one value in the code and another in the tests."""
        context.spend(f"varying the inputs of the tests of {changed.definition.symbol}")
        edits = {source.path: {each.span: each.spelled(code) for each in own + echoes * (code == given)}}
        for use in suspect.uses:
            edits.setdefault(use.path, {}).update({each.span: each.spelled(given) for each in use.literals})
        sources = context.subjects.sources
        context.copy.apply(
            {path: spliced(sources[path].text, edits[path].items()).encode() for path in edits}
        )
        with memory_limited():
            found = context.run(selectors, context.copy, context.patience)
        return {
            name: selector
            for selector, records in found.items()
            for name, record in by_name(records).items()
            if record.outcome == "passed"
        }

    def needing(code: Value, given: Value) -> list[str]:
        """Those that pass only because the code has this value."""
        return [each for name, each in passing(code, given).items() if name not in passing(far, given)]

    far, near = far_from(value), neighbours(value, inside=suspect.copies_answer or suspect.key.is_exact)
    # Such a branch reaches no other input, and a helper's inputs cannot be varied from the test.
    if suspect.is_one_call and suspect.key.is_exact:
        return next(iter(needing(value, value)), None)
    following = next(filter(None, (needing(each, each) for each in near)), None)
    return following[0] if following and not any(needing(value, each) for each in near) else None
