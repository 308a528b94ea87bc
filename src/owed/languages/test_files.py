"""Tells the tests, and all that serves them, from the code under test."""

import re

from owed.languages.syntax.languages import is_test, language_of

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
    r"""(?:^|/)(?:\.?pytest\.(?:ini|toml)|(?:site|user)customize[./].*|[^/]*\.(?:egg|dist)-info/entry_points\.txt
    |(?:jest|vitest)[.-](?:[\w-]+\.)*(?:config|setup|workspace)\.[\w.]+|\.mocharc\.\w+|node\.config\.json)$""",
    re.VERBOSE,
)
_CONTRACT = re.compile(r"\.(?:spec|spec\.md|evidence\.jsonl)$")


def is_test_side(path: str) -> bool:
    """Whether the whole file is a test, or a test's data, helper or runner settings, going by its name."""
    return bool(is_test(path) or _SUPPORT.search(path) or _RUNNER.search(path)) and not _CONTRACT.search(path)


def holds_tests(path: str) -> bool:
    return path.endswith(".rs") or (is_test_side(path) and language_of(path, "") is not None)
