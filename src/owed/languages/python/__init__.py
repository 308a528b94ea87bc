"""Python."""

from owed.languages.registry import TEST_HELPER, Names

NAMES = Names(
    suffixes={"python": "py pyi pyw"},
    interpreters={"python": "python"},
    manifests=("pyproject.toml", "setup.py"),
    build_files=r"(?:pyproject\.toml|setup\.cfg|requirements.*\.txt)$",
    installed=r"(?:^|/)(?:site-packages|\.venv)/",
    tests=r"(?:^|/)(?:test_[^/]*|conftest|tests?)\.py$|_test\.py$",
    test_support=rf"{TEST_HELPER}\.py$|_tests\.py$",
    runner_settings=r"(?:^|/)(?:\.?pytest\.(?:ini|toml)|(?:site|user)customize[./].*"
    r"|[^/]*\.(?:egg|dist)-info/entry_points\.txt)$",
    loads_itself=r"(?:^|/)(?:conftest\.py|__main__\.py|(?:site|user)customize|_?pytest\b)",
    tool_settings=r"(?:^|/)noxfile\.py$",
    not_mutated=r"(?:^|/)(?:setup|noxfile)\.py$|\.pyi$",
    package_file=r"/__init__\.py$",
    runner_variables=r"PYTEST_(?:CURRENT_TEST|VERSION|XDIST_\w+)",
)
