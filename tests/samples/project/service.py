import os
from http.server import BaseHTTPRequestHandler
from socketserver import TCPServer


class Echo(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(201)
        self.send_header("Content-Type", self.headers["Content-Type"])
        self.end_headers()
        self.wfile.write(body)


TCPServer(("127.0.0.1", int(os.environ["PORT"])), Echo).serve_forever()
