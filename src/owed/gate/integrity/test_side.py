"""Tells the tests, and all that serves them, from the code under test."""

import re

from owed.code.syntax.languages import is_test, language_of
from owed.contract.model import Contract
from owed.gate.integrity.as_approved.versions import Versions, text_of
from owed.gate.layers.protocol import Job

_SUPPORT = re.compile(
    r"""(?:^|/)(?:__(?:fixtures|snapshots|test)__|test[_-]?(?:data|utils?|helpers?|support|fixtures|cases))/
    |^(?:testing|fixtures|e2e)/|(?:^|/)specs?/.*\.[cm]?[jt]sx?$|\.(?:snap|snapshot|golden|ambr)$
    |(?:^|/)(?:test[_-]?(?:utils?|helpers?|support|setup)|setup[_-]?tests?)\.(?:py|rs|go|[cm]?[jt]sx?)$
    |(?:^|/)(?:test-[^/]*|[^/]*[_-](?:test|spec))\.[cm]?[jt]sx?$|_tests?\.rs$|_tests\.py$
    |(?:^|/)(?:expected|goldens?|snapshots)(?:/.*|[._-][^/]*|)\.(?:txt|json|ya?ml|csv|out|xml|html)$
    |(?:^|/)vendor/github\.com/(?:stretchr|onsi|google/go-cmp)/""",
    re.VERBOSE | re.IGNORECASE,
)
_RUNNER = re.compile(
    r"""(?:^|/)(?:\.?pytest\.(?:ini|toml)|(?:site|user)customize(?:\.py|/.*)|[^/]*\.(?:egg|dist)-info/entry_points\.txt
    |(?:jest|vitest)[.-](?:[\w-]+\.)*(?:config|setup|workspace)\.[\w.]+|\.mocharc\.\w+|node\.config\.json)$""",
    re.VERBOSE,
)
_CONTRACT = re.compile(r"\.(?:spec|spec\.md|evidence\.jsonl)$")


def is_test_side(path: str) -> bool:
    """Whether the whole file is a test, or a test's data, helper or runner settings, going by its name."""
    return bool(is_test(path) or _SUPPORT.search(path) or _RUNNER.search(path)) and not _CONTRACT.search(path)


def changed_tests(job: Job, contract: Contract) -> set[str]:
    """The scenarios whose bound tests are new or edited since the base. Without a base, all that have one."""
    selectors = {each.name: each.selector.filter for each in contract.scenarios if each.selector}
    if not job.base:
        return set(selectors)
    versions = Versions(job)
    changed = [path for path in versions.changed if holds_tests(path)]
    if not changed:
        return set()
    from owed.gate.integrity.declared_tests import declared_tests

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


def holds_tests(path: str) -> bool:
    return path.endswith(".rs") or (is_test_side(path) and language_of(path, "") is not None)
