"""`Capture:`, `${name}` and `cookies:`."""

from ports_support import EVIDENCE, service
from support import SPEC

LOGIN = """Scenario: in
Format: json
Request: POST /login {"user": "ann"}
Capture: token = $.token
Capture: id = $.user[0]["id"]
Capture: sid = cookie sid
"""
BEARER = "Request:\n```\nGET /users/${id}?t=${token}&e=${tag}\nAuthorization: Bearer ${token}\n```"


def test_each_side_uses_its_own_values_and_none_is_recorded(project):
    service(project, f'{LOGIN}Capture: tag = header etag\nCapture: again = /(?:to)ken": "(.+?)"/\n{BEARER}')
    run = project.owed("record", SPEC)
    assert run.code == 0 and "warning" not in run.stdout, run
    assert "/users/${id}?t=${token}&e=${sid}" in project.read(EVIDENCE)
    assert project.lifecycle().code == 0
    project.replace("new.py", '"you": token', '"you": "${token}"')
    assert project.lifecycle().verdicts["in"] == "fail"
    project.replace("new.py", '"token": token', '"jwt": token')
    run = project.lifecycle()
    assert run.verdicts["in"] == "fail" and "`Capture: token = $.token` on line 15" in run.stdout, run


def test_a_401_is_told_and_cookies_are_a_term_of_the_contract(project):
    service(project, f"{LOGIN}Request: GET /me")
    assert "[not-logged-in]" in project.owed("record", SPEC).stdout
    project.replace(SPEC, "serve:", "cookies: yes\nserve:")
    assert project.lifecycle().verdicts["in"] == "skip"
    assert "warning" not in project.owed("record", SPEC).stdout
    base = project.commit()
    assert project.lifecycle("--base", base).code == 0
    project.replace(SPEC, "cookies: yes\n", "")
    project.replace(SPEC, "cookie sid", "/.+/")
    said = project.lifecycle("--base", base).stdout
    assert "- cookies: yes" in said and "Capture: sid = /.+/" in said


def test_a_value_that_the_original_lacks_never_passes(project):
    service(project, LOGIN.replace("$.token", "$.jwt"))
    run = project.owed("record", SPEC)
    assert run.code == 1 and "`Capture: token = $.jwt` on line 15 found nothing" in run.stdout, run
    assert project.lifecycle().verdicts["in"] == "uncertain"


def test_explore_stays_logged_in(project):
    service(project, f"{LOGIN}Request: GET /me", "cookies: yes")
    project.replace("new.py", '"path": self.path', '"path": self.path.rstrip("/")')
    assert project.owed("record", SPEC).code == 0
    run = project.owed("explore", SPEC, "--cases", "8", "--no-sandbox", "--add")
    assert run.code == 1 and project.read(SPEC).count("Capture: sid") > 1, run
    assert "fail" in project.lifecycle().verdicts.values()
