"""Symbols: each bullet under `### Symbols` must name a definition that is in the code."""

import re
from collections.abc import Callable, Iterator

from owed.checks.protocol import Job
from owed.languages.protocol import languages
from owed.languages.syntax.model import Resolution
from owed.languages.syntax.references import Sources, resolve
from owed.model.facts import Symbol, SymbolSearch
from owed.repo.tree import Tree

_FORMS = "write path::symbol, or rust-atlas: crate::item"


class _Resolver:
    def __init__(self, tree: Tree) -> None:
        self._sources = Sources(tree)
        self._providers: dict[str, Callable[[str], Resolution]] = {}

    def resolve(self, bullet: str) -> Resolution:
        # A remark may follow the reference.
        text = re.split(r"\s+(?:[-–—]+\s|[(#])|（", bullet.replace("`", ""))[0].strip()
        if provided := re.match(r"([\w-]+)\s*[:：](?!:)\s*(.*)", text):
            self._providers = self._providers or {
                name: make(self._sources)
                for each in languages()
                for name, make in each.symbol_providers.items()
            }
            if provider := self._providers.get(provided[1]):
                return provider(provided[2])
            return Resolution("unknown", reason=f"{provided[1]} is no known provider: {_FORMS}")
        path = text.partition("::")[0]
        if not re.search(r"[./]", path) and path not in self._sources.paths:
            return Resolution("unknown", reason=f"it names no file: {_FORMS}")
        return resolve(self._sources, text)


def collect(job: Job) -> Iterator[SymbolSearch]:
    resolver = _Resolver(job.tree)
    for contract in job.contracts:
        found = [
            (each, resolver.resolve(each.text)) for each in contract.boundaries if each.category == "symbols"
        ]
        symbols = tuple(
            Symbol(bullet=each.text, line=each.line, status=it.status, detail=_describe(it))
            for each, it in found
        )
        if symbols:
            yield SymbolSearch(contract=contract.path, symbols=symbols)


def _describe(found: Resolution) -> str:
    if found.status in ("missing", "unknown"):
        return found.reason + (f"; nearest: {', '.join(found.nearest)}" if found.nearest else "")
    places = ", ".join(definition.location for definition in found.definitions)
    if found.status == "found":
        return f"defined at {places}" if places else "it exists"
    return (
        f"{len(found.definitions)} {'overloads' if found.status == 'overloaded' else 'definitions'}: {places}"
    )
