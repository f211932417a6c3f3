"""provider.py PORT: a stand-in for an institution's OpenID provider. It vouches for the address in the file "who"."""
import base64
import http.server
import json
import subprocess
import sys
import time
import urllib.parse
from pathlib import Path

ISSUER = f"http://127.0.0.1:{sys.argv[1]}"


def openssl(*words, data=b""):
    return subprocess.run(["openssl", *words], input=data, capture_output=True, check=True, timeout=60).stdout


def encode(data):
    return base64.urlsafe_b64encode(data if isinstance(data, bytes) else json.dumps(data).encode()).rstrip(b"=").decode()


def token():
    who = Path("who").read_text().strip()
    text = encode({"alg": "RS256"}) + "." + encode({"iss": ISSUER, "aud": "tarn", "sub": who, "email": who, "exp": int(time.time()) + 600})
    return text + "." + encode(openssl("dgst", "-sha256", "-sign", "provider.key", data=text.encode()))


class Provider(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        path, _, query = self.path.partition("?")
        asked = dict(urllib.parse.parse_qsl(query))
        self.rfile.read(int(self.headers["Content-Length"] or 0))
        self.send_response(302 if path == "/authorize" else 200)
        if path == "/authorize":
            self.send_header("Location", asked["redirect_uri"] + "?" + urllib.parse.urlencode({"code": "c", "state": asked["state"]}))
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps({
            "/keys": {"keys": [{"kty": "RSA", "alg": "RS256", "e": "AQAB", "n": encode(MODULUS)}]},
            "/token": {"access_token": "a", "token_type": "Bearer", "id_token": token()},
        }.get(path, {"issuer": ISSUER, "authorization_endpoint": ISSUER + "/authorize", "token_endpoint": ISSUER + "/token",
                     "jwks_uri": ISSUER + "/keys", "id_token_signing_alg_values_supported": ["RS256"]})).encode())

    do_POST = do_GET


openssl("genrsa", "-out", "provider.key", "2048")
MODULUS = bytes.fromhex(openssl("rsa", "-in", "provider.key", "-noout", "-modulus").decode().split("=")[1])
http.server.HTTPServer(("127.0.0.1", int(sys.argv[1])), Provider).serve_forever()
