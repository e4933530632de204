"""An HTTP proxy in front of a station, which records requests and loses what it is told to."""

import http.client
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class LossyProxy(ThreadingHTTPServer):
    """`fates` holds what happens to the next requests. After those, all pass.

    A fate is "pass", "lose request", "lose reply", "reply 504" (after passing the request on),
    "hang up early" (once `hang_up` is set), or "lose reply and close" (for good).
    """

    def __init__(self, station_port):
        super().__init__(("127.0.0.1", 0), _Relay)
        self.station_port = station_port
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.fates, self.requests = [], []
        self.hang_up = threading.Event()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Relay(BaseHTTPRequestHandler):
    def do_GET(self):
        proxy = self.server
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        proxy.requests.append((self.command, self.path, self.headers.get("Idempotency-Key")))
        fate = proxy.fates.pop(0) if proxy.fates else "pass"
        if fate == "lose request":
            return
        station = http.client.HTTPConnection("127.0.0.1", proxy.station_port, timeout=60)
        station.request(self.command, self.path, body, dict(self.headers))
        if fate == "hang up early":
            proxy.hang_up.wait(60)
            station.close()
            return
        response = station.getresponse()
        answer = response.read()
        station.close()
        if fate == "pass":
            self.send_response(response.status)
            self.send_header("Content-Type", response.getheader("Content-Type"))
            self.end_headers()
            self.wfile.write(answer)
        elif fate == "reply 504":
            self.send_error(504)
        elif fate == "lose reply and close":
            proxy.shutdown()
            proxy.socket.close()

    do_POST = do_GET  # noqa: N815

    def log_message(self, *_):
        pass
