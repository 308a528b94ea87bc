"""Go."""

from owed.languages.registry import TEST_HELPER, USER_CACHE, Names

NAMES = Names(
    suffixes={"go": "go"},
    manifests=("go.mod",),
    tests=r"_test\.go$",
    test_support=rf"{TEST_HELPER}\.go$|(?:^|/)vendor/github\.com/(?:stretchr|onsi|google/go-cmp)/",
    loads_itself=r"_test\.go$",
    subtest=r"(?:Test|Fuzz)\w*/",
    dependency_files=r"(?:^|/)go\.mod$",
    has_toolchain=True,
    driver=("cmd/owed-driver/main.go", "go build -o bin/owed-driver ./cmd/owed-driver", "./bin/owed-driver"),
    scripts=(".go",),
    entry_points=("main.go",),
    other_runners="go",
    caches=rf"(?:{USER_CACHE}/(go-build)|\$HOME/(?:\.config|Library/Application Support)/(go)/telemetry)"
    r"(?:/.*)?",
    has_meter=True,
    counter_variables={"GOCOVERDIR": "{}"},
)
