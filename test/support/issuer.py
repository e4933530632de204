"""An OpenID Connect issuer on loopback."""

import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import jwt
from cryptography.hazmat.primitives.asymmetric import ec


class Issuer(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Documents)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.key, self.key_id = ec.generate_private_key(ec.SECP256R1()), "first"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def token(self, **claims):
        usual = {"iss": self.url, "aud": "drone-mcp", "sub": "someone", "exp": time.time() + 600}
        return jwt.encode(usual | claims, self.key, "ES256", {"kid": self.key_id})


class _Documents(BaseHTTPRequestHandler):
    def do_GET(self):
        issuer = self.server
        key = jwt.algorithms.ECAlgorithm.to_jwk(issuer.key.public_key(), as_dict=True)
        keys = {"keys": [key | {"kid": issuer.key_id}]}
        discovery = {"issuer": issuer.url, "jwks_uri": f"{issuer.url}/keys"}
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(keys if self.path == "/keys" else discovery).encode())

    def log_message(self, *_):
        pass
