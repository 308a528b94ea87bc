"""The dossier of a function in a file of source."""

import re
from hashlib import sha256

from owed.compare.dossier import Dossier, Facet
from owed.compare.functions.anatomy import anatomy
from owed.errors import OwedError
from owed.languages.protocol import titles_with
from owed.languages.syntax.model import Definition
from owed.languages.syntax.references import resolve_in
from owed.languages.syntax.source import Source
from owed.state.decoding import decode

_LIMITATION = "Only the function's own text is compared: not what it calls, nor the names and macros it uses."


def dossier_of(path: str, content: bytes, symbol: str) -> Dossier:
    """`symbol` may end in `@LINE`, to choose among the definitions of one name."""
    source = Source(path, decode(content))
    if not source.has_outline:
        raise OwedError(
            "unsupported-language",
            f"functions cannot be read in {path}. Name an ELF binary, or a file of {titles_with('calls')}.",
        )
    return dossier_from(source, _definition(source, symbol), sha256(content).hexdigest())


def dossier_from(source: Source, definition: Definition, subject_sha256: str) -> Dossier:
    """For a function with a body, in a source that is already parsed."""
    try:
        parts = anatomy(source, definition)
    except RecursionError:
        facets = [Facet(unknown=f"{definition.symbol} nests too deeply to be read")] * 5
    else:
        doubt = "" if parts.parses else f"part of {definition.symbol} does not parse"
        items = (parts.signature, parts.text, parts.calls, parts.constants, parts.flow)
        facets = [Facet(each, partial=doubt) for each in items]
    identity, text, calls, strings_names, cfg = facets
    return Dossier(
        kind="source",
        path=source.path,
        name="::".join(definition.names[definition.namespaces :]),
        language=source.grammar.compared_as or source.language or "",
        subject_sha256=subject_sha256,
        location=f"line {definition.line}",
        limitations=(_LIMITATION,),
        identity=identity,
        text=text,
        calls=calls,
        strings_names=strings_names,
        cfg=cfg,
    )


def _definition(source: Source, symbol: str) -> Definition:
    chosen = re.fullmatch(r"(.+)@([0-9]{1,9})", symbol)
    name = chosen[1] if chosen else symbol
    resolution = resolve_in(source, name)
    if resolution.status == "unknown":
        raise OwedError("unreadable-function", f"{resolution.reason}. Fix the file, or expand the macro.")
    if resolution.status == "missing":
        hint = f"Did you mean {' or '.join(resolution.nearest)}?" if resolution.nearest else "Check the name."
        raise OwedError("unknown-function", f"{resolution.reason}. {hint}")
    functions = [found for found in resolution.definitions if found.kind == "function" and found.body]
    if not functions:
        raise OwedError(
            "not-a-function",
            f"{name}, at {resolution.definitions[0].location}, is no function with a body."
            " Name one, as in PATH::function or PATH::Type::method.",
        )
    matches = [found for found in functions if not chosen or found.line <= int(chosen[2]) <= found.end_line]
    if len(matches) != 1:
        cause = f"defines {name} {len(matches)} times" if matches else f"has no {name} on that line"
        choices = ", ".join(f"{name}@{found.line}" for found in functions)
        raise OwedError("ambiguous-function", f"{source.path} {cause}. Choose one by its line: {choices}.")
    return matches[0]
