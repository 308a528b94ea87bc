import pytest
from hypothesis import given
from hypothesis import strategies as st

from owed.checks.bans import Pattern
from owed.contract.bans import Ban, read_bans
from owed.languages.syntax.source import Source


def bans(text, negated=True):
    return [ban for ban in read_bans(text, negated=negated) if isinstance(ban, Ban)]


@pytest.mark.parametrize(
    ("text", "patterns"),
    [
        ("Do not use `eval` or `os.system(`", "eval os.system("),
        ("Never call `a`, `b`, or `c`.", "a b c"),
        ("Don't import `pickle`", "pickle"),
        ("Use `eval`", "eval"),
        ("`eval`", "eval"),
        ("No `print(` calls", "print("),
        ("No `unsafe` blocks", "unsafe"),
        ("No calls to `exit`", "exit"),
        ("`eval` must not be used", "eval"),
        ("`eval` and `exec` are forbidden", "eval exec"),
        ("The code must not contain `dbg!`", "dbg!"),
        ("Never shell out with `os.system`", "os.system"),
        ("Do not use these: `a`, `b`", "a b"),
        ("Do not use dynamic code (`eval`, `exec`)", "eval exec"),
        ("Do not use dynamic code, e.g. `eval`", "eval"),
        ("Do not use `a`; never call `b`", "a b"),
        ("Do not use unwrap() or panic!", "unwrap() panic!"),
        ("Do not use `print(`; call `log.info(` instead", "print("),
        ("Do not use `print(`, use `log.info(`", "print("),
        ("Do not use `print(` (use `log.info(`)", "print("),
        ("Do not use `print(` — prefer `log.info(`", "print("),
        ("Do not use `print(`. Use `log.info(`.", "print("),
        ("Do not use `print(`: `log.info(` does the job", "print("),
        ("Do not use `print(`; `log.info(` is not slower", "print("),
        ("Do not use `print(` instead of `log.info(`", "print("),
        ("Use `log.info(`, not `print(`", "print("),
        ("Do not use `eval`, even if the input is trusted", "eval"),
        ("Do not use `eval` to make objects", "eval"),
        ("Do not put `console.log(` in the code", "console.log("),
        ("Do not insert `debugger` statements", "debugger"),
        ("Do not instantiate `Random()`", "Random()"),
        ("Do not cast to `any`", "any"),
        ("Do not resort to `eval`", "eval"),
        ("Do not fall back on `eval`", "eval"),
        ("Do not add a dependency on `requests`", "requests"),
        ("Do not add calls to `exit`", "exit"),
        ("There must be no `dbg!` left", "dbg!"),
        ("The code must not have `unsafe` blocks", "unsafe"),
        ("`eval` is never used", "eval"),
        ("Do not use `eval`, without exception", "eval"),
        ("禁止使用浮点数", "f32 f64"),
        ("禁止对用户输入使用 `eval`", "eval"),
        ("不要写 `print(`", "print("),
        ("生产代码中禁止使用 `.unwrap()`", ".unwrap()"),
        ("禁止 `panic!` 和 `todo!`", "panic! todo!"),
        ("不要使用 `print(`，改用 `log.info(`", "print("),
    ],
)
def test_a_bullet_bans_these_patterns(text, patterns):
    assert [pattern for ban in bans(text) for pattern in ban.patterns] == patterns.split()


@pytest.mark.parametrize(
    "text",
    [
        "Do not slow the start",
        "Do not remove `brief()`",
        "Do not change how callers use `parse()`",
        "Do not modify `src/core/**`",
        "Do not break compatibility with `v1`",
        "`parse()` must not panic",
        "`parse()` must not call `exit`",
        "Do not call `save()` without a lock",
        "Do not call `run` with `shell`",
        "Do not use `eval` in `parse_config`",
        "Do not use `print` except for the banner",
        "Do not log `password`",
        "Do not use floats for `Money`",
        "Do not add fields to `Config`",
        "Degrade with a warning, never a failure of `build`",
        "Do not call methods on `None`",
        "Do not insert rows into `users`",
        "不要在重试时调用 `save()`",
        "Do not commit `.env`",
        "Do not write to `vault/`",
        "Use `log.info(` instead of `print(`",
        "不要把 `skip` 记为 `pass`",
        "不要删除现有 `brief()` API",
        "不要在存在 `skip` 的情况下返回 `passed: true`",
        "不要要求用户必须提交 `.agent-spec/runs/`",
    ],
)
def test_a_bullet_that_is_no_plain_ban_bans_no_text(text):
    assert bans(text) == []


@pytest.mark.parametrize(
    ("text", "within", "outside"),
    [
        ("Do not use `x` in `src/core/` or `lib/*.py`", ("src/core/", "lib/*.py"), ()),
        ("In `src/`, never call `x`", ("src/",), ()),
        ("`src/core/` must not import `x`", ("src/core/",), ()),
        ("Do not use `x` under `src` (except in `cli.py`)", ("src",), ("cli.py",)),
        ("Do not use `x` outside `src/db/`", (), ("src/db/",)),
        ("不要在 `src/core/` 中使用 `x`", ("src/core/",), ()),
    ],
)
def test_paths_say_where_a_ban_applies(text, within, outside):
    assert [(ban.patterns, ban.within, ban.outside) for ban in bans(text)] == [(("x",), within, outside)]


def test_outside_must_not_only_an_explicit_prohibition_is_a_ban():
    assert bans("Use `decimal`", negated=False) == bans("`vault/`", negated=False) == []
    assert bans("The default is `wiki`, not `manual`", negated=False) == []
    assert bans("Use `decimal`, not `float`", negated=False)[0].patterns == ("float",)
    assert bans("Never use `float`", negated=False)[0].patterns == ("float",)


@given(
    st.lists(st.sampled_from([*"` \0(),.;*\\'=!é_", "`x`", "`a/`", "not ", "use ", "in ", "禁止"])).map(
        "".join
    )
)
def test_whatever_is_banned_is_found_in_a_file_that_holds_just_that(text):
    for ban in bans(text):
        for pattern in ban.patterns:
            assert list(Pattern(pattern).hits(Source("a.unknown", f"x {pattern}"), in_sentences=True))
