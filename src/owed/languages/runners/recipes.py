"""The settings for runners that are not built in, but can write JUnit XML."""

import posixpath
import re

from msgspec import Struct

from owed.repo.tree import Tree

_REPORT = ".owed/junit.xml"


class Recipe(Struct, frozen=True):
    runner: str
    command: str
    report: str = _REPORT
    needs: str = ""

    @property
    def lines(self) -> tuple[str, str]:
        return f"test_command: {self.command}", f"test_report: {self.report}"

    def __str__(self) -> str:
        needs = f" (it needs {self.needs})" if self.needs else ""
        return f"for {self.runner}{needs}, add `{self.lines[0]}` and `{self.lines[1]}`"


def recipe_for(tree: Tree) -> Recipe | None:
    def having(pattern: str) -> list[str]:
        return list(filter(re.compile(pattern).search, tree.files))

    if having(r"_spec\.rb$"):
        start = "bundle exec " if "Gemfile" in tree.files else ""
        command = f"{start}rspec --format RspecJunitFormatter --out {_REPORT}"
        return Recipe("RSpec", command, needs="the gem rspec_junit_formatter")
    if tests := having(r"Test\.php$"):
        start = "vendor/bin/" if (tree.root / "vendor/bin/phpunit").exists() else ""
        place = "" if having(r"^phpunit[\w.]*\.xml") else f" {_folder(tests)}"
        return Recipe("PHPUnit", f"{start}phpunit --do-not-cache-result --log-junit {_REPORT}{place}")
    if having(r"\.(?:cs|fs|vb)proj$"):
        command = "dotnet test --logger junit"
        return Recipe(".NET", command, "**/TestResults/*.xml", "the package JunitXml.TestLogger")
    if tests := having(r"^(?!.*(?:test_helper|libs?|fixtures)/).*\.bats$"):
        command = f"mkdir -p .owed && bats --formatter junit --recursive {_folder(tests)} >{_REPORT}"
        return Recipe("bats", command)
    return None


def _folder(paths: list[str]) -> str:
    common = posixpath.commonpath([posixpath.dirname(path) for path in paths])
    return common if re.fullmatch(r"\w[\w./-]*", common) else "."
