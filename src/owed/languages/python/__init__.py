"""Python."""

from owed.languages.registry import TEST_HELPER, USER_CACHE, Names

NAMES = Names(
    suffixes={"python": "py pyi pyw"},
    interpreters={"python": "python"},
    manifests=("pyproject.toml", "setup.py"),
    build_files=r"(?:pyproject\.toml|setup\.cfg|requirements.*\.txt)$",
    installed=r"(?:^|/)(?:site-packages|\.venv)/",
    tests=r"(?:^|/)(?:test_[^/]*|conftest|tests?)\.py$|_test\.py$",
    test_support=rf"{TEST_HELPER}\.py$|_tests\.py$|(?:^|/)features/(?:steps/.*|environment)\.py$",
    runner_settings=r"(?:^|/)(?:\.?pytest\.(?:ini|toml)|(?:site|user)customize[./].*|(?:manage|run_?tests)\.py"
    r"|behave\.ini|\.behaverc|[^/]*\.(?:egg|dist)-info/entry_points\.txt)$",
    loads_itself=r"(?:^|/)(?:conftest\.py|__main__\.py|(?:site|user)customize|_?pytest\b)",
    tool_settings=r"(?:^|/)noxfile\.py$",
    not_mutated=r"(?:^|/)(?:setup|noxfile)\.py$|\.pyi$",
    package_file=r"/__init__\.py$",
    runner_variables=r"PYTEST_(?:CURRENT_TEST|VERSION|XDIST_\w+)|OWED_TEST",
    dependency_files=r"(?:^|/)(?:pyproject\.toml|setup\.(?:py|cfg)|Pipfile|environment\.ya?ml)$"
    r"|requirements(?:/|[^/]*\.(?:txt|in)$)",
    has_toolchain=True,
    library="python",
    scripts=(".py",),
    script_runners="python|pypy",
    other_runners="uvx?|poetry",
    # A virtual environment's Python finds its packages by the path that started it.
    needs_own_path="python",
    caches=rf"(?:{USER_CACHE}/(uv|pip|pypoetry|com\.apple\.python)|\$TMPDIR/uv-\w+\.lock)(?:/.*)?"
    r"|(?:.*/)?__pycache__/[^/]+\.pyc",
    has_meter=True,
)
