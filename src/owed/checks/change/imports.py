"""Packages that the changed files newly need, and that the project does not declare."""

from collections.abc import Iterator

from owed.checks.change.context import Context
from owed.languages.protocol import language_for
from owed.languages.syntax.source import Source
from owed.languages.versions import text_of
from owed.model.facts import UndeclaredImport
from owed.phrases import printable


def collect(context: Context) -> Iterator[UndeclaredImport]:
    versions, tree = context.versions, context.job.tree
    paths = [path for path in context.subjects.paths if path in versions.changed]
    found: dict[str, UndeclaredImport] = {}
    for path in paths:
        for name, line in (
            language_for(path).undeclared_packages(tree, context.subjects.sources[path]).items()
        ):
            found.setdefault(name, UndeclaredImport(package=name, path=printable(path), line=line))
    old = {
        name
        for path in (versions.changed if found else ())
        if (path in paths or path in versions.renamed) and (text := text_of(versions.approved(path)))
        for name in language_for(path).undeclared_packages(tree, Source(path, text))
    }
    return (each for name, each in found.items() if name not in old)
