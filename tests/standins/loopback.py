import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Loopback:
    """An HTTP server on a free port. A subclass answers each request in `answer(request, body)`."""

    def __enter__(self):
        answer = self.answer

        class Request(BaseHTTPRequestHandler):
            def do_POST(self):
                try:
                    answer(self, self.rfile.read(int(self.headers.get("Content-Length", 0))).decode())
                except ConnectionError:
                    self.close_connection = True

            def do_PUT(self):
                self.do_POST()

            def do_HEAD(self):
                self.do_POST()

            def do_GET(self):
                self.do_POST()

            def begin(self, status, content_type):
                self.send_response(status)
                self.send_header("Content-Type", content_type)
                self.end_headers()

            def answer(self, status, value):
                self.begin(status, "application/json")
                self.wfile.write(json.dumps(value).encode())

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Request)
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()
