"""Libraries behind the C ABI, and behind a driver of the project's own."""

import subprocess

import pytest

from ports_support import library
from support import SPEC, need

HEADER = """
#include <stddef.h>
#define API extern
typedef unsigned char byte;
typedef struct tally { int total; } *tally_p;
API size_t upper(const char *text, byte out[], size_t *size);
API const char *name(double share);
API tally_p tally_new(void);
API int tally_add(tally_p, int);
"""
SOURCE = """
#include <stdio.h>
#include <stdlib.h>
#include "lib.h"
size_t upper(const char *text, byte out[], size_t *size) {
  size_t n = 0;
  for (; text[n] && n < *size; n++) out[n] = text[n] & ~32;
  *size = n;
  return 0;
}
const char *name(double share) { puts("noise"); fflush(stdout); return share > 0.5 ? "most" : NULL; }
tally_p tally_new(void) { return calloc(1, sizeof(struct tally)); }
int tally_add(tally_p tally, int more) { return tally->total += more; }
"""


def test_c_libraries_are_compared_with_their_buffers_and_handles(project):
    need("cc")
    for name, text in (
        ("lib.h", HEADER),
        ("old.c", SOURCE),
        ("new.c", SOURCE + "int more;"),
        (".gitignore", "new.so"),
    ):
        project.write(name, text)
    subprocess.run("cc -shared -fPIC -o old.so old.c", shell=True, cwd=project.root, check=True)
    calls = ['upper("abc", {"$": "bytes", "size": 4}, 4)', "name(0.75)", 'Expect: "most"', "name(0)"]
    calls += ["t = tally_new()", "tally_add(t, 2)", "tally_add(t, 3)", "Expect: 5"]
    front = "header: lib.h\nbuild: cc -shared -fPIC -o new.so new.c"
    library(project, calls, None, None, sides=("c:./old.so", "c:./new.so"), front=front)
    run = project.lifecycle()
    assert (run.code, run.json["cases"]["same"]) == (0, 6), run
    assert "native-abi" in project.owed("ledger", SPEC, "--format", "json").stdout
    project.replace("new.c", "*size = n", "*size = n + 1")
    project.replace("new.c", "NULL;", "*(char *volatile *)0;")
    run = project.lifecycle()
    assert run.json["cases"]["different"] == 2 and "SIGSEGV" in run.stdout and "arguments[2]" in run.stdout


@pytest.mark.parametrize(
    ("language", "tool", "files"),
    [
        (
            "rust",
            "cargo",
            {"Cargo.toml": '[package]\nname = "a"\nversion = "0.1.0"\nedition = "2021"', "src/lib.rs": ""},
        ),
        ("go", "go", {"go.mod": "module a\ngo 1.18\n"}),
    ],
)
def test_a_drafted_driver_builds_and_speaks_the_protocol(project, language, tool, files):
    need(tool)
    for name, text in files.items():
        project.write(name, text)
    *_, rebuild, build = project.owed("init", "--driver", language).stdout.splitlines()
    assert project.owed("init", "--driver", language).code == 1
    old = "def repeat(text, times): return text * times\ndef atoi(text): return int(text)"
    calls = [
        'repeat("é\\n\\"😀", 2)',
        'atoi("9007199254740993")',
        'atoi("x")',
        'n = atoi("3")',
        'repeat("a", n)',
    ]
    calls += ["Scenario: unlike", 'atoi("1_0")']
    library(project, calls, old, None, sides=("python:./old.py", rebuild.split()[1]), front=build.strip())
    run = project.lifecycle()
    assert run.verdicts == {"alike": "pass", "unlike": "fail"}, run
    assert run.json["cases"]["same"] == 5
