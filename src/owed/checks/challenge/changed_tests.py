"""Which scenarios are bound to a test that is new or edited, and so must show that it can fail."""

import re

from owed.checks.base.versions import Versions
from owed.checks.protocol import Job
from owed.languages.files import holds_tests
from owed.languages.syntax.declared_tests import declared_tests
from owed.languages.versions import text_of
from owed.model.contract import Contract


def changed_tests(job: Job, contract: Contract) -> set[str]:
    """Their names. Without a base, those of all that have a test."""
    selectors = {each.name: each.selector.filter for each in contract.scenarios if each.selector}
    if not job.base:
        return set(selectors)
    versions = Versions(job)
    changed = [path for path in versions.changed if holds_tests(path)]
    if not changed:
        return set()
    before = {
        test.essence for path in changed for test in declared_tests(path, text_of(versions.approved(path)))
    }
    now = [test for path in changed for test in declared_tests(path, text_of(versions.present(path)))]
    edited = [test for test in now if test.essence not in before]

    def is_changed(selector: str) -> bool:
        if any(test.may_be_bound_by(selector) for test in edited):
            return True
        if any(test.may_be_bound_by(selector) for test in now):
            return False
        # A macro, a loop or a doc comment may declare it, so it is unchanged only if it is seen elsewhere.
        word = max(re.findall(r"\w+", re.split(r"::|/", selector.partition("[")[0])[-1]) or [""], key=len)
        others = (path for path in job.tree.files if holds_tests(path) and path not in changed)
        return not any(
            test.may_be_bound_by(selector)
            for path in others
            if word in (text := text_of(versions.present(path))) or word in path
            for test in declared_tests(path, text)
        )

    return {name for name, selector in selectors.items() if is_changed(selector)}
