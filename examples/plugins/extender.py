"""An extender on 127.0.0.1:8888 that keeps pods off general-00, and likes nodes by the last digit of their name."""

import json
from http.server import BaseHTTPRequestHandler, HTTPServer


class Extender(BaseHTTPRequestHandler):
    def do_POST(self):
        names = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["NodeNames"]
        if self.path.endswith("/filter"):
            failed = {name: "kept for maintenance" for name in names if name == "general-00"}
            answer = {"NodeNames": [name for name in names if name not in failed], "FailedNodes": failed}
        else:
            answer = [{"Host": name, "Score": int(name[-1]) if name[-1].isdigit() else 0} for name in names]
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())

    def log_message(self, *_):
        pass


if __name__ == "__main__":
    HTTPServer(("127.0.0.1", 8888), Extender).serve_forever()
