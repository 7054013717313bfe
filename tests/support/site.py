"""A shop's site on an origin of its own, whose pages a test writes."""

from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread


class _Pages(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requested.append(self.path)
        self.send_response(200)
        self.send_header("Content-Type", "text/html; charset=utf-8")
        self.end_headers()
        body = self.server.pages.get(self.path, "")
        self.wfile.write(f'<!doctype html><html lang="en"><body>{body}'.encode())

    def log_message(self, *_):
        pass


class Site(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Pages)
        self.pages = {}
        self.requested = []

    def publish(self, path, body, host="127.0.0.1"):
        """Returns the address. Browsers take any `host` under .localhost to be this machine."""
        self.pages[path] = body
        return f"http://{host}:{self.server_port}{path}"


@contextmanager
def shop_site():
    with Site() as site:
        Thread(target=site.serve_forever, args=[0.05], daemon=True).start()
        yield site
        site.shutdown()
