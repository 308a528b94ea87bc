def judge(project, *bullets, front=""):
    project.spec("## Constraints\n### Must NOT\n" + "".join(f"- {bullet}\n" for bullet in bullets), front)
    return project.lifecycle("--layers", "structural")


def places(run):
    """For each ban, where it was found."""
    return [
        [f"{item['file']}:{item['line']}" for item in result["evidence"] if item["type"] == "code_snippet"]
        for name, result in run.results.items()
        if name.startswith("[structural]")
    ]


def notes(run):
    return "\n".join(map(str, run.json["not_checked"]))


def test_a_banned_call_fails_with_its_line_and_passes_once_it_is_gone(project):
    project.write("app.py", "import ast\nvalue = eval(text)\n")
    run = judge(project, "Never call `eval`; use `ast.literal_eval` instead")
    result = run.results["[structural] Never call `eval`; use `ast.literal_eval` instead"]
    assert (run.code, result["verdict"], result["location"]) == (1, "fail", "app.py:2")
    assert result["evidence"] == [
        {"type": "code_snippet", "file": "app.py", "line": 2, "content": "value = eval(text)"}
    ]
    project.replace("app.py", "eval", "ast.literal_eval")
    assert project.lifecycle("--layers", "structural").verdicts[result["scenario_name"]] == "pass"


def test_a_ban_holds_in_any_language_and_any_spelling(project):
    files = {
        "a.go": "package a\nfunc f() { danger(1) }",
        "a.java": "class A { int x = danger /* why */ (1); }",
        "a.js": "const text = `a b ${danger(1)}`",
        "a.py": 'f"a b {danger (1)}"',
        "a.rs": 'fn f() { println!("a b {}", danger(1)); }',
        "a.sh": 'echo "a b $(danger())"',
        "a.unheard-of": "danger(1)",
        "bin/tool": "#!/usr/bin/env python3\ndanger(1)",
        "broken.py": "def (:\n  danger(1)",
        "latin.c": b"/* \xe9 */ int x = danger\n(1);",
        "nul.js": b"// \0\ndanger(1)",
        "wide.cs": "var x = danger(1);".encode("utf-16"),
        "é/.hidden/a.ts": "danger(1)",
    }
    for path, content in files.items():
        project.write(path, content)
    (found,) = places(judge(project, "Do not use `danger()`"))
    assert [place.partition(":")[0] for place in found] == list(files)


def test_a_python_name_imported_from_its_module_is_still_found(project):
    project.write("a.py", "from os import (\n  sep,  # why\n  system as run,\n)\nfrom pickle import loads")
    project.write("b.py", "from os import sep  # not system\nsystem = 1\nfrom pickled import loads")
    run = judge(project, "Never call `os.system()`", "Do not use `import pickle`")
    assert places(run) == [["a.py:1"], ["a.py:5"]]


def test_a_mention_is_no_use(project):
    project.write("a.py", '"""eval"""\n# eval\nraise Error("eval is not allowed")\nliteral_eval(evaluate)\n')
    project.write("a.rs", "/// eval\n/* eval */ fn f() {}")
    project.write("a.tsx", "const a = <b>no eval here</b>")
    project.write("a.sql", "-- eval")
    project.write(".gitignore", "build/\n")
    for path in ("README.md", "LICENSE", "ci.yml", "build/a.py", "node_modules/x/a.js"):
        project.write(path, "eval(1)")
    project.git("add", "--force", "node_modules")
    assert judge(project, "Do not use `eval`").verdicts == {"[structural] Do not use `eval`": "pass"}


def test_imports_texts_dependencies_and_directives_are_found_where_they_live(project):
    project.write("a.go", 'package a\nimport "unsafe"\nvar q = "SELECT * FROM t" // TODO later\n')
    project.write("a.js", 'require("fs")\nif (a === null) warn("no localhost here")\nif (a==null) b()')
    project.write("package.json", '{"dependencies": {"lodash": "4"}}')
    run = judge(
        project,
        "Do not import `unsafe`",
        "Do not use `SELECT *`",
        "Do not leave `TODO`",
        "Do not use `require('fs')`",
        "Do not hard-code `localhost`",
        "Do not use `== null`",
        "Do not depend on `lodash`",
    )
    expected = ["a.go:2", "a.go:3", "a.go:3", "a.js:1", "a.js:2", "a.js:3", "package.json:1"]
    assert places(run) == [[place] for place in expected]


def test_tests_are_covered_when_the_ban_says_so_and_named_when_it_does_not(project):
    project.write(
        "src/lib.rs",
        """
        #[cfg(test)]
        mod tests { #[ignore] fn t() { a.unwrap(); } }
        #[cfg(not(test))]
        fn real() { a.unwrap(); }
        """,
    )
    project.write("tests/it.rs", "fn t() { a.unwrap(); }")
    project.write("vendor/x/lib.rs", "fn f() { a.unwrap(); }")
    run = judge(
        project,
        "Do not use `.unwrap()`",
        "Do not use `.unwrap()` anywhere",
        "Do not use `.unwrap()` in tests",
        "Do not use `#[ignore]`",
    )
    assert places(run) == [
        ["src/lib.rs:4"],
        ["src/lib.rs:2", "src/lib.rs:4", "tests/it.rs:1"],
        ["src/lib.rs:2", "tests/it.rs:1"],
        ["src/lib.rs:2"],
    ]
    assert "test code is left out, and has it at src/lib.rs:2 and 1 more" in notes(run)
    assert "vendor/x/lib.rs:1" in notes(run)


def test_paths_limit_a_ban_outside_git_too(folder):
    for path in ("main.py", "src/a.py", "src/deep/cli.py"):
        folder.write(path, "print(1)")
    run = judge(
        folder, "No `print` in `src/` except `cli.py`", "No `print` in `**/*.py`", "No `print` in `scr/`"
    )
    assert places(run) == [["src/a.py:1"], ["main.py:1", "src/a.py:1", "src/deep/cli.py:1"]]
    assert "`scr/`" in notes(run)
    assert judge(folder, "No `print` in `src/{1..5000}`").json["error"]["code"] == "bad-glob"


def test_a_ban_that_cannot_be_searched_for_is_named_and_never_passed(project):
    project.write("a.py", "def brief(): ...")
    run = judge(project, "Do not remove `brief()`", "Do not slow the start")
    assert places(run) == []
    assert "Do not remove `brief()`" in notes(run) and "Do not slow the start" in notes(run)


def test_a_ban_among_the_boundaries_is_checked_and_a_path_is_no_ban(project):
    project.write("a.py", 'eval("vault/")')
    project.spec("## Boundaries\n### Forbidden\n- Do not use `eval`\n- `vault/`\n- Do not touch `vault/`")
    assert project.lifecycle("--layers", "structural").verdicts == {"[structural] Do not use `eval`": "fail"}


def test_inherited_bans_and_bans_that_begin_alike_each_get_a_verdict(project):
    start = "For the sake of all those who come after us, never call"
    project.write("a.py", "second()\nthird()")
    parent = 'spec: project\nname: "P"\n---\n## Constraints\n### Must NOT\n- Never call `third`\n'
    project.write("specs/project.spec.md", parent)
    run = judge(project, f"{start} `first`", f"{start} `second`", front="inherits: project")
    assert places(run) == [["a.py:2"], [], ["a.py:1"]]


def test_a_ban_that_a_search_cannot_decide_says_where_to_look(project):
    project.write("app.py", "def f():\n    save()\n    return None\n")
    project.spec("""
        ## Constraints
        ### Must NOT
        - Do not call `save()` without a lock
        - Do not return `None`
        - Do not remove `save()`
    """)
    run = project.owed("verify", "specs/task.spec.md", "--format", "json")
    notes = [note for note in run.json["not_checked"] if note.startswith("structural")]
    assert [note.partition("; look at ")[2] for note in notes] == ["app.py:2", "app.py:3", ""]
    assert run.verdicts == {}
