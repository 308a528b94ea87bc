"""The shape of the source that import-linter cannot check: where languages are named, and package sizes."""

import ast
import re
from collections import Counter
from functools import cache
from pathlib import Path

import pytest

from owed.languages.registry import all_names

SOURCE = Path(__file__).parents[1] / "src" / "owed"
FILES = sorted(SOURCE.rglob("*.py"))
MOST_FILES = 8
# A language's name and its tools. `go` and `c` also have other meanings, so they count only in some places.
NAMES = {
    "python": r"(?i)python|pytest",
    "rust": r"(?i)(?<![a-z])rust|cargo",
    "go": r"\bGo(?![a-z])|(?<![A-Za-z ])(?<!let_)go(?![a-z ])|\bgo (?:test|build|mod)\b|gotest",
    "javascript": r"(?i)javascript|typescript|(?<![a-z])npm|jest|vitest|mocha",
    "java": r"(?i)java(?!script)",
    "c": r"C\+\+|\bcpp\b|\w\.c\b|\bC (?:or|and|code|source)\b",
}


@cache
def code_of(file: Path) -> str:
    """Its names, imports and strings. Comments are left out: many are about the Python that runs owed."""
    tree = ast.parse(file.read_text(encoding="utf-8"))
    for node in ast.walk(tree):
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
            node.value.value = ""
    return ast.unparse(tree)


def test_every_language_is_counted():
    assert NAMES.keys() == all_names().keys() - {"generic"}


@pytest.mark.parametrize("language", NAMES)
def test_a_language_is_named_in_few_files_outside_its_folder(language):
    folder = SOURCE / "languages" / language
    pattern = re.compile(NAMES[language])
    naming = [file for file in FILES if pattern.search(file.read_text(encoding="utf-8"))]
    assert any(file.is_relative_to(folder) for file in naming), "the pattern misses the language's own folder"
    outside = [
        str(file.relative_to(SOURCE))
        for file in naming
        if not file.is_relative_to(folder) and pattern.search(code_of(file))
    ]
    advice = f"move what these know of {language} into its folder: {' '.join(outside)}"
    assert len(outside) <= MOST_FILES, advice


def test_no_pattern_repeats_a_group_possessively():
    """Python before 3.11.5, which Debian 12 has, matches `(...)*+` wrongly. `(?>(...)*)` means the same."""
    possessive = re.compile(r"(?<!\\)\)(?:[*+?]|\{[\d,]+\})\+")
    assert [file for file in FILES if possessive.search(file.read_text(encoding="utf-8"))] == []


def over_a_fifth_of_the_source():
    lines = Counter()
    for file in FILES:
        lines[file.relative_to(SOURCE).parts[0]] += file.read_bytes().count(b"\n")
    return {package for package, count in lines.items() if count * 5 > lines.total()}


def test_no_other_package_than_languages_holds_over_a_fifth_of_the_source():
    assert over_a_fifth_of_the_source() <= {"languages"}


@pytest.mark.xfail(strict=True, reason="it holds a little more: split or shrink it")
def test_languages_holds_at_most_a_fifth_of_the_source():
    assert "languages" not in over_a_fifth_of_the_source()
