import socket
import sys
from contextlib import nullcontext

import pytest

from owed.model.contract import Case
from owed.ports.capture import capture_all
from owed.ports.kinds.service import session
from owed.ports.model import Program, Response, Trial
from support import SPEC, need

SERVICE = r"""
import gzip, os, signal, socket, subprocess, sys, time
port = int(sys.argv[1])
assert os.environ["PORT"] == sys.argv[1]
listener = socket.create_server(("127.0.0.1", port))
print("listening on", port, flush=True)
count = 0
while True:
    connection, _ = listener.accept()
    request = connection.recv(1 << 16)
    path, count = request.split()[1].decode(), count + 1
    def answer(body=b"", head=b"", status=b"200 OK"):
        connection.sendall(b"HTTP/1.1 %s\r\n%s\r\n%s" % (status, head, body))
    if path == "/count": answer(b"%s %d" % (os.environ.get("NAME", "").encode(), count))
    if path == "/echo": answer(request)
    if path == "/port": answer(b"[%d]" % port)
    if path == "/numbers": answer(b" ".join(b"%d" % n for n in range(40000)))
    if path == "/away": answer(b"", b"Location: http://127.0.0.1:%d/count\r\n" % port, b"302 Found")
    if path == "/dressed":
        answer(status=b"103 Early Hints")
        packed = gzip.compress(b"plain")
        head = (b"X-B: 2\r\nDate: now\r\nServer: s\r\nETag: e\r\nx-b: 1\r\nTransfer-Encoding: chunked\r\n"
                b"Content-Type: Text/Plain;charset=UTF-8\r\nContent-Encoding: gzip\r\n")
        answer(b"%x\r\n%s\r\n0\r\n\r\n" % (len(packed), packed), head)
    if path == "/litter":
        subprocess.Popen(["sleep", "60"], close_fds=True)
        signal.signal(signal.SIGTERM, lambda *_: (open("bye", "w").write(f"localhost:{port}"), sys.exit()))
        answer()
    if path == "/stubborn": signal.signal(signal.SIGTERM, signal.SIG_IGN); answer()
    if path == "/die": sys.exit("out of cheese")
    if path == "/short": answer(b"half", b"Content-Length: 8\r\n")
    if path == "/garbage": connection.sendall(b"hello\r\n")
    if path == "/bad-header": answer(b"", b"no colon\r\nX-Hidden: 1\r\n")
    if path == "/bomb": answer(gzip.compress(bytes(17 << 20), 1), b"Content-Encoding: gzip\r\n")
    if path == "/hang": time.sleep(60)
    if path in ("/drip", "/flood"):
        answer()
        while path == "/flood": connection.sendall(bytes(1 << 16))
        while True: connection.sendall(b"."); time.sleep(0.05)
    connection.close()
"""


def python(source):
    return Program(name="svc", argv=(sys.executable, "-IS", "-c", source), serve="$PORT")


def trial(*requests, **fields):
    return Trial(cases=tuple(Case("request", text, 1) for text in requests), **fields)


def capture(*requests, source=SERVICE, **fields):
    [only] = capture_all([(python(source), trial(*requests, **fields))], jobs=1)
    return only


def test_parallel_trials_each_talk_to_their_own_fresh_service_in_order():
    runs = [(python(SERVICE), trial("GET /count", "GET /count", env=(("NAME", f"n{n}"),))) for n in range(8)]
    bodies = [[response.body for response in seen.responses] for seen in capture_all(runs, jobs=8)]
    assert bodies == [[b"n%d 1" % n, b"n%d 2" % n] for n in range(8)]


def test_a_request_arrives_as_written_and_a_redirect_is_not_followed():
    seen = capture('POST /echo {"a": 1}\nX-Id: 7', "GET /away", "GET /count")
    assert seen.responses[0].body == (
        b"POST /echo HTTP/1.1\r\nHost: 127.0.0.1:<port>\r\nAccept: */*\r\nConnection: close\r\n"
        b'Content-Length: 8\r\nX-Id: 7\r\nContent-Type: application/json\r\n\r\n{"a": 1}'
    )
    assert seen.responses[1] == Response(status=302, headers=(("location", "http://127.0.0.1:<port>/count"),))
    assert seen.responses[2].body == b" 3"


def test_time_and_transport_leave_no_mark():
    headers = (
        ("content-encoding", "gzip"),
        ("content-type", "text/plain; charset=utf-8"),
        ("x-b", "2"),
        ("x-b", "1"),
    )
    assert capture("GET /dressed").responses == (Response(status=200, headers=headers, body=b"plain"),)


def test_the_port_is_hidden_but_data_that_happens_to_equal_it_is_not():
    assert capture("GET /port").responses[0].body == b"[<port>]"
    assert capture("GET /numbers").responses[0].body == b" ".join(b"%d" % n for n in range(40000))


def test_files_written_at_shutdown_and_leftover_processes_are_seen():
    seen = capture("GET /litter")
    assert [(file.path, file.content) for file in seen.files] == [("bye", b"localhost:<port>")]
    assert (seen.processes, seen.trouble) == (("sleep",), "")


def test_a_daemon_is_waited_for_and_counts_as_left_running():
    seen = capture("GET /count", source=f"import os\nif os.fork(): os._exit(0)\nos.setsid()\n{SERVICE}")
    assert (seen.responses[0].body, len(seen.processes), seen.trouble) == (b" 1", 1, "")


def test_a_service_that_ignores_the_signal_is_killed(monkeypatch):
    monkeypatch.setattr(session, "_GRACE_SECONDS", 0.1)
    seen = capture("GET /stubborn")
    assert (seen.responses[0].status, seen.processes, seen.trouble) == (200, (), "")


@pytest.mark.parametrize(
    ("path", "reason"),
    [
        ("/die", "out of cheese"),
        ("/short", "broke off"),
        ("/garbage", "not HTTP"),
        ("/bad-header", "a bad header"),
        ("/unknown", "closed the connection"),
    ],
)
def test_a_broken_answer_is_trouble_that_names_the_request(path, reason):
    seen = capture("GET /count", f"GET {path}", "GET /count")
    assert reason in seen.trouble and f"GET {path}" in seen.trouble and "listening on <port>" in seen.trouble
    assert (seen.responses[0].status, seen.responses[2].status) == (200, None)


def test_a_service_that_exits_at_once_is_trouble_with_its_last_words():
    seen = capture("GET /", source="raise SystemExit('no database')")
    assert "status 1" in seen.trouble and "no database" in seen.trouble and not seen.timed_out


def test_a_service_that_never_listens_answers_or_finishes_times_out():
    runs = [(python(SERVICE), trial(f"GET {path}", timeout=1.5)) for path in ("/hang", "/drip")]
    runs.append((python("import time; time.sleep(60)"), trial("GET /", timeout=0.5)))
    hang, drip, deaf = capture_all(runs, jobs=3)
    assert hang.timed_out and drip.timed_out and deaf.timed_out
    assert "did not listen" in deaf.trouble


@pytest.mark.parametrize("path", ["/flood", "/bomb"])
def test_an_endless_body_is_cut(path):
    seen = capture(f"GET {path}")
    assert seen.cut == ("response",) and len(seen.responses[0].body) <= 16 * 2**20


@pytest.mark.parametrize("has_proc", [True, False])
def test_a_stranger_that_takes_the_port_gets_no_connection(monkeypatch, tmp_path, has_proc):
    if not has_proc:
        need("lsof")
        monkeypatch.setattr(session, "_PROC", tmp_path)
    assert capture("GET /count").responses[0].body == b" 1"
    with socket.create_server(("127.0.0.1", 0)) as stranger:
        port = stranger.getsockname()[1]
        monkeypatch.setattr(session, "free_port", lambda: nullcontext(port))
        seen = capture("GET /", source="import time; time.sleep(60)")
        stranger.setblocking(False)
        with pytest.raises(BlockingIOError):
            stranger.accept()
    assert "did not start" in seen.trouble and seen.responses == (Response(status=None),)


def test_a_claimed_port_is_not_handed_out_again(monkeypatch):
    with session.free_port() as port:
        monkeypatch.setattr(session, "_PORTS", [port])
        monkeypatch.setattr(session, "_TRIES", 1)
        with pytest.raises(session.OwedError, match="no port"), session.free_port():
            pass


ORIGINAL = """
import http.server, json, sys
notes = []
class Handler(http.server.BaseHTTPRequestHandler):
    def reply(self, status, value):
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(value).encode())
    def do_GET(self):
        self.reply(200, notes) if self.path == "/notes" else self.reply(404, {"error": "not found"})
    def do_POST(self):
        try:
            notes.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        except ValueError:
            return self.reply(400, {"error": "bad json"})
        self.reply(201, {"id": len(notes)})
http.server.HTTPServer(("127.0.0.1", int(sys.argv[2])), Handler).serve_forever()
"""
REBUILD = """
const notes = [];
function route(request, body) {
  if (request.method === "GET") return request.url === "/notes" ? [200, notes] : [404, {error: "not found"}];
  try { return [201, {id: notes.push(JSON.parse(body))}]; } catch { return [400, {error: "bad json"}]; }
}
require("http").createServer((request, response) => {
  let body = "";
  request.on("data", chunk => body += chunk).on("end", () => {
    const [status, value] = route(request, body);
    response.writeHead(status, {"content-type": "application/json"}).end(JSON.stringify(value));
  });
}).listen(process.env.PORT, "localhost");
"""
CRITERIA = """
## Completion Criteria
### Rule: notes — Notes are kept
Owner: notes.js::route

Scenario: kept
  Request: POST /notes {"text": "milk"}
  Request: GET /notes
  Format: json
Scenario: missing
  Kind: negative
  Request: GET /nowhere
  Format: json
Scenario: broken
  Kind: malformed
  Request: POST /notes {"text":
  Format: json
"""


def test_an_honest_port_to_node_is_ready_and_a_wrong_status_fails(project):
    need("node")
    project.write("notes.py", ORIGINAL)
    project.write("notes.js", REBUILD)
    front = "program: notes\noriginal: python3 ./notes.py\nrebuild: node ./notes.js\nserve: --port $PORT"
    project.spec(CRITERIA, front)
    assert project.owed("record", SPEC).code == 0
    recording = project.read("specs/task.evidence.jsonl")
    assert project.owed("record", SPEC, "--all").code == 0
    assert project.read("specs/task.evidence.jsonl") == recording

    honest = project.lifecycle()
    assert (honest.code, honest.json["ledger"]["status"]) == (0, "ready"), honest

    project.replace("notes.js", "[400,", "[500,")
    assert project.lifecycle().verdicts == {"kept": "pass", "missing": "pass", "broken": "fail"}
