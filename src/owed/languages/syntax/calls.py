"""`CallRules`: what a call graph needs to know of a language's scopes and of its standard library."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Literal

from msgspec import Struct

BLANK_OUT = bytes(code if code > 127 or chr(code).isalnum() or code in b"_$" else 32 for code in range(256))
Locate = Callable[[str, str], str | None]
"""From a file's path and a module that it imports: the module's file or folder, if that is unambiguous."""


def words_in(text: str) -> list[str]:
    return text.encode().translate(BLANK_OUT).decode().split()


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


class CallRules(Struct, frozen=True, kw_only=True):
    scope: Literal["module", "package", "path", "global"]
    """Where a name is found: in the file and its imports, in the folder, by its full path, or anywhere."""
    locator: Callable[[Collection[str], str, Mapping[str, str]], Locate] = lambda *_: lambda _, __: None
    """Given the paths of the sources, the name of their root, and each manifest's text."""
    typed_variable: str
    """A pattern for where the type of `NAME` is stated: in the group `type`, or else in the last."""
    constructors: tuple[str, ...] | None = ()
    """Empty if a constructor has its type's name. `None` if making a value runs no code."""
    may_override: Callable[[str, str], bool] = lambda _, __: True
    """Given the text of a method's file, and the name of its type."""
    implicit_this: bool = False
    """Whether a bare name in a method may mean a member."""
    dot_is_member: bool = False
    """Whether a dot always follows a value, and never a module."""
    local_by_assignment: bool = False
    """Whether a name that a function binds anywhere is its own everywhere in it."""
    early_defaults: bool = False
    """Whether defaults and decorators are worked out when a function is defined."""
    raise_constructs: bool = False
    enum_variants: bool = False
    """Whether a capitalised member is called only to make a value."""
    inline_modules: bool = False
    submodules: bool = False
    """Whether what is imported from a module may be another module."""
    folder_files: str = "(?!)"
    """A pattern for the files whose definitions are named by their folder alone."""
    default_export: str = "(?!)"
    whole_export: str = "(?!)"

    # What the text shows, for a fraction of the cost of parsing it.
    may_define: Callable[[str], Iterable[str]] = words_in
    """Every name that a file may define as a function or a type, and some more."""
    possible_functions: Callable[[str], set[str]] | None = None
    sure_functions: Callable[[str], dict[str, list[str]]] = lambda _: {}
    function_openers: tuple[str, ...] = ()
    """In a function that starts with one of these, a word before a parenthesis is never a value."""

    # What calls nothing of the program unless it is handed a function. No other name is taken as harmless.
    standard_roots: tuple[str, ...] = ()
    functions: frozenset[str]
    qualified: str
    methods: frozenset[str] = frozenset()
    callbacks: Mapping[str, tuple[str | int, ...]] = {}
    """The arguments, by position or keyword, that each of those calls."""
    implicit: str
    """A pattern for the methods that run with no call written."""

    def is_standard(self, chain: tuple[str, ...]) -> bool:
        if len(chain) == 1:
            return chain[0] in self.functions
        return re.fullmatch(self.qualified, ".".join(chain)) is not None

    def is_implicit(self, names: tuple[str, ...]) -> bool:
        constructor = self.scope == "global" and names[-2:-1] == names[-1:]
        return constructor or (len(names) > 1 and re.fullmatch(self.implicit, names[-1]) is not None)
