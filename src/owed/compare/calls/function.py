"""One function of source: each of its calls is certain, harmless, or a reason for doubt."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from functools import cached_property

from owed.code.syntax.calls import UNKNOWN, Site, Use, words_beyond, words_in
from owed.code.syntax.model import Definition, Span
from owed.compare.calls import standard
from owed.compare.calls.index import Index
from owed.compare.calls.names import Chain, Meaning, meaning
from owed.compare.calls.overloads import may_mean_another
from owed.phrases import first_names

Outcome = Definition | str
"""What is surely called, or why there is no telling."""

_PLAIN_DECORATOR = re.compile(
    r"(?:\w+\.)?(?:(?:static|class|abstract)method|(?:cached_)?property|(?:lru_)?cache|override)"
)
_BARE_RAISE = re.compile(r"\braise +([\w.]++)(?! *\()")
_CONSTRUCTORS = {"python": ("__init__", "__new__", "__post_init__"), "script": ("constructor",)}
_TYPED = {
    "python": r"\bNAME *(?:= *([\w.]+)\([^()]*\)\s*(?:\n|$)|: *([\w.]+) *[,)=])",
    "script": r"\bNAME *(?:= *new +([\w.]+)\([^()]*\)\s*[;\n]|: *([\w.]+) *[,)=])",
    "go": r"\bNAME +(?::= *&?([\w.]+)\{[^{}]*\}\s*[;\n]|\*?([\w.]+)[,)\n])",
    "rust": r"\bNAME *(?:= *(\w+)(?:::new\([^()]*\)| *\{[^{}]*\})?;|: *&?(?:mut )?(\w+) *[,)=])",
    "java": r"\b(\w+) +NAME *[,)=;]",
    "c": r"\b(\w+)[ *&]+NAME *[,)=;({]",
}


class Function:
    def __init__(self, index: Index, definition: Definition) -> None:
        self._index = index
        self._self = definition
        self._file = file = index.files[definition.path]
        self._family = file.family
        self._sites = file.sites[definition.span.start]
        self._nest = file.nests[definition.span.start]
        self._outermost = self._nest[0]

    @cached_property
    def _not_called(self) -> set[str]:
        """A word that stands only where it is called needs no look at the syntax tree."""
        placed = [self._self.names[-1], *(site.chain[-1] for site in self._sites)]
        return words_beyond(self._outermost.text, placed)

    def outcomes(self) -> Iterator[tuple[Outcome, int]]:
        """Each with its offset in the file."""
        called = set()
        for site in self._sites:
            if site.chain in self._file.harmless:
                continue
            for outcome in self._call(site):
                if isinstance(outcome, str):
                    yield outcome, site.offset
                elif self._file.language in ("cpp", "java") and may_mean_another(self._index, site, outcome):
                    yield f"`{outcome.symbol}` is overloaded, so the call may mean another", site.offset
                elif site.deferred:
                    yield (
                        f"`{outcome.symbol}` is called in a closure or macro, which may not run",
                        site.offset,
                    )
                else:
                    called.add(outcome.span)
                    yield outcome, site.offset
        yield from self._values()
        yield from self._unwritten(called)

    def _unwritten(self, called: set[Span]) -> Iterator[tuple[str, int]]:
        """Ways on that no call shows."""
        span, names = self._self.span, self._self.names
        if self._family == "python" and "raise" in self._self.text:
            for raised in _BARE_RAISE.finditer(self._file.text, span.start, span.end):
                made = self._meaning(tuple(raised[1].split("."))).definitions
                if any(each.kind == "type" and self._construct(each) for each in made):
                    yield f"raising `{raised[1]}` constructs it", raised.start()
        for inner in self._nest:
            if span.start < inner.span.start < span.end and inner.span not in called:
                yield f"the inner function `{inner.names[-1]}` may be called from elsewhere", inner.span.start
        if (error := self._file.first_error) is not None:
            yield "the file does not parse", error
        if self._family in ("python", "script") and self._self.text.startswith("@") and self._self.body:
            for name in re.findall(r"(?m)^\s*@([\w.]+)", self._file.text[span.start : self._self.body.start]):
                if not _PLAIN_DECORATOR.fullmatch(name):
                    yield f"the decorator `{name}` wraps `{names[-1]}`", span.start

    def _bindings(self, name: str) -> int:
        if name not in self._file.loose_words or name not in self._not_called:
            return 0
        return sum(use == "binding" for use, _ in self._file.uses(name, self._outermost.span))

    def _meaning(self, chain: Chain) -> Meaning:
        return meaning(self._index, self._file, self._self.names, chain)

    def _call(self, site: Site) -> list[Outcome]:
        chain, family = site.chain, self._family
        head, name = chain[0], chain[-1]
        if chain == (UNKNOWN,):
            return ["an expression gives the function that is called"]
        if name.endswith("!"):
            plain = standard.is_function(family, chain) and not self._index.named(family, name[:-1])
            return [] if plain else [f"the macro `{name}` is not expanded"]
        if len(chain) == 1 and self._bindings(name) and not self._is_inner(name):
            return [f"`{name}` is a parameter or a variable"]
        if site.dotted:
            on_value = family in ("rust", "c") or head in (UNKNOWN, "self", "this") or self._bindings(head)
        else:
            on_value = head == "Self" and len(chain) > 1
        if on_value:
            return self._method(site)
        meant = self._meaning(chain)
        if meant.definitions:
            if (
                len(chain) == 1
                and family in ("java", "c")
                and (doubt := self._overridden(meant.definitions[0]))
            ):
                return [doubt]
            return self._enter(name, meant.definitions)
        if meant.outside and standard.is_function(family, meant.outside):
            rebound = head in self._file.loose_words or self._file.named(name) or family == "c"
            if not (rebound or standard.callbacks(family, name)):
                self._file.harmless.add(chain)
            return self._callbacks(site)
        if site.dotted and head not in self._file.imports:
            return self._method(site)
        return [f"`{'.'.join(chain)}` leads to no definition that can be read here"]

    def _is_inner(self, name: str) -> bool:
        """Its one binding is the function that it names."""
        span = self._outermost.span
        inner = self._file.named(name)
        return self._bindings(name) == 1 and any(
            each.kind == "function"
            and each.span.start <= offset < each.body.start
            and span.start < each.span.start
            for each in inner
            if each.body
            for use, offset in self._file.uses(name, span)
            if use == "binding"
        )

    def _callbacks(self, site: Site) -> list[Outcome]:
        handed = any(map(site.hands_over, standard.callbacks(self._family, site.chain[-1])))
        return [f"`{site.chain[-1]}` is handed a function to call"] if handed else []

    def _enter(self, name: str, definitions: tuple[Definition, ...]) -> list[Outcome]:
        if len(definitions) > 1:
            return [f"`{name}` has {len(definitions)} definitions"]
        (target,) = definitions
        if target.kind == "type":
            return self._construct(target)
        if target.kind == "function" and target.body:
            return [target]
        if self._family == "rust" and len(target.names) > 1 and name[0].isupper():
            return []
        return [f"`{name}` is a macro, a variable or a declaration without a body"]

    def _construct(self, made: Definition) -> list[Outcome]:
        if self._family in ("go", "rust"):
            return []
        file, name = self._index.files[made.path], made.names[-1]
        outcomes: list[Outcome] = []
        for constructor in _CONSTRUCTORS.get(self._family, (name,)):
            pool = self._index.named("c", name) if self._family == "c" else file.named(constructor)
            if found := tuple(each for each in pool if each.names[:-1] == made.names and each.body):
                outcomes += self._enter(name, found)
        head = file.text[made.span.start : made.body.start if made.body else made.span.end]
        if re.search(r"\((?!\)|object\)|\w*(?:Exception|Error)\))|extends|@|: *\w", head):
            outcomes.append(f"a base or a decorator of `{name}` takes part in making it")
        members = (each for each in file.definitions if each.names[:-1] == made.names)
        if any(
            standard.is_implicit(self._family, each.names) or (each.kind == "other" and "(" in each.text)
            for each in members
        ):
            outcomes.append(f"`{name}` has initialisers, or methods that run with no call written")
        return outcomes

    def _method(self, site: Site) -> list[Outcome]:
        name = site.chain[-1]
        owner = self._receiver(site)
        if owner and (exact := self._methods_of(*owner, name)):
            doubt = "" if site.fresh else self._overridden(exact[0])
            return [doubt] if doubt else self._enter(name, exact)
        if not owner and standard.is_method(self._family, name) and not self._is_a_member(name):
            return self._callbacks(site)
        # Those of other files are not worth parsing them for.
        if nearby := sorted({each.symbol for each in self._file.named(name) if len(each.names) > 1}):
            return [f"`.{name}` depends on its receiver's type; it may be {first_names(nearby, 4)}"]
        return [f"`.{name}` is called on a value of unknown type"]

    def _is_a_member(self, name: str) -> bool:
        """Of some type in the tree. A field, too, may hold a function."""
        return self._index.has(self._family, name, lambda each: len(each.names) > 1)

    def _methods_of(self, path: str, owner: Chain, name: str) -> tuple[Definition, ...]:
        pool: Sequence[Definition]
        if self._family == "go":
            pool = self._index.in_go_package(posixpath.dirname(path), name)
        else:
            pool = (
                self._index.named("c", name) if self._family == "c" else self._index.files[path].named(name)
            )
        return tuple(each for each in pool if owner and each.names[:-1] == owner and each.body)

    def _overridden(self, method: Definition) -> str:
        *owner, name = method.names
        if not owner or self._family == "go":
            return ""
        file = self._index.files[method.path]
        if self._family in ("python", "script") and f".{name} = " in file.text:
            return f"`.{name}` is also assigned to"
        if self._family == "rust" and not re.search(rf"trait {re.escape(owner[-1])}\b", file.text):
            return ""
        for other in self._index.each_named(self._family, name):
            if len(other.names) > 1 and (other.names, other.path) != (method.names, method.path):
                if other.names == method.names and self._family == "c":
                    continue
                alone = rf"class {re.escape(other.names[-2])}\s*(?:\{{|:\s*\n)"
                if not re.search(alone, self._index.files[other.path].text):
                    return f"`{method.symbol}` may be overridden, as by {other.symbol}"
        return ""

    def _receiver(self, site: Site) -> tuple[str, Chain] | None:
        """The file and names of its type, where the function states that."""
        head, stated = site.chain[0], site.fresh
        if len(site.chain) > 2:
            return None
        if head in ("self", "Self", "this", "cls") and self._family != "go":
            return self._self.path, self._outermost.names[:-1]
        if not stated and head != UNKNOWN and self._bindings(head) == 1:
            match = re.search(_TYPED[self._family].replace("NAME", re.escape(head)), self._outermost.text)
            stated = match[match.lastindex or 0] if match else ""
        types = self._meaning(tuple(stated.split("."))).definitions if stated else ()
        return (types[0].path, types[0].names) if len(types) == 1 and types[0].kind == "type" else None

    def _values(self) -> Iterator[tuple[str, int]]:
        """Functions and macros that are named and not called: whoever gets them may call them."""
        file, index = self._file, self._index
        suspects = index.suspects(file)
        for word in sorted(suspects.intersection(words_in(self._self.text))) if suspects else ():
            if word not in self._not_called:
                continue
            for use, offset in file.uses(word, file.extent(self._self)):
                if self._may_be_called(word, use):
                    yield f"`{word}` is used as a value, a property or a macro", offset
                    break

    def _may_be_called(self, word: str, use: Use) -> bool:
        if use == "member":
            return self._index.has(self._family, word, _may_run)
        if use == "binding" or (self._family == "python" and self._bindings(word)):
            return False
        return any(map(_may_run, self._meaning((word,)).definitions))


def _may_run(definition: Definition) -> bool:
    is_macro = definition.text.startswith("#") and re.search(r"\w\s*\(", definition.text) is not None
    return is_macro or definition.kind == "function"
