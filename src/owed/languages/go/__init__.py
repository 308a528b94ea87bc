"""Go."""

from owed.languages.registry import TEST_HELPER, Names

NAMES = Names(
    suffixes={"go": "go"},
    manifests=("go.mod",),
    tests=r"_test\.go$",
    test_support=rf"{TEST_HELPER}\.go$|(?:^|/)vendor/github\.com/(?:stretchr|onsi|google/go-cmp)/",
    loads_itself=r"_test\.go$",
)
