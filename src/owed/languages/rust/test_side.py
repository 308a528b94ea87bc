"""Putting back Rust's approved tests: `#[cfg(test)]` items, doc tests, and Cargo's settings."""

import posixpath
import re
from collections.abc import Iterator, Sequence

from msgspec import Struct

from owed.languages.rust.syntax import ATTRIBUTES, marked_item, test_spans
from owed.languages.syntax.model import Span, spliced
from owed.languages.syntax.nodes import Node, find, marks_before, parse, span_of
from owed.languages.syntax.source import Source
from owed.languages.versions import Revisions, Table, merged, put_back, table_at, text_of, value_at

_CONTAINERS = ("mod_item", "impl_item", "trait_item")
_ASSERTION = re.compile(r"(?:debug_)?assert(?:_eq|_ne)?|panic|unreachable|matches")
_RUST_DOC = re.compile(r"(?:^[ \t]*//[/!].*\n)+", re.MULTILINE)
_ORIGIN = ("path", "git", "package", "registry")


class _Item(Struct, frozen=True):
    within: tuple[str, ...]
    """The headers of the modules and `impl` blocks around it."""
    name: str
    span: Span
    text: str


def with_approved_items(approved: str, present: str) -> str:
    """The present code with the approved test items, each in the module or `impl` that it was in."""
    if "test" not in approved + present and "macro_rules" not in present:
        return present
    root = parse(present, "rust")
    old, new = list(_test_items(parse(approved, "rust"), approved)), list(_test_items(root, present))
    changes = [(span, "") for span in _new_assertion_macros(root, approved)]
    for item in new:
        twin = next((each for each in old if (each.within, each.name) == (item.within, item.name)), None)
        if twin:
            old.remove(twin)
        changes.append((item.span, twin.text if twin else ""))
    ends = {_within(body): span_of(body).end - 1 for body in root.find_all(kind="declaration_list")}
    for item in old:
        if not item.within or item.within in ends:
            end = ends[item.within] if item.within else len(present)
            changes.append((Span(end, end), f"\n{item.text}\n"))
    return spliced(present, changes)


def test_items(text: str) -> str:
    """The items for tests at the top of a file, without its code."""
    return "\n".join(item.text for item in _test_items(parse(text, "rust"), text) if not item.within)


def _test_items(root: Node, text: str) -> Iterator[_Item]:
    attributes = {span_of(node).start: node for node in find(root, ATTRIBUTES)}
    done = 0
    for span in sorted(test_spans(root)):
        node = attributes[span.start]
        holder = node.parent()
        if span.start < done or not holder or holder.kind() not in ("source_file", "declaration_list"):
            continue
        if item := holder.parent() if node.kind() == "inner_attribute_item" else marked_item(node):
            own = [each for each in marks_before(item) if each.text().startswith(("#", "///"))]
            start = span_of([item, *own][-1]).start
            named = item.field("name")
            name = f"{item.kind()} {named.text()}" if named else " ".join(_header(item).split())
            done = span.end
            yield _Item(_within(item), name, Span(start, done), text[start:done])


def _header(node: Node) -> str:
    return node.text().partition("{")[0]


def _within(node: Node) -> tuple[str, ...]:
    around = (each for each in reversed(node.ancestors()) if each.kind() in _CONTAINERS)
    return tuple("".join(re.sub(r"^pub(?:\([^)]*\))?", "", _header(each)).split()) for each in around)


def _new_assertion_macros(root: Node, approved: str) -> Iterator[Span]:
    """The last letter of each one's name: without it, the macro shadows nothing."""
    for macro in root.find_all(kind="macro_definition"):
        name = macro.field("name")
        if name and _ASSERTION.fullmatch(name.text().removeprefix("r#")) and macro.text() not in approved:
            extent = span_of(name)
            yield Span(extent.end - 1, extent.end)


def with_items(text: str, items: str) -> str:
    if re.search(r"\bmod tests\b", text):
        items = re.sub(r"\bmod tests\b", f"mod approved_tests_{len(text)}", items)
    return f"{text}\n{items}\n"


def documentation(source: Source) -> Iterator[tuple[tuple[str, ...], Span]]:
    text = source.text
    for block in _RUST_DOC.finditer(text):
        span = Span(*block.span())
        if block[0].lstrip().startswith("//!"):
            yield (*source.names_at(span.start), "!"), span
        else:
            yield source.names_at(len(text) - len(text[span.end :].lstrip())), span


def doc_test_files(versions: Revisions, tests: Sequence[str]) -> set[str] | None:
    if not any(".rs - " in name for name in tests):
        return None
    files = {path for path in versions.changed if path.endswith(".rs")}
    if included := [path for path in versions.changed if path.endswith(".md") and versions.approved(path)]:
        sources = b"".join(versions.present(path) or b"" for path in versions.paths if path.endswith(".rs"))
        files.update(path for path in included if f'{posixpath.basename(path)}")'.encode() in sources)
    return files


def test_modules(versions: Revisions) -> Iterator[str]:
    return (path for path in versions.changed if path.endswith(".rs") and _is_test_module(versions, path))


def _is_test_module(versions: Revisions, path: str) -> bool:
    """Whether the file, or a module above it, is declared under `#[cfg(test)]`."""
    if re.search(r"^#!\[cfg\(test\)\]", text_of(versions.approved(path)), re.MULTILINE):
        return True
    read = versions.present if versions.approved(path) is None else versions.approved
    module = path.removesuffix(".rs").removesuffix("/mod")
    while "/" in module:
        module, name = posixpath.split(module)
        declared = re.compile(
            rf"#\[cfg\(test\)\]\s*(?:#\[[^\]]*\]\s*)*(?:pub\S*\s+)?mod\s+{re.escape(name)}\s*;"
        )
        parents = (f"{module}.rs", f"{module}/mod.rs", f"{module}/lib.rs", f"{module}/main.rs")
        if any(declared.search(text_of(read(parent))) for parent in parents):
            return True
    return False


def restore_settings(path: str, approved: bytes | None, present: bytes | None) -> bytes | None:
    return merged(path, approved, present, _cargo_manifest if path.endswith("Cargo.toml") else _cargo_config)


def _cargo_manifest(old: Table, new: Table) -> None:
    if not old or not new:
        return
    for keys in (("test",), ("package", "autotests"), ("profile", "test")):
        put_back(old, new, *keys)
    for key in ("debug-assertions", "overflow-checks"):
        put_back(old, new, "profile", "dev", key)
    programs = {str(each.get("name")): each for each in _programs(old)}
    for key in ("harness", "test", "doctest"):
        put_back(old, new, "lib", key)
        for program in _programs(new):
            put_back(programs.get(str(program.get("name")), {}), program, key)
    for name, was in table_at(old, "dev-dependencies").items():
        now = value_at(new, "dev-dependencies", name)
        removed = now is None and value_at(new, "dependencies", name) is None
        if removed or (now is not None and any(value_at(was, key) != value_at(now, key) for key in _ORIGIN)):
            put_back(old, new, "dev-dependencies", name)
        for registry in list(table_at(new, "patch")):
            put_back(old, new, "patch", registry, name)


def _programs(manifest: Table) -> list[Table]:
    listed = manifest.get("bin")
    return [each for each in listed if isinstance(each, dict)] if isinstance(listed, list) else []


def _cargo_config(old: Table, new: Table) -> None:
    for key in {*old, *new} - {"source", "registries", "registry", "net", "http", "term", "env"}:
        put_back(old, new, key)
    # The new code may need a new variable of its own in order to build.
    for name in {*table_at(old, "env"), *table_at(new, "env")}:
        if name in table_at(old, "env") or name.startswith(
            ("RUST", "CARGO", "LD_", "DYLD_", "INSTA", "UPDATE")
        ):
            put_back(old, new, "env", name)


def with_lost_imports(versions: Revisions, path: str, approved: bytes | None, output: str) -> bytes | None:
    """With `use super::*`, a Rust test borrows the imports of the code, which may no longer have them."""
    if not (approved and path.endswith(".rs")):
        return approved
    present = text_of(versions.present(path))
    for name in set(re.findall(r"(?:cannot find [\w ,]+|undeclared type) `(\w+)`", output)):
        if found := re.search(rf"\buse ((?:std|core|alloc)::(?:\w+::)*)(?:\{{[\w\s,]*)?\b{name}\b", present):
            approved = approved.replace(b"use super::*;", f"use super::*; use {found[1]}{name};".encode())
    return approved
