"""What the checks ask of Rust."""

import re
from collections.abc import Sequence

from owed.languages.protocol import Changes, InlineTests, IsUsed, Language, Mutation, Skips, with_doc_tests
from owed.languages.rust import rigging, test_side
from owed.languages.rust.crates import Crates
from owed.languages.rust.probes import PROBES
from owed.languages.syntax import stubs
from owed.languages.syntax.calls import CallRules, word_set
from owed.languages.syntax.model import Definition, Span
from owed.languages.syntax.nodes import Node, span_of
from owed.languages.syntax.source import Source
from owed.languages.syntax.stubs import Constants, Function
from owed.model.contract import Selector

_CALLS = CallRules(
    scope="path",
    constructors=None,
    may_override=lambda text, owner: bool(re.search(rf"trait {re.escape(owner)}\b", text)),
    dot_is_member=True,
    enum_variants=True,
    inline_modules=True,
    folder_files=r"(?:^|/)(?:mod|lib|main)\.rs$",
    may_define=lambda text: (
        re.findall(r"fn\s+(?:r#)?(\w+)", text) + re.findall(r"(?:struct|enum|macro_rules!)\s+(\w+)", text)
    ),
    standard_roots=("std", "core", "alloc"),
    functions=word_set(
        """Some Ok Err drop print! println! eprint! eprintln! format! write! writeln! vec! panic! assert!
        assert_eq! assert_ne! debug_assert! matches! todo! unimplemented! unreachable! dbg!"""
    ),
    qualified=r"(?:std\.\w+\.)?(?:String|Vec|Box|HashMap|HashSet|[iuf]\d+|[iu]size)\.(?:new|from|with_capacity)"
    r"|std\.(?:cmp\.(?:min|max)|mem\.(?:swap|take|replace))",
    methods=word_set(
        """abs as_bytes as_str chars clone collect contains count ends_with enumerate expect filter get insert
        into_iter is_empty is_none is_some iter len map max min pop pow push push_str rev starts_with sum
        to_owned to_string trim unwrap unwrap_or"""
    ),
    callbacks=dict.fromkeys(("map", "filter"), (0,)),
    implicit=r"drop|fmt|next|deref(?:_mut)?|index(?:_mut)?|eq|(?:partial_)?cmp|hash|clone|from(?:_iter)?"
    r"|into_iter|poll|neg|not|(?:add|sub|mul|div|rem)(?:_assign)?",
    typed_variable=r"NAME *(?:= *(?P<type>\w+)(?:::new\([^()]*\)| *\{[^{}]*\})?;|: *&?(?:mut )?(\w+) *[,)=])",
)


def _stub(source: Source, found: Definition, node: Node, body: Node) -> Function:
    result = node.field("return_type")
    stated = result.text() if result else "()"
    made = _variants(source, found.names[-2] if stated == "Self" and found.names[1:] else stated)
    at, gap = stubs.opening(source, body)
    for attribute in body.named_children():
        if attribute.kind() == "inner_attribute_item":
            at = Span(span_of(attribute).end, span_of(attribute).end)
    start, made = f"{gap}if true {{ ", made or _constants(stated)
    made = stubs.echoing(made, node, "{}.into()") if stated == "String" else made
    return Function(found, at, start + "return VALUE; }", start + 'panic!("owed"); }', made, stated == "()")


def _variants(source: Source, name: str) -> Constants | None:
    """The variants without data, of an enum in the same file."""
    if not any(found.names == (name,) and f"enum {name} {{" in found.text for found in source.definitions):
        return None
    bare = [
        found.symbol
        for found in source.definitions
        if found.names[:-1] == (name,) and found.text.partition("=")[0].strip() == found.names[-1]
    ]
    return Constants(tuple(reversed(bare)), varied=len(bare) > 1)


def _constants(stated: str) -> Constants:
    stated = re.sub(r"'\w+\s*,?\s*", "", stated).strip()
    name, arguments = stubs.generic_parts(stated)
    if stated.startswith("("):
        members = [_constants(part) for part in stubs.split(stated[1:-1])]
        return stubs.together(members, "({},)" if stated != "()" else "()")
    if re.fullmatch(r"[iu](?:\d+|size)", stated):
        return stubs.integers(is_byte=stated[1:] == "8", unsigned=stated[0] == "u")
    if name in ("Option", "Vec", "Box", "Result"):
        return _holder(name, [_constants(argument) for argument in arguments] or [_constants("()")])
    if stated.startswith("&["):
        return Constants(("&[]",), varied=False)
    if name in ("HashMap", "HashSet", "BTreeMap", "BTreeSet", "VecDeque"):
        return Constants(("Default::default()",), varied=False)
    plain = {
        "bool": stubs.BOOLEANS,
        "f32": stubs.FLOATS,
        "f64": stubs.FLOATS,
        "char": ("'w'", "' '"),
        "&str": stubs.STRINGS,
        **dict.fromkeys(("String", "PathBuf", "Cow<str>"), ('"owed".into()', '"".into()')),
    }
    if stated in plain:
        return Constants(plain[stated])
    buildable = name and name != "ExitCode"
    return Constants(guesses=("Default::default()",) if buildable else (), varied=False)


def _holder(name: str, arguments: Sequence[Constants]) -> Constants:
    inner = arguments[0]
    shape = {"Option": "Some({})", "Vec": "vec![{}]", "Box": "Box::new({})", "Result": "Ok({})"}[name]
    full, guesses = (tuple(map(shape.format, values)) for values in (inner.values, inner.guesses))
    other: tuple[str, ...] = {"Option": ("None",), "Vec": ("vec![]",)}.get(name, ())
    if name == "Result":
        other = tuple(f"Err({value})" for error in arguments[1:] for value in error.values[:1])
        guesses += () if other else ('Err("owed".into())',)
    values = (*full[:1], *other, *full[1:])
    return Constants(values, guesses, varied=len(values) > 1)


def _unused_imports(source: Source, is_used: IsUsed) -> Changes:
    for statement in source.root.find_all(kind="use_declaration"):
        listed = [leaf for each in statement.find_all(kind="use_list") for leaf in each.named_children()]
        for leaf in listed or statement.field_children("argument"):
            # A trait is used without being named, so what may be one stays.
            is_value = re.fullmatch(r"[a-z_][\w ]*|[A-Z_\d]+", leaf.text().rpartition("::")[2])
            if is_value and not is_used(leaf, statement):
                yield span_of(leaf), "{}"


def _is_removable(definition: Definition) -> bool:
    """A function that is no method."""
    text = definition.text
    is_function = text.rpartition("]")[2].strip() and re.search(rf"\bfn\s+{definition.names[-1]}\b", text)
    return bool(is_function) and not any(part[0].isupper() for part in definition.names[:-1])


def _included_files(text: str) -> list[str]:
    """What is compiled for tests only is not the product's."""
    return re.findall(r'(?:\binclude!\(|#\[path\s*=)\s*"([^"]+)', re.sub(r"#\[cfg\(test\)\][^;]*;", "", text))


LANGUAGE = Language(
    name="rust",
    selector_of=lambda test: Selector("::".join(test.names)),
    titles=("Rust",),
    calls=_CALLS,
    rigging=rigging.patterns,
    rigging_hint=rigging.HINT,
    mutation=Mutation(
        functions="function_item",
        stub=_stub,
        operations="binary_expression compound_assignment_expr range_expression",
        literals="integer_literal boolean_literal",
        assertion=r"\b(?:CHECKING|panic|unreachable)!|\bCHECKING(?=\(|::<)"
        r"|\.unwrap(?:_err)?\b|\?|should_panic",
        methods_in_other_files=True,
    ),
    symbol_providers={"rust-atlas": lambda sources: Crates(sources).resolve},
    included_files=_included_files,
    test_support=test_side.test_modules,
    mixed_settings=r"(?:^|/)(?:Cargo\.toml|\.cargo/config(?:\.toml)?)$",
    restore_settings=test_side.restore_settings,
    settings_folder=".cargo/",
    probes=PROBES,
    skips=Skips(
        condition=r"\bcfg(?:_attr)?\(",
        giving_up=r"\b(?:todo|unimplemented|panic)\b|assert!\(false",
        without_marks=lambda text: re.sub(r'#\[ignore(?:\s*=\s*"(?:\\.|[^"\\])*")?\]', "", text),
    ),
    inline_tests=InlineTests(
        restore=test_side.with_approved_items, extract=test_side.test_items, append=test_side.with_items
    ),
    doc_test_files=test_side.doc_test_files,
    restore_doc_tests=lambda path, old, new: with_doc_tests(path, old, new, "```", test_side.documentation),
    package=r"Cargo\.toml$",
    package_tests="tests/",
    missing_error="file not found for module",
    relax=test_side.with_lost_imports,
    is_removable=_is_removable,
    unused_imports=_unused_imports,
)
