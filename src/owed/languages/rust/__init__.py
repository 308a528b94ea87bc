"""Rust."""

from owed.languages.registry import TEST_HELPER, Names

NAMES = Names(
    suffixes={"rust": "rs"},
    manifests=("Cargo.toml",),
    build_files=r"cargo\.toml$",
    tests=r"(?:^|/)tests\.rs$",
    test_support=rf"{TEST_HELPER}\.rs$|_tests?\.rs$",
    runner_settings=r"(?:^|/)(?:\.config/nextest\.toml|\.?insta\.yaml)$",
    not_mutated=r"(?:^|/)build\.rs$",
    package_file=r"/mod\.rs$",
    runner_variables=r"CARGO_TARGET_TMPDIR|NEXTEST(?:_RUN_ID)?",
    inline_tests=True,
    has_toolchain=True,
    driver=(
        "examples/owed_driver.rs",
        "cargo build --example owed_driver",
        "./target/debug/examples/owed_driver",
    ),
    entry_points=("src/main.rs",),
    other_runners="cargo",
    caches=r"\$HOME/\.(rustup|cargo)(?:/.*)?",
    has_meter=True,
    counter_variables={"LLVM_PROFILE_FILE": "{}/%p.profraw"},
)
