"""The manual is run: its commands parse, its contracts load, its links lead somewhere."""

import os
import re
import runpy
import shlex
import shutil
import subprocess
import textwrap
from itertools import takewhile
from urllib.parse import unquote

import pytest

from owed.cli import parser
from owed.cli.parser import COMMANDS
from owed.contract.lint import lint
from owed.contract.load import parse_contract
from owed.errors import OwedError
from support import REPOSITORY

READMES = [REPOSITORY / "README.md", REPOSITORY / "README.zh.md"]
DOCS = sorted((REPOSITORY / "docs").rglob("*.md"))
COMMAND_REFERENCE = REPOSITORY / "docs/reference/commands.md"
PAGES = [*READMES, *DOCS, REPOSITORY / "CONTRIBUTING.md", REPOSITORY / "src/owed/hooks/SKILL.md"]
FENCE = re.compile(r"^( *)(`{3,})(\w*)\n(.*?)^\1\2$", re.MULTILINE | re.DOTALL)


def name_of(page):
    return str(page.relative_to(REPOSITORY))


def blocks(page):
    return [(found[3], textwrap.dedent(found[4])) for found in FENCE.finditer(page.read_text())]


def prose(page):
    return FENCE.sub("", page.read_text())


def commands(page):
    for language, block in blocks(page):
        joined = re.sub(r"\$\{\{.*?\}\}", "1", block.replace("\\\n", " "))
        start = r"\$ " if language == "text" else r" *(?:\$ |(?:- )?run: |.*\| )?"
        for line in re.findall(rf"^{start}(owed(?: .*)?)$", joined, re.MULTILINE):
            words = shlex.split(line, comments=True)[1:]
            yield list(takewhile(lambda word: not re.match(r"\d?[<>|&;]", word), words))


def contracts(page):
    whole = re.compile(r"(spec|级别): .*^(Scenario|场景): ", re.MULTILINE | re.DOTALL)
    return [block for _, block in blocks(page) if whole.match(block)]


def links(page):
    for target in re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", prose(page))):
        if "://" not in target:
            path, _, anchor = unquote(target).partition("#")
            yield (page.parent / path).resolve() if path else page, anchor


def anchors(page):
    headings = re.findall(r"^#+ (.*)$", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_command_parses():
    found = [(page, words) for page in PAGES for words in commands(page)]
    refused = []
    for page, words in found:
        try:
            parser.parse(words)
        except OwedError as error:
            refused.append(f"{name_of(page)}: owed {shlex.join(words)}: {error.message}")
        except SystemExit as ended:
            assert ended.code == 0
    assert len(found) > 50
    assert refused == []


def test_the_manual_names_every_command_and_no_other():
    # The generated page names them all, so it would hide a command that no other page explains.
    text = "".join(prose(page) for page in PAGES if page != COMMAND_REFERENCE)
    named = set(re.findall(r"`owed ([a-z][a-z-]+)", text))
    named |= {words[0] for page in PAGES for words in commands(page) if words and words[0][0] != "-"}
    assert named == set(COMMANDS)


@pytest.mark.parametrize("page", [page for page in PAGES if contracts(page)], ids=name_of)
def test_every_whole_contract_loads_and_lints_without_error(page, tmp_path):
    for text in contracts(page):
        contract = parse_contract(text, tmp_path / "example.spec.md")
        assert contract.scenarios
        assert [each.message for each in lint(contract).diagnostics if each.severity == "error"] == []


def test_the_manual_gives_every_lint_rule_with_its_severities():
    sources = "".join(path.read_text() for path in (REPOSITORY / "src/owed/contract/lint").glob("*.py"))
    raised = re.findall(r'(?<!\[)"(error|warning|info)",\s+"([a-z-]+)",', sources)
    assert len(raised) == len(re.findall(r"(?<!def )\bat\(", sources))
    section = (REPOSITORY / "docs/reference/contract.md").read_text().split("\n## Lint\n")[1]
    rows = re.findall(r"^\| `([a-z-]+)` \|([^|]*)\|", section, re.M)
    assert {(word, rule) for rule, cell in rows for word in re.findall("error|warning|info", cell)} == {
        *raised
    }


def test_the_architecture_names_every_package():
    page = (REPOSITORY / "CONTRIBUTING.md").read_text()
    source = REPOSITORY / "src/owed"
    names = [f"{each.parent.name}/" for each in source.glob("*/__init__.py")]
    names += [module.name for module in source.glob("[a-z]*.py")]
    assert [name for name in names if f"`{name}`" not in page] == []


def test_every_link_leads_to_a_file_and_a_heading():
    broken = [
        f"{name_of(page)}: {os.path.relpath(target, page.parent)}#{anchor}"
        for page in PAGES
        for target, anchor in links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert broken == []


def test_the_readme_links_every_page():
    assert set(DOCS) <= {target for target, _ in links(READMES[0])}


def test_the_generated_pages_are_up_to_date():
    for page, render in runpy.run_path(str(REPOSITORY / "docs/generate.py"))["PAGES"].items():
        assert page.read_text() == render(), "run `make docs`"


def test_the_manual_stays_short():
    assert {page.parent.name for page in DOCS} == {"guides", "reference", "how-it-decides"}
    assert len(DOCS) <= 22
    assert sum(len(page.read_text().split()) for page in DOCS) <= 22_000


def run_block(project, page, holding):
    (script,) = [block for language, block in blocks(page) if language == "sh" and holding in block]
    ran = subprocess.run(
        ["sh", "-ec", script], cwd=project.root, env=project.env, input="", capture_output=True, text=True
    )
    assert ran.returncode == 0, ran.stdout + ran.stderr


def copy_refunds(project):
    left_out = shutil.ignore_patterns(".owed", "specs", "__pycache__")
    shutil.copytree(REPOSITORY / "examples/refunds", project.root, dirs_exist_ok=True, ignore=left_out)


def test_the_readmes_commands_gate_a_feature(project):
    copy_refunds(project)
    project.commit()
    project.git("switch", "--quiet", "--create", "refunds")
    run_block(project, READMES[0], "owed init")


@pytest.mark.parametrize("page", READMES, ids=name_of)
def test_the_readmes_feature_contract_passes_on_the_example(page, folder):
    copy_refunds(folder)
    folder.write("specs/refunds.spec.md", contracts(page)[0])
    run = folder.lifecycle(spec="specs/refunds.spec.md")
    assert (run.code, set(run.verdicts.values())) == (0, {"pass"}), run


def test_the_readmes_commands_check_a_port(project):
    project.write("specs/wc.spec.md", contracts(READMES[0])[1])
    project.write("wc.py", "import sys\n\nprint(len(sys.stdin.read().split()))\n")
    run_block(project, READMES[0], "owed record")
    project.replace("wc.py", ".split()", "")
    assert project.lifecycle(spec="specs/wc.spec.md").verdicts == {"words are counted": "fail"}
