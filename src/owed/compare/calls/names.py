"""What a written name means, by each language's rules of scope. In doubt it means nothing certain."""

import posixpath
import re

from msgspec import Struct

from owed.compare.calls.index import File, Index
from owed.compare.calls.sites import Site
from owed.languages.registry import language_of, suffix_of
from owed.languages.syntax.calls import CallRules
from owed.languages.syntax.model import Definition
from owed.languages.syntax.source import grammar_named
from owed.languages.syntax.stubs import split

Chain = tuple[str, ...]
_MOST_HOPS = 12
_QUALIFIERS = {"const", "volatile", "struct", "class", "enum", "union", "typename", "register"}
_TYPE_WORDS = {"int", "long", "short", "char", "double", "signed", "unsigned", "const", "volatile"}


class Meaning(Struct, frozen=True):
    """The definitions that a name may be; or else its full name outside the tree; or neither."""

    definitions: tuple[Definition, ...] = ()
    outside: Chain = ()


def meaning(index: Index, file: File, scope: Chain, chain: Chain) -> Meaning:
    rules = file.rules
    pool = index.visible(file, chain[-1]) if len(scope) > 1 else file.named(chain[-1])
    pool = [each for each in pool if len(each.names) > len(chain)]
    for depth in range(len(scope), 0, -1) if pool else ():
        outer = scope[:depth]
        found = [each for each in pool if each.names == outer + chain]
        if found and (rules.implicit_this or _is_lexical(file, outer)):
            return _among(found)
    if rules.scope == "module":
        return _in_module(index, file, chain, _MOST_HOPS)
    return {"package": _in_package, "global": _anywhere}.get(rules.scope, _by_path)(index, file, chain)


def _is_lexical(file: File, names: Chain) -> bool:
    kinds = ("function", "other") if file.rules.inline_modules else ("function",)
    return any(each.names == names and each.kind in kinds for each in file.named(names[-1]))


def _among(found: list[Definition]) -> Meaning:
    """Prototypes give way to what implements them."""
    if len(found) > 1:
        found = [each for each in found if each.body or each.kind != "function"] or found
    return Meaning(tuple(found))


def _in_module(index: Index, file: File, chain: Chain, hops: int) -> Meaning:
    own = [each for each in file.named(chain[-1]) if each.names == chain]
    if chain == ("default",) and (default := re.search(file.rules.default_export, file.text)):
        own = own or [each for each in file.named(default[1]) if len(each.names) == 1]
    origins = file.imports.get(chain[0], [])
    if not origins:
        if own:
            return _among(own)
        hidden = "*" in file.imports or any(len(each.names) == 1 for each in file.named(chain[0]))
        return Meaning() if hidden or hops < _MOST_HOPS else Meaning(outside=chain)
    if own or len(origins) > 1 or not hops:
        return Meaning()
    module, rest = origins[0].module, origins[0].names + chain[1:]
    while file.rules.submodules and len(rest) > 1:
        inner = f"{module}{'' if module.endswith('.') else '.'}{rest[0]}"
        if not index.locate(file, inner):
            break
        module, rest = inner, rest[1:]
    if path := index.locate(file, module):
        target = index.files[path]
        if not rest and (whole := re.findall(target.rules.whole_export, target.text)):
            rest = (whole[-1],)
        return _in_module(index, target, rest, hops - 1) if rest else Meaning()
    return Meaning(outside=(module, *rest))


def _in_package(index: Index, file: File, chain: Chain) -> Meaning:
    folder: str | None = posixpath.dirname(file.path)
    if len(chain) > 1 and (origins := file.imports.get(chain[0])):
        if (folder := index.locate(file, origins[0].module)) is None:
            return Meaning(outside=(origins[0].module, *chain[1:]))
        chain = chain[1:]
    found = [each for each in index.in_package(file.family, folder or "", chain[-1]) if each.names == chain]
    return _among(found) if found else Meaning(outside=chain if len(chain) == 1 else ())


def _anywhere(index: Index, file: File, chain: Chain) -> Meaning:
    pool = [
        each
        for each in index.named(file.family, chain[-1])
        if each.names == chain or (len(chain) > 1 and each.names[-len(chain) :] == chain)
    ]
    own = [each for each in pool if each.path == file.path and (each.body or each.kind != "function")]
    shared = [each for each in pool if each not in own and not is_private(each)]
    macros = [each for each in shared if each.text.startswith("#")]
    found = own + macros if own else shared
    return _among(found) if found else Meaning(outside=chain)


def is_private(definition: Definition) -> bool:
    units = grammar_named(language_of(definition.path)).unit_suffixes
    in_unit = suffix_of(definition.path) in units and len(definition.names) == 1
    return in_unit and re.match(r"#|[^({]*\bstatic\b", definition.text) is not None


def _by_path(index: Index, file: File, chain: Chain) -> Meaning:
    """A full name ends the folders, the file and the names of what it means."""
    family = file.family
    if own := [each for each in file.named(chain[-1]) if each.names == chain]:
        return _among(own)
    origins = file.imports.get(chain[0], [])
    if len(origins) > 1:
        return Meaning()
    full = origins[0].names + chain[1:] if origins else chain
    if full[0] in file.rules.standard_roots:
        return Meaning(outside=full)
    here = _module_path(file.path, file.rules)
    starts: list[tuple[str, ...]] = [()] if origins or len(full) > 1 else []
    starts += [here, *(glob.names for glob in file.imports.get("*", []))]
    for start in starts:
        wanted = _absolute(start + full, here)
        found = [
            each
            for each in index.named(family, full[-1])
            if (_module_path(each.path, file.rules) + each.names)[-len(wanted) :] == wanted
            and len(wanted) >= len(each.names)
        ]
        if found:
            return _among(found)
    return Meaning(outside=full)


def _absolute(path: Chain, here: Chain) -> Chain:
    if path[0] == "crate":
        return ("src", *path[1:]) if "src" in here else ("", *path[1:])
    if path[0] == "self":
        return here + path[1:]
    while len(path) > 1 and path[0] == "super":
        here, path = here[:-1], path[1:]
        if path[0] != "super":
            return here + path
    return path


def _module_path(path: str, rules: CallRules) -> Chain:
    *folders, name = path.rpartition(".")[0].split("/")
    return ("", *folders) if re.search(rules.folder_files, path) else ("", *folders, name)


# Choosing among functions of one name takes the types of the arguments, which are not known here.
def may_mean_another(index: Index, site: Site, target: Definition) -> bool:
    """Whether the call may be of an overload of `target`, even of one whose body is not in the tree."""
    name, file = target.names[-1], index.files[target.path]
    declared, is_global = index.declared(file.family, name), file.rules.scope == "global"
    types, variable = _parameters(target)
    owner = target.names[target.namespaces : -1][-1:]
    inherits = rf"\busing\b[^;]*::\s*{re.escape(name)}\s*;" if is_global else r"\b(?:extends|implements)\b"
    own = [each for each in declared if each.names[-2:] == target.names[-2:]]
    merges = owner and any(re.search(inherits, index.files[each.path].text) for each in own)
    for other in declared:
        visible = merges or other in own or not (owner or other.names[other.namespaces : -1])
        if visible and (other.path == target.path or not is_private(other)):
            other_types, other_variable = _parameters(other)
            if other_types != types:
                return True
            variable |= other_variable
    given = site.arguments or []
    # The compiler adds a constructor that copies, and a header outside the tree may add any overload.
    may_copy = is_global and owner == (name,) and len(given) == 1 and "literal" not in given[0].kind()
    is_standard = is_global and not owner and file.rules.is_standard((name,))
    return may_copy or is_standard or not (variable or len(given) == len(types) - 1)


def _parameters(function: Definition) -> tuple[list[str], bool]:
    """Their types and then the function's own qualifier, and whether the number of arguments may vary."""
    head = function.text[: function.body.start - function.span.start] if function.body else function.text
    head = re.sub(r"//.*|/\*[\s\S]*?\*/", " ", head)
    name = re.escape(function.names[-1])
    match = re.search(rf"(?<!\w){name}\s*\(((?:[^()]|\((?:[^()]|\([^()]*\))*\))*)\)\s*(const\b)?", head)
    if not match:
        return [head], True
    types = [_type(each) for each in split(match[1]) if each != "void"]
    return [*types, match[2] or ""], "=" in match[1] or "..." in match[1]


def _type(parameter: str) -> str:
    """Without its name and its default."""
    tokens = re.findall(r"\w+|::|\S", parameter.partition("=")[0])
    last = (tokens.index("[") if "[" in tokens[:-1] and tokens[-1] == "]" else len(tokens)) - 1
    is_name = last > 0 and tokens[last].isidentifier() and tokens[last] not in _TYPE_WORDS
    if is_name and tokens[last - 1] != "::" and not _QUALIFIERS.issuperset(tokens[:last]):
        del tokens[last]
    return " ".join(tokens)
