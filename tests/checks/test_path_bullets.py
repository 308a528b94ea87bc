import pytest
from hypothesis import given
from hypothesis import strategies as st

from owed.contract.paths import Globs, read_paths

ON_DISK = {"src", "vault", "Makefile", "Dockerfile", "schema.graphql", "docs/user guide.md", "密钥"}


def read(text, forbids):
    paths = read_paths(text, forbids=forbids, exists=ON_DISK.__contains__)
    return [*paths.patterns, *(f"-{exception}" for exception in paths.exceptions)]


@pytest.mark.parametrize("forbids", [True, False])
@pytest.mark.parametrize(
    ("text", "patterns"),
    [
        ("Cargo.toml", ["Cargo.toml"]),
        ("`README.md`", ["README.md"]),
        ("LICENSE", ["LICENSE"]),
        ("`Dockerfile`", ["Dockerfile"]),
        ("`schema.graphql`", ["schema.graphql"]),
        (".env", [".env"]),
        ("vault/", ["vault/"]),
        ("*", ["*"]),
        ("**", ["**"]),
        ("**/gen/**", ["**/gen/**"]),
        ("**src/a.py**", ["src/a.py"]),
        ("src\\win\\**", ["src/win/**"]),
        ("src/** (new code, unlike lib/**)", ["src/**"]),
        ("`src/**` — as in docs/plan.md", ["src/**"]),
        ("src/a.rs（只加 `b.rs` 用的字段)", ["src/a.rs"]),
        ("README.md、examples/**", ["README.md", "examples/**"]),
        ("`a.py`, `b.py` and c/*.{js,ts}.", ["a.py", "b.py", "c/*.{js,ts}"]),
        ("app/(shop)/[id]/page.tsx", ["app/(shop)/[id]/page.tsx"]),
        ("docs/user guide.md", ["docs/user guide.md"]),
        ("`my notes/*.md`", ["my notes/*.md"]),
        ("文档/说明.md", ["文档/说明.md"]),
        ("目录.md", ["目录.md"]),
        ("内容/**", ["内容/**"]),
        ("密钥", ["密钥"]),
        ("Anything under `src/`", ["src/"]),
        ("Generated code: gen/**", ["gen/**"]),
        ("`src/**` except `src/keys/**`", ["src/**", "-src/keys/**"]),
        ("src/** (except src/keys/**)", ["src/**", "-src/keys/**"]),
        ("Everything outside vault/", ["**", "-vault/"]),
        ("docs/guide.md(contents only)", ["docs/guide.md"]),
        ("a.md(目录)、src/**(新模块）", ["a.md", "src/**"]),
        ("app/(shop)", ["app/(shop)"]),
        ("src/** (old code, not new)", ["src/**"]),
        ("src/**; except src/keys/**", ["src/**", "-src/keys/**"]),
        ("None", []),
    ],
)
def test_paths_are_read_alike_under_both_headings(text, patterns, forbids):
    assert read(text, forbids) == patterns


@pytest.mark.parametrize(
    ("text", "patterns"),
    [
        ("Do not modify `vault/**`.", ["vault/**"]),
        ("Do **not** modify vault/**", ["vault/**"]),
        ("Never touch vault/** or the Makefile, because others own them", ["vault/**", "Makefile"]),
        ("Don't edit the generated files in gen/ by hand", ["gen/"]),
        ("Do not edit or delete `vault`", ["vault"]),
        ("Do not modify the vault directory", ["vault"]),
        ("No changes to Cargo.toml without approval", ["Cargo.toml"]),
        ("`vault/` must not be modified", ["vault/"]),
        ("vault/** is off limits", ["vault/**"]),
        ("Do not modify anything outside `src/`", ["**", "-src/"]),
        ("Do not modify `vault/**`; put new code in `src/**`", ["vault/**"]),
        ("Do not modify `vault/**`; edit `src/**` instead", ["vault/**"]),
        ("Do not modify `vault/**`, edit `src/**`", ["vault/**"]),
        ("Do not edit a.py. Do not edit b.py.", ["a.py", "b.py"]),
        ("不要修改 `vault/**`。", ["vault/**"]),
        ("禁止修改vault/**下的文件", ["vault/**"]),
        ("Do not change the public API of `src/lib.rs`", []),
        ("Do not change `src/lib.rs` exports", []),
        ("Do not add dependencies to Cargo.toml", []),
        ("Do not use `print(` in src/**", []),
        ("Do not use `os.system`", []),
        ("Do not change the working directory", []),
        ("Do not import from vault/**", []),
        ("Do not delete files in tests/**", []),
        ("Do not modify existing files in tests/**", []),
        ("Do not modify Cargo.toml unless a test needs it", []),
        ("Do not modify docs/** except for typos", []),
        ("Do not change `Config.load` and/or read/write order", []),
        ("不要修改 `is_passing` / verdict 判定逻辑。", []),
        ("不要删除对 `.spec` 扩展名的支持", []),
        ("不要修改 src/ 之外的文件", []),
        ("Do not touch `vault/a.txt`. That work is outside this task", ["vault/a.txt"]),
        ("Do not touch `vault/a.txt` (outside this task)", ["vault/a.txt"]),
        ("Do not touch vault/**; it is old, but it works", ["vault/**"]),
        ("Do not touch vault/** because it breaks if it is built outside CI", ["vault/**"]),
        ("Do not touch vault/** — others own it, not us", ["vault/**"]),
        ("Do not touch docs/** (except for typos)", []),
        ("Do not change the parsing code in `src/lib.rs`", []),
        ("不要改 `src/lib.rs` 的 parse 逻辑", []),
        ("不要改 `src/lib.rs` 中的 `parse`", []),
        ("不加依赖", []),
    ],
)
def test_a_sentence_forbids_a_path_only_if_it_is_about_changing_it(text, patterns):
    assert read(text, forbids=True) == patterns


@pytest.mark.parametrize(
    ("text", "patterns"),
    [
        ("New tests under tests/unit/", ["tests/unit/"]),
        ("Cargo.toml, if a test needs it", ["Cargo.toml"]),
        ("src/** but not src/keys/**", ["src/**", "-src/keys/**"]),
        ("src/**, not src/keys/**", ["src/**", "-src/keys/**"]),
        ("Never vault/**", []),
        ("Whatever the feature needs", []),
    ],
)
def test_a_sentence_allows_the_paths_that_it_does_not_rule_out(text, patterns):
    assert read(text, forbids=False) == patterns


@pytest.mark.parametrize(
    ("pattern", "anywhere", "matched", "missed"),
    [
        ("src/**", False, ["src", "src/a", "src/.b/c", "src/a\nb"], ["srcs/a", "lib/src/a", "Src/a"]),
        ("src/*", True, ["src/a"], ["src/a/b"]),
        ("vault/", False, ["vault", "vault/a/b"], ["vaults", "a/vault/b"]),
        ("crates/*/", False, ["crates/a/b/c"], ["crates/README"]),
        ("Cargo.toml", False, ["Cargo.toml"], ["a/Cargo.toml", "Cargo_toml"]),
        ("Cargo.toml", True, ["Cargo.toml", "a/Cargo.toml"], ["aCargo.toml"]),
        ("./Cargo.toml", True, ["Cargo.toml"], ["a/Cargo.toml"]),
        ("/src/*.{js,ts}", False, ["src/a.js", "src/a.ts"], ["src/a.py"]),
        ("app/[id]/**", False, ["app/[id]/a", "app/i/a"], ["app/id/a"]),
        ("**", False, ["a", ".a/b"], ["../a"]),
        ("../lib/**", False, ["../lib/a"], ["lib/a"]),
        ("cafe\u0301/**", False, ["caf\u00e9/a"], ["cafe/a"]),
    ],
)
def test_a_glob_matches_whole_paths(pattern, anywhere, matched, missed):
    globs = Globs([pattern], "task.spec.md:1", anywhere=anywhere)
    assert [path for path in matched + missed if globs.first_match(path)] == matched


@given(st.lists(st.sampled_from([*'`"*/\\.,{}[]()（）、; a改', "except ", "not ", "src"])), st.booleans())
def test_whatever_is_read_from_a_bullet_is_a_usable_glob(pieces, forbids):
    paths = read_paths("".join(pieces), forbids=forbids, exists=ON_DISK.__contains__)
    assert Globs(paths.patterns, "task.spec.md:1").first_match("src/a") in (None, *paths.patterns)
