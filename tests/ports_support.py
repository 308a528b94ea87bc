"""A port of one shell script by another."""

from support import SPEC

EVIDENCE = "specs/task.evidence.jsonl"


def script(project, path, text):
    project.write(path, f"#!/bin/sh\n{text}\n").chmod(0o755)


def port(project, lines, *, old='cat "$1"', files=None, status=0):
    """Records one scenario, `alike`. The rebuild starts out as good as the original."""
    script(project, "old", old)
    script(project, "new", f"{old}\n# rebuilt")
    for name, content in (files or {}).items():
        project.write(f"specs/corpus/{name}.txt", content.encode())
    front = "original: ./old\nrebuild: ./new\nprogram: tool\nledger: report"
    project.spec(f"## Completion Criteria\n\nScenario: alike\n{lines}\n", front)
    run = project.owed("record", SPEC)
    assert run.code == status, run
    return run


LOGINS = """
import json, os, secrets
from http.server import BaseHTTPRequestHandler, HTTPServer
token, session, number = secrets.token_hex(8) + "+/=", secrets.token_hex(8), 1000 + secrets.randbelow(9000)
class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.answer(200, {"token": token, "user": [{"id": number}]}, f"sid={session}; Path=/; HttpOnly")
    def do_GET(self):
        known = f"Bearer {token}" in self.headers.values() or f"sid={session}" in self.headers.values()
        self.answer(*((200, {"you": token, "path": self.path}) if known else (401, {})))
    def answer(self, status, body, cookie=None):
        self.send_response(status)
        self.send_header("ETag", session)
        if cookie: self.send_header("Set-Cookie", cookie)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())
HTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
"""


def service(project, body, front=""):
    """A service with a login, whose token, cookie and id differ in each run."""
    project.write("old.py", LOGINS)
    project.write("new.py", LOGINS.replace("dumps(body)", "dumps(body, indent=1)"))
    sides = "original: python ./old.py\nrebuild: python ./new.py\nprogram: svc\nserve: $PORT\nledger: report"
    project.spec(f"## Completion Criteria\n\n{body}\n", f"{sides}\n{front}")


NOTES = r"""
case "$*" in
  --help) printf 'Usage: tool COMMAND\n\nCommands:\n  init  start\n  add   add one\n  tag   tags\n'
          printf '  ghost  not a command\n'; exit ;;
  "init -h"|"add -h"|"tag list -h") echo "Usage: tool ${*%-h}"; [ $1 != add ] ||
          printf '  -l, --loud  shout\n  -i, --idle  nothing\n  -n, --number N  repeat\n'; exit ;;
  "tag -h") echo 'Usage: tool tag list'; exit ;;
  init) echo started; : > notes; exit ;;
  "tag list") [ -s notes ] && exec cat notes; echo 'no notes' >&2; exit 1 ;;
  add\ *) [ -e notes ] || { echo 'not started' >&2; exit 1; } ;;
  *) echo "unknown: $*" >&2; exit 2 ;;
esac
shift
while getopts lin: flag; do
  case $flag in l) end=! ;; n) start=$OPTARG ;; i) ;; *) exit 2 ;; esac
done
shift $((OPTIND - 1))
[ $# = 1 ] || exit 2
echo "$start$1$end" | tee -a notes
"""
"""A program with subcommands, one of them nested, that need what an earlier one made."""


def library(project, lines, old, new, *, sides=("js:./old.js", "python:./new.py"), front="", status=0):
    """Records calls. Each line that holds `Scenario:` starts another; the first is `alike`."""
    for side, code in zip(sides, (old, new), strict=True):
        if code is not None:
            project.write(side.partition(":")[2], code)
    body = "\n".join(line if ":" in line.split()[0] else f"Call: {line}" for line in lines)
    matter = f"original: {sides[0]}\nrebuild: {sides[1]}\nledger: report\n{front}"
    project.spec(f"## Completion Criteria\n\nScenario: alike\n{body}\n", matter)
    run = project.owed("record", SPEC)
    assert run.code == status, run
    return run
