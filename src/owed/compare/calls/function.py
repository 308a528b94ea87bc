"""One function of source: each of its calls is certain, harmless, or a reason for reason."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from functools import cached_property

from owed.compare.calls.index import Index, may_run
from owed.compare.calls.names import Chain, Meaning, may_mean_another, meaning
from owed.compare.calls.sites import UNKNOWN, Site, Use
from owed.languages.syntax.calls import words_in
from owed.languages.syntax.model import Definition
from owed.phrases import first_names

Outcome = Definition | str
"""What is surely called, or why that is not known."""

_PLAIN_DECORATOR = re.compile(
    r"(?:\w+\.)?(?:(?:static|class|abstract)method|(?:cached_)?property|(?:lru_)?cache|override)"
)
_BARE_RAISE = re.compile(r"\braise +([\w.]++)(?! *\()")
_AFTER_A_DOT = re.compile(r"\.(?=(?>(?:[\s\\]|#.*)*)(\w+))")


class Function:
    def __init__(self, index: Index, definition: Definition) -> None:
        self._index = index
        self._self = definition
        self._file = file = index.files[definition.path]
        self._family, self._rules = file.family, file.rules
        self._sites = file.sites(definition)
        self._nest = file.nests[definition.span.start]
        self._outermost = self._nest[0]
        self._bound: dict[str, list[int]] = {}
        self._not_called = file.loose_words(definition, self._sites)
        """A word that stands only where it is called needs no look at the syntax tree."""

    @cached_property
    def _stated_types(self) -> dict[str, str]:
        """By variable: the first that is written for it."""
        pattern = self._rules.typed_variable.replace("NAME", r"(?P<name>[\w$#]++)")
        types: dict[str, str] = {}
        for match in re.finditer(rf"\b(?={pattern})", self._outermost.text):
            types.setdefault(match["name"], match["type"] or match[match.lastindex or 0])
        return types

    def outcomes(self) -> list[tuple[Outcome, int]]:
        """Each with its offset in the file."""
        file, loose = self._file, self._not_called
        outcomes: list[tuple[Outcome, int]] = []
        for site in self._sites:
            if site.chain not in file.harmless or site.chain[0] in loose:
                for outcome in self._call(site):
                    reason = outcome if isinstance(outcome, str) else self._uncertainty(site, outcome)
                    outcomes.append((reason or outcome, site.offset))
        if not (self._index.holders.keys().isdisjoint(loose) and file.imports.keys().isdisjoint(loose)):
            outcomes += self._values()
        return [*outcomes, *self._unwritten(outcomes)]

    def _uncertainty(self, site: Site, target: Definition) -> str:
        if self._file.grammar.overloads and may_mean_another(self._index, site, target):
            return f"`{target.symbol}` is overloaded, so the call may mean another"
        return (
            f"`{target.symbol}` is called in a closure or macro, which may not run" if site.deferred else ""
        )

    def _unwritten(self, written: list[tuple[Outcome, int]]) -> Iterator[tuple[str, int]]:
        """Ways on that no call shows."""
        span, names = self._self.span, self._self.names
        if self._rules.raise_constructs and "raise" in self._self.text:
            for raised in _BARE_RAISE.finditer(self._file.text, span.start, span.end):
                made = self._meaning(tuple(raised[1].split("."))).definitions
                if any(each.kind == "type" and self._construct(each) for each in made):
                    yield f"raising `{raised[1]}` constructs it", raised.start()
        if len(self._nest) > 1:
            called = {outcome.span for outcome, _ in written if not isinstance(outcome, str)}
            for inner in self._nest:
                if span.start < (start := inner.span.start) < span.end and inner.span not in called:
                    yield f"the inner function `{inner.names[-1]}` may be called from elsewhere", start
        if (error := self._file.first_error) is not None:
            yield "the file does not parse", error
        if self._rules.scope == "module" and self._self.text.startswith("@") and self._self.body:
            for name in re.findall(r"(?m)^\s*@([\w.]+)", self._file.text[span.start : self._self.body.start]):
                if not _PLAIN_DECORATOR.fullmatch(name):
                    yield f"the decorator `{name}` wraps `{names[-1]}`", span.start

    def _bindings(self, name: str) -> Sequence[int]:
        if name not in self._not_called:
            return ()
        if name not in self._bound:
            self._bound[name] = self._file.bindings(name, self._outermost)
        return self._bound[name]

    def _meaning(self, chain: Chain) -> Meaning:
        return meaning(self._index, self._file, self._self.names, chain)

    def _call(self, site: Site) -> list[Outcome]:
        chain, family, rules = site.chain, self._family, self._rules
        head, name = chain[0], chain[-1]
        if chain == (UNKNOWN,):
            return ["an expression gives the function that is called"]
        if name.endswith("!"):
            plain = rules.is_standard(chain) and not self._index.named(family, name[:-1])
            return [] if plain else [f"the macro `{name}` is not expanded"]
        if len(chain) == 1 and self._bindings(name) and not self._is_inner(name):
            return [f"`{name}` is a parameter or a variable"]
        if site.dotted:
            on_value = rules.dot_is_member or head in (UNKNOWN, "self", "this")
            on_value = on_value or bool(self._bindings(head))
        else:
            on_value = head == "Self" and len(chain) > 1
        if on_value:
            return self._method(site)
        meant = self._meaning(chain)
        if meant.definitions:
            if len(chain) == 1 and rules.implicit_this and (reason := self._overridden(meant.definitions[0])):
                return [reason]
            return self._enter(name, meant.definitions)
        if meant.outside and rules.is_standard(meant.outside):
            varies = len(chain) > 1 or self._file.named(name) or rules.scope == "global"
            if not (varies or name in rules.callbacks):
                self._file.harmless.add(chain)
            return self._callbacks(site)
        if site.dotted and head not in self._file.imports:
            return self._method(site)
        return [f"`{'.'.join(chain)}` leads to no definition that can be read here"]

    def _is_inner(self, name: str) -> bool:
        """Its one binding is the function that it names."""
        first, *others = self._bindings(name)
        return not others and any(
            each.kind == "function"
            and self._outermost.span.start < each.span.start <= first < each.body.start
            for each in self._file.named(name)
            if each.body
        )

    def _callbacks(self, site: Site) -> list[Outcome]:
        handed = any(map(site.hands_over, self._rules.callbacks.get(site.chain[-1], ())))
        return [f"`{site.chain[-1]}` is handed a function to call"] if handed else []

    def _enter(self, name: str, definitions: tuple[Definition, ...]) -> list[Outcome]:
        if len(definitions) > 1:
            return [f"`{name}` has {len(definitions)} definitions"]
        (target,) = definitions
        if target.kind == "type":
            return self._construct(target)
        if target.kind == "function" and target.body:
            return [target]
        if self._rules.enum_variants and len(target.names) > 1 and name[0].isupper():
            return []
        return [f"`{name}` is a macro, a variable or a declaration without a body"]

    def _construct(self, made: Definition) -> list[Outcome]:
        if self._rules.constructors is None:
            return []
        file, name = self._index.files[made.path], made.names[-1]
        outcomes: list[Outcome] = []
        for constructor in self._rules.constructors or (name,):
            pool = self._index.visible(file, constructor)
            if found := tuple(each for each in pool if each.names[:-1] == made.names and each.body):
                outcomes += self._enter(name, found)
        head = file.text[made.span.start : made.body.start if made.body else made.span.end]
        if re.search(r"\((?!\)|object\)|\w*(?:Exception|Error)\))|extends|@|: *\w", head):
            outcomes.append(f"a base or a decorator of `{name}` takes part in making it")
        members = (each for each in file.definitions if each.names[:-1] == made.names)
        if any(
            self._rules.is_implicit(each.names) or (each.kind == "other" and "(" in each.text)
            for each in members
        ):
            outcomes.append(f"`{name}` has initialisers, or methods that run with no call written")
        return outcomes

    def _method(self, site: Site) -> list[Outcome]:
        name = site.chain[-1]
        owner = self._receiver(site)
        if owner and (exact := self._methods_of(*owner, name)):
            reason = "" if site.fresh else self._overridden(exact[0])
            return [reason] if reason else self._enter(name, exact)
        family = self._family
        if not owner and name in self._rules.methods and not self._index.has_member(family, name):
            return self._callbacks(site)
        # Those of other files are not worth parsing them for.
        if nearby := sorted({each.symbol for each in self._file.named(name) if len(each.names) > 1}):
            return [f"`.{name}` depends on its receiver's type; it may be {first_names(nearby, 4)}"]
        return [f"`.{name}` is called on a value of unknown type"]

    def _methods_of(self, path: str, owner: Chain, name: str) -> tuple[Definition, ...]:
        pool: Sequence[Definition]
        if self._rules.scope == "package":
            pool = self._index.in_package(self._family, posixpath.dirname(path), name)
        else:
            pool = self._index.visible(self._index.files[path], name)
        return tuple(each for each in pool if owner and each.names[:-1] == owner and each.body)

    def _overridden(self, method: Definition) -> str:
        *owner, name = method.names
        file = self._index.files[method.path]
        if not owner or not self._rules.may_override(file.text, owner[-1]):
            return ""
        if self._rules.scope == "module" and name in file.assigned_members:
            return f"`.{name}` is also assigned to"
        for holder in self._index.holding(self._family, name):
            for names in holder.members(name):
                if names == method.names and (holder is file or self._rules.scope == "global"):
                    continue
                if names[-2] not in holder.baseless:
                    return f"`{method.symbol}` may be overridden, as by {'::'.join(names)}"
        return ""

    def _receiver(self, site: Site) -> tuple[str, Chain] | None:
        """The file and names of its type, where the function states that."""
        head, stated = site.chain[0], site.fresh
        if len(site.chain) > 2:
            return None
        if head in ("self", "Self", "this", "cls") and self._rules.scope != "package":
            return self._self.path, self._outermost.names[:-1]
        if not stated and head != UNKNOWN and len(self._bindings(head)) == 1:
            stated = self._stated_types.get(head, "")
        types = self._meaning(tuple(stated.split("."))).definitions if stated else ()
        return (types[0].path, types[0].names) if len(types) == 1 and types[0].kind == "type" else None

    def _values(self) -> Iterator[tuple[str, int]]:
        """Functions and macros that are named and not called: whoever gets them may call them."""
        file = self._file
        suspects = {word for word in self._not_called if word in self._index.holders or word in file.imports}
        if self._rules.local_by_assignment:
            # Any other is a local variable, or means nothing here.
            near = {*_AFTER_A_DOT.findall(self._self.text), *(file.by_name.keys() & suspects)}
            suspects = {word for word in suspects if word in near or word in file.imports}
        if self._self is not self._outermost:
            suspects.intersection_update(words_in(self._self.text))
        extent = file.extent(self._self)
        for word in sorted(suspects):
            for use, offset in file.uses(word, self._outermost):
                if offset in extent and self._may_be_called(word, use):
                    yield f"`{word}` is used as a value, a property or a macro", offset
                    break

    def _may_be_called(self, word: str, use: Use) -> bool:
        if use == "member":
            return self._index.has_runnable(self._family, word)
        if use == "binding" or (self._rules.local_by_assignment and self._bindings(word)):
            return False
        return any(map(may_run, self._meaning((word,)).definitions))
