"""`owed capture`."""

import json
import subprocess
import sys

import pytest

from ports_support import script, service
from support import SPEC

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="only Linux can peek at a pipe")
TOOL = """case $1 in
show) shift; cat "$@";; line) read -r one; echo "$one";; greet) echo "$GREETING";; conf) cat tool.conf;;
say) printf '%s|' "$@";; now) date +%N; od -N8 /dev/urandom;; die) kill -TERM $$;; flood) exec yes;;
copy) cp "$2" "$3";; *) echo usage >&2; exit 2;;
esac"""


def captured(project, suite, env=None):
    script(project, "old", TOOL)
    script(project, "new", f"{TOOL}\n# rebuilt")
    if not (project.root / SPEC).exists():
        project.spec("", "original: ./old\nrebuild: ./new\nprogram: tool\nledger: report")
    project.write("suite.sh", suite)
    return project.owed("capture", SPEC, "--format", "json", "--", "sh", "--", "suite.sh", env=env)


def written(project):
    return b"".join(each.read_bytes() for each in (project.root / "specs").rglob("*") if each.is_file())


@on_linux
def test_each_call_is_kept_with_what_it_needs_and_holds_the_rebuild(project):
    suite = r"""
        d=$(mktemp -d); cd "$d"; echo in > a; echo set > tool.conf; echo unread > other; mkdir out
        tool show "$d/a"; tool show a; tool show < a; printf '\0\377%%\n' | tool show | od
        GREETING='hi there' tool greet; tool conf; tool copy a out/b; tool nonsense
        tool say "$(printf 'a\001\r\n ```\nb')" '' "it's" '<!--'; tool now
        cd /; rm -r "$d"
    """
    answer = captured(project, suite).json
    assert (answer["seen"], answer["added"], answer["duplicates"]) == (10, 8, 1), answer
    assert [each["examples"] for each in answer["not_kept"]] == [["tool now"]]
    assert b"unread" not in written(project) and b"/tmp" not in written(project)
    assert project.owed("record", SPEC, "--check").code == 0 and project.lifecycle().code == 0
    before = written(project)
    assert captured(project, suite).json["known"] == 8 and written(project) == before
    script(project, "new", TOOL.replace("cat tool.conf", "echo default"))
    assert list(project.lifecycle().verdicts.values()).count("fail") == 1


@on_linux
def test_the_suite_sees_no_difference(project):
    suite = """
        seq 3 | { tool say a; tool line; cat; }; seq 3 > n; { tool line; cat; } < n
        tool die; echo $?; tool flood | head -1; tool nonsense 2>&1 | cat; tool say closed <&-
        tool say zeros < /dev/zero
        seq 200000 | tool show | cksum; tool say b > out; tool say c >> out; cat out; exit 3
    """
    run = captured(project, f"exec >seen 2>/dev/null\n{suite}")
    assert run.code == 1 and run.json["suite_exit"] == 3
    seen = project.read("seen")
    script(project, "bin/tool", TOOL)
    env = {"PATH": f"{project.root}/bin:{project.env['PATH']}"}
    assert subprocess.run(["sh", "suite.sh"], cwd=project.root, env=env, input=b"").returncode == 3
    assert seen == project.read("seen")
    assert run.json["seen"] == run.json["added"] + sum(each["count"] for each in run.json["not_kept"]) == 11
    assert b"zeros" not in written(project)


def test_secrets_are_left_out(project):
    suite = """
        tool say "$MY_TOKEN"; tool say --password hunter2; GREETING=$MY_TOKEN tool greet
        echo "$MY_TOKEN" > tool.conf; tool conf > /dev/null; API_KEY=hunter2hunter2 tool say fine
    """
    run = captured(project, suite, env={"MY_TOKEN": "hunter2-of-the-user"})
    assert (run.json["added"], run.json["not_kept"][0]["count"]) == (1, 4), run
    assert b"hunter2" not in written(project) and "hunter2" not in run.stdout


def test_a_suite_that_never_calls_the_program_is_an_error(project):
    run = captured(project, "./old say a")
    assert run.code and "$OWED_PROGRAM" in run.stdout
    assert captured(project, '"$OWED_PROGRAM" say a').json["added"] == 1


def entry(method, url, status, headers=(), body=None, answer="{}", cookie=None):
    request = {"method": method, "url": url, "headers": [{"name": k, "value": v} for k, v in headers]}
    request |= {"postData": {"mimeType": "application/json", "text": body}} if body else {}
    given = [{"name": "Set-Cookie", "value": cookie}] if cookie else []
    return {"request": request, "response": {"status": status, "headers": given, "content": {"text": answer}}}


def test_an_archive_becomes_a_scenario_that_logs_in(project):
    host, bearer = "https://notes.invalid", [("Authorization", "Bearer hunter2-token")]
    login = {"answer": '{"token": "hunter2-token", "user": [{"id": 7}]}', "cookie": "sid=hunter2-sid; Path=/"}
    entries = [
        entry("POST", f"{host}/login", 200, body='{"password": "sesame"}', **login),
        *[entry("GET", f"{host}/me", 200, bearer)] * 2,
        entry("GET", f"{host}/c", 200, [("Cookie", "ads=hunter2; sid=hunter2-sid")]),
        entry("GET", f"{host}/other", 200, [("Authorization", "Bearer hunter2-elsewhere")]),
        entry("GET", f"{host}/gone", 404, bearer),
        entry("GET", "https://cdn.invalid/a.js", 200),
    ]
    project.write("a.har", json.dumps({"log": {"entries": entries}}))
    service(project, "")
    run = project.owed("capture", SPEC, "--har", "a.har")
    assert run.code == 1 and b"sesame" not in written(project) and "holds a secret" in run.stdout, run
    service(project, "", 'env: PASSWORD=sesame\nmask: (?<="id": )\\d+')
    answer = project.owed("capture", SPEC, "--har", "a.har", "--format", "json").json
    assert (answer["added"], answer["duplicates"], len(answer["not_kept"])) == (3, 1, 3), answer
    assert b"hunter2" not in written(project)
    project.write("new.py", project.read("old.py") + "# rebuilt")
    assert project.lifecycle().code == 0
    project.write("a.har", '{"log": {}}')
    assert "cannot read a.har" in project.owed("capture", SPEC, "--har", "a.har").stderr
