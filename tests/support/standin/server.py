"""The stand-in's two hosts, with a log of requests and a way to inject faults."""

import json
import threading
from email.utils import format_datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

from standin.api import FILES, PASSWORD, USERNAME, Api, Request


class StandIn(Api):
    def __init__(self, *sites):
        super().__init__(*sites)
        self.log = []
        """Each request with the status that it got."""
        self.closing = threading.Event()
        self._faults = []
        self._hosts = {
            api: ThreadingHTTPServer(("127.0.0.1", 0), _handler(self, api)) for api in (1, 2)
        }

    def __enter__(self):
        for host in self._hosts.values():
            host.handle_error = lambda *_: None  # Clients get killed on purpose.
            threading.Thread(target=host.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *error):
        self.closing.set()
        for host in self._hosts.values():
            host.shutdown()
            host.server_close()

    def environment(self):
        v1, v2 = (f"http://127.0.0.1:{host.server_port}" for host in self._hosts.values())
        return {
            "OPENREVIEW_API_BASEURL": v1,
            "OPENREVIEW_API_BASEURL_V2": v2,
            "OPENREVIEW_USERNAME": USERNAME,
            "OPENREVIEW_PASSWORD": PASSWORD,
            "no_proxy": "127.0.0.1",
        }

    def inject(self, when, fault, times=1):
        """`fault(request, reply)` replaces the reply to requests that `when` picks."""
        self._faults.append([when, fault, times])

    def heal(self):
        """Remove the faults, and return how many never fired."""
        left, self._faults = sum(times == 1 for _, _, times in self._faults), []
        return left

    def downloads(self):
        """Return the ids of each request for files that was answered."""
        return [
            request.ids for request, status in self.log if request.path in FILES and status == 200
        ]

    def respond(self, request):
        reply = self.answer(request)
        for fault in self._faults:
            if fault[2] and fault[0](request):
                fault[2] -= 1
                reply = fault[1](request, reply)
                break
        self.log.append((request, reply and reply.status))
        return reply


def _handler(standin, api):
    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def do_GET(self):
            self._serve(dict(parse_qsl(urlsplit(self.path).query)))

        def do_POST(self):
            self._serve(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))

        def _serve(self, params):
            token = self.headers.get("Authorization", "").removeprefix("Bearer ")
            reply = standin.respond(Request(api, urlsplit(self.path).path, params, token))
            self.close_connection = reply is None or reply.send_only is not None
            if reply:
                self.send_response_only(reply.status)
                usual = {"Content-Type": reply.kind, "Content-Length": len(reply.body)}
                date = {"Date": format_datetime(standin.now, usegmt=True)}
                for name, value in (usual | date | reply.headers).items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(reply.body[: reply.send_only])

    return Handler
