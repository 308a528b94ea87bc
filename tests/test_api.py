import json
import subprocess
import sys

import pytest

import owed
from support import SPEC, bound_to


def test_the_api_gives_what_the_commands_print(project):
    project.write("test_it.py", "def test_good(): assert True\ndef test_bad(): assert False")
    project.spec(bound_to("test_good", "test_bad"))
    assert owed.load_contract(project.root / SPEC) == project.owed("contract", SPEC, "--format", "json").json
    script = f"import json, owed; print(json.dumps(owed.lifecycle({SPEC!r})))"
    report = json.loads(
        subprocess.check_output([sys.executable, "-c", script], cwd=project.root, env=project.env)
    )
    assert (report["passed"], report["ledger"]) == (False, project.lifecycle().json["ledger"])
    project.owed("ledger", SPEC, "--export", "../request.json")
    printed = project.owed("tool", "build_reconstruction_obligation_ledger", "../request.json").json
    assert owed.build_ledger(json.loads(project.read("../request.json"))) == printed


def test_the_api_finds_the_code_root_from_a_subfolder(project):
    project.write("test_it.py", "def test_good(): assert True")
    project.write("notes/a.txt", "")
    project.spec(bound_to("test_good"))
    script = f"import owed; print(owed.lifecycle('../' + {SPEC!r})['passed'])"
    printed = subprocess.check_output(
        [sys.executable, "-c", script], cwd=project.root / "notes", env=project.env, text=True
    )
    assert printed == "True\n"


def test_bad_input_raises_the_exported_error(tmp_path):
    with pytest.raises(owed.OwedError, match="nowhere"):
        owed.load_contract(tmp_path / "nowhere.spec.md")
    with pytest.raises(owed.OwedError):
        owed.build_ledger({"manifest": 1})
    assert not hasattr(owed, "Options")
