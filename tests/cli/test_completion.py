import os
import pty
import re
import shlex
import subprocess
from contextlib import suppress

import pytest

from owed.cli import parser
from owed.cli.parser import COMMANDS
from support import SCRIPTS, need

OFFERS = {
    **{f"owed {name}": {other for other in COMMANDS if other.startswith(name)} for name in COMMANDS},
    "owed lif": {"lifecycle"},
    "owed guard --attes": {"--attest"},
    "owed guard --format j": {"json", "junit"},
    "owed lint --format j": {"json"},
    "owed compare art": {"artifacts"},
    "owed compare artifacts --max-ent": {"--max-entries"},
    "owed completion z": {"zsh"},
}
SUBJECTS = list(parser.command_parser("compare")._subparsers._group_actions[0].choices)


def bash(line):
    words = f"COMP_WORDS=({line}); COMP_CWORD={line.count(' ')}"
    return f'{words}; _shtab_owed; echo "${{COMPREPLY[@]}}"'


def fish(line):
    return f"echo (complete -C '{line}' | string split -f1 \\t)"


@pytest.mark.parametrize("ask", [bash, fish])
def test_the_shell_offers_commands_flags_and_choices(folder, ask):
    shell = ask.__name__
    need(shell)
    script = "\n".join([folder.owed("completion", shell).stdout, *map(ask, OFFERS)])
    bare = ["--no-config"] if shell == "fish" else []
    answer = subprocess.check_output([shell, *bare], input=script, cwd=folder.root, text=True)
    assert [set(line.split()) for line in answer.splitlines()] == list(OFFERS.values())


def test_zsh_completes_the_line_when_tab_is_pressed(folder):
    need("zsh")
    folder.write("owed.zsh", folder.owed("completion", "zsh").stdout)
    typed = ["lif", "guard --att", "guard --format ju", "guard --format=sa", "compare art", "lint owed.z"]
    setup = 'autoload compinit; compinit -uD; source owed.zsh; owed() { echo "$*" >>lines }; echo RE""ADY'
    driver = f"""
        zmodload zsh/zpty; zpty z zsh -f -i
        zpty -w z {shlex.quote(setup)}; zpty -r z screen '*READY*'
        for line; do zpty -w z "owed $line"$'\\t''; echo DO""NE'; zpty -r z screen '*DONE*'; done
    """
    env = folder.env | {"TERM": "xterm"}
    subprocess.run(["zsh", "-f", "-c", driver, "zsh", *typed], cwd=folder.root, env=env, timeout=120)
    assert [line.strip() for line in folder.read("lines").splitlines()] == [
        "lifecycle",
        "guard --attest",
        "guard --format junit",
        "guard --format=sarif",
        "compare artifacts",
        "lint owed.zsh",
    ]


@pytest.mark.parametrize("subject", SUBJECTS)
def test_each_compare_subcommand_has_an_example_that_is_valid_usage(subject, capsys):
    with pytest.raises(SystemExit):
        parser.parse(["compare", subject, "--help"])
    example = capsys.readouterr().out.rsplit("example:", 1)[1]
    assert parser.parse(shlex.split(example)[1:]).subject == subject


@pytest.mark.parametrize(("no_colour", "coloured"), [("", True), ("1", False)])
def test_compare_honours_no_color_on_a_terminal(folder, no_colour, coloured):
    folder.write("a.py", "def f():\n    return 1\n")
    folder.write("b.py", "def f():\n    return 2\n")
    for words in ("functions a.py::f b.py::f", "programs true false --run true"):
        ours, theirs = pty.openpty()
        env = folder.env | {"TERM": "xterm", "NO_COLOR": no_colour}
        command = [SCRIPTS / "owed", "compare", *words.split()]
        with subprocess.Popen(command, cwd=folder.root, env=env, stdout=theirs, stderr=theirs):
            os.close(theirs)
            screen = b""
            with suppress(OSError):
                while chunk := os.read(ours, 4096):
                    screen += chunk
        os.close(ours)
        assert bool(re.search(rb"\x1b\[[\d;]+m", screen)) == coloured, screen
