"""Choosing among functions of one name by the types of the arguments, which are not known here."""

import re

from owed.compare.calls.index import Index
from owed.compare.calls.names import is_private
from owed.compare.calls.sites import Site
from owed.languages.syntax.model import Definition
from owed.languages.syntax.stubs import split

_QUALIFIERS = {"const", "volatile", "struct", "class", "enum", "union", "typename", "register"}
_TYPE_WORDS = {"int", "long", "short", "char", "double", "signed", "unsigned", "const", "volatile"}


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
