import contextlib
import random
import subprocess
import sys

import pytest

from owed.compare import binary
from owed.compare.functions.comparison import compare
from owed.errors import OwedError
from support import need

DIMENSIONS = ("assembly", "calls", "strings_names", "cfg")
C = r"""
int puts(const char *); void abort(void); int atexit(void (*)(void));
/*padding*/
int counter;
static const int table[] = {3, 1, 4, 1, 5, 9};
static const char *const names[] = {"north", "south", "east"};
__attribute__((noipa)) int helper(int x) { return x + counter; }
__attribute__((noipa)) int other(int x) { return x - counter; }
double scaled(double x) { return x * 2.5; }
int work(int x) {
    static int seen;
    if (x == 77) abort();
    if (x > 10) puts("large");
    for (int i = 0; i < x; i++) puts(names[i % 3]);
    return helper(table[x] + 1234 + seen++);
}
int indirect(int (*f)(int)) { return f(1) + 1; }
void farewell(void) { puts("bye"); }
void exit(int); void registers(void) { exit(atexit(farewell)); }
int main(int n, char **v) { return work(n); }
"""
PADDING = r"""
int spare[3000] = {1}; int getpid(void);
int filler(int x) { static int seen; puts("an earlier string"); return getpid() + spare[x] + seen++; }
double more(double x) { return x * 7.25; }
"""
ARM = r"""
.macro function name
.text
.type \name, %function
\name:
.endm
.macro done name
.size \name, . - \name
.endm
/*padding*/
.section .rodata
.Ltext: .asciz "large"
.balign 8
.Lscale: .double 2.5
function helper
    ret
done helper
function work
    stp x19, x30, [sp, #-16]!
    adrp x19, .Ltext
    cmp w0, #10
    b.gt 1f
    ret
1:  bl helper
    add x0, x19, :lo12:.Ltext
    bl puts
    adrp x1, .Lscale
    ldr d0, [x1, :lo12:.Lscale]
    mov w0, #1234
    ldp x19, x30, [sp], #16
    b helper
done work
function by_got
    adrp x16, :got:abort
    ldr x16, [x16, :got_lo12:abort]
    br x16
done by_got
function either
    adrp x16, :got:abort
    ldr x16, [x16, :got_lo12:abort]
    cbz x0, 1f
    mov x16, x0
1:  br x16
done either
function spilled
    adrp x0, .Ltext
    add x0, x0, :lo12:.Ltext
    adrp x0, .Ltext
    str x0, [sp]
    ret
done spilled
function murky
    blr x0
    bl 1f
    .inst 0xffffffff
    ret
done murky
1:  ret
"""
ARM_PADDING = ".text\n.skip 5000\nbl getpid\n.section .rodata\n.skip 4321\n"


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    built = {}

    def build(source, *flags):
        if (source, flags) not in built:
            out = tmp_path_factory.mktemp("binary") / "program"
            if ".macro" in source:
                need("aarch64-linux-gnu-as")
                run(["aarch64-linux-gnu-as", "-o", f"{out}.o"], source)
                run(["aarch64-linux-gnu-ld", "-shared", f"{out}.o", "-o", out])
            else:
                need("gcc")
                if sys.platform != "linux":
                    pytest.skip("the compiler here does not write ELF")
                run(["gcc", "-O2", *flags, "-xc", "-", "-o", out], source)
            built[source, flags] = out
        return built[source, flags]

    return build


def run(command, text=""):
    subprocess.run(command, input=text, text=True, check=True)


def differing(left, right, name="work"):
    one, other = binary.dossier_of(left, name), binary.dossier_of(right, name)
    return {each for each in DIMENSIONS if getattr(one, each).items != getattr(other, each).items}


def refusal(path, name="work"):
    with pytest.raises(OwedError) as caught:
        binary.dossier_of(path, name)
    assert str(path) in caught.value.message
    return caught.value.message


@pytest.mark.parametrize(
    "flags",
    [(), ("-no-pie", "-fno-pie"), ("-shared", "-fPIC", "-fno-plt"), ("-fcf-protection", "-Wl,-z,now")],
)
def test_moving_a_function_with_its_data_and_callees_is_no_change(build, flags):
    left, right = build(C, *flags), build(C.replace("/*padding*/", PADDING), *flags)
    for name in ("scaled", "work"):
        one, other = binary.dossier_of(left, name), binary.dossier_of(right, name)
        assert one.location != other.location
        assert compare(one, other).status == "unchanged"
    assert set(one.calls.items) == {"abort", "helper", "puts"}
    assert '"large"' in one.strings_names.items


def test_moving_an_aarch64_function_to_another_page_is_no_change(build):
    one, other = (
        binary.dossier_of(build(ARM.replace("/*padding*/", padding)), "work") for padding in ("", ARM_PADDING)
    )
    assert one.location != other.location
    assert compare(one, other).status == "unchanged"
    assert one.calls.items == ("helper", "puts")


@pytest.mark.parametrize(
    ("source", "old", "new", "name", "dimension"),
    [
        (C, "1234", "1235", "work", "strings_names"),
        (C, '"large"', '"largo"', "work", "strings_names"),
        (C, "5, 9}", "5, 8}", "work", "strings_names"),
        (C, '"south"', '"sooth"', "work", "strings_names"),
        (C, "2.5", "2.75", "scaled", "strings_names"),
        (C, "return helper(", "return other(", "work", "calls"),
        (C, "x > 10", "x != 10", "work", "cfg"),
        (ARM, "#1234", "#1235", "work", "strings_names"),
        (ARM, '"large"', '"largo"', "work", "strings_names"),
        (ARM, "2.5", "2.75", "work", "strings_names"),
        (ARM, "bl puts", "bl putw", "work", "calls"),
        (ARM, "b.gt", "b.ge", "work", "cfg"),
    ],
    ids=lambda value: {C: "c", ARM: "aarch64"}.get(value, value),
)
def test_a_changed_constant_string_callee_or_branch_shows(build, source, old, new, name, dimension):
    assert differing(build(source), build(source.replace(old, new)), name) >= {"assembly", dimension}


def test_what_cannot_be_followed_is_unresolved_with_its_address(build):
    graph = binary.call_graph(build(ARM))
    murky = binary.dossier_of(build(ARM), "murky")
    start = int(murky.location, 16)
    assert [(each.reason, int(each.location, 16) - start) for each in graph.calls("murky").unresolved] == [
        ("an indirect call", 0),
        ("a call to unnamed code", 4),
        ("undecodable bytes", 8),
    ]
    assert f"an indirect call at {start:#x}" in murky.calls.partial
    assert [each.callee for each in graph.calls("by_got").resolved] == ["abort"]
    assert [each.reason for each in graph.calls("either").unresolved] == ["an indirect jump"]


def test_a_page_that_is_lost_on_the_stack_leaves_the_constants_in_doubt(build):
    spilled = binary.dossier_of(build(ARM), "spilled")
    assert spilled.strings_names.partial.endswith(f"followed at {int(spilled.location, 16) + 8:#x}")


def test_the_graph_has_tail_calls_imports_and_callbacks(build):
    graph = binary.call_graph(build(C))
    assert [each.callee for each in graph.calls("main").resolved] == ["work"]
    assert not graph.calls("work").unresolved
    assert (graph.find("puts"), graph.find("absent")) == (["puts"], [])
    assert [each.reason for each in graph.calls("indirect").unresolved] == ["an indirect call"]
    assert [each.reason for each in graph.calls("registers").unresolved] == [
        "takes the address of farewell",
        "the imported `exit` may call back",
    ]


def test_data_without_a_name_or_length_is_never_called_unchanged(build):
    source = 'const void *work(void) { return L"ab"; }'
    one, other = (
        binary.dossier_of(build(source.replace("ab", text), "-shared"), "work") for text in ("ab", "ac")
    )
    assert compare(one, other).status == "unknown"


def test_a_stripped_or_imported_name_is_explained(build):
    assert "stripped" in refusal(build(C, "-s"))
    assert "only imports" in refusal(build(C), "puts")
    with pytest.raises(OwedError, match="stripped"):
        binary.call_graph(build(C, "-s")).find("work")


def test_an_ambiguous_name_offers_choices_that_work(build, tmp_path):
    source = "__attribute__((used)) static int work(void) { return 1; }"
    (tmp_path / "second.c").write_text(source.replace("1", "2"))
    path = build(source, "-shared", str(tmp_path / "second.c"))
    choices = binary.call_graph(path).find("work")
    assert ", ".join(choices) in refusal(path)
    assert len({binary.dossier_of(path, choice).assembly for choice in choices}) == 2


def test_damage_another_architecture_and_an_object_file_are_explained(build, tmp_path):
    content, path = build(C).read_bytes(), tmp_path / "program"
    for size in (4, 70, len(content) // 2):
        path.write_bytes(content[:size])
        assert binary.is_elf(path)
        assert "damaged" in refusal(path)
    path.write_bytes(content[:18] + b"\xf3\0" + content[20:])
    assert "RISCV" in refusal(path)
    assert "Link it" in refusal(build(C, "-c"))


def test_random_damage_gives_an_answer_or_a_message(build, tmp_path):
    chance, path, answered = random.Random(1), tmp_path / "program", 0
    for source in (C, ARM) * 20:
        content = bytearray(build(source).read_bytes())
        for at in chance.sample([at for at, byte in enumerate(content[:8000]) if byte], 12):
            content[at] = chance.randrange(256)
        path.write_bytes(content)
        with contextlib.suppress(OwedError):
            answered += bool(binary.dossier_of(path, "work").assembly.items)
    assert answered


def test_a_missing_extra_gives_the_install_command(build, monkeypatch):
    monkeypatch.setitem(sys.modules, "capstone", None)
    assert "'pyelftools>=0.33'" in refusal(build(C))
