"""post.py LOG CERTIFICATE KEY: a mail server and a webhook on loopback.

Port 2525 takes any mail, 2587 wants STARTTLS and the password "s3cret", and 8025 is the webhook.
Each message becomes a line of JSON in LOG.
"""
import email
import email.policy
import http.server
import json
import ssl
import sys

from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

LOG, CERTIFICATE, KEY = sys.argv[1:]


def note(**fields):
    with open(LOG, "a") as log:
        log.write(json.dumps(fields) + "\n")


class Mailbox:
    async def handle_DATA(self, server, session, envelope):
        message = email.message_from_bytes(envelope.content, policy=email.policy.default)
        note(to=" ".join(envelope.rcpt_tos), sender=envelope.mail_from, subject=str(message["Subject"]),
             headers=message.keys(), body=message.get_body(["plain"]).get_content(), tls=session.ssl is not None,
             attachments={part.get_filename(): part.get_content() for part in message.iter_attachments()})
        return "250 OK"


class Webhook(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        note(to=self.path, **json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        self.send_response(204)
        self.end_headers()


def check_password(server, session, envelope, mechanism, given):
    return AuthResult(success=(given.login, given.password) == (b"cluster", b"s3cret"), handled=False)


context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
context.load_cert_chain(CERTIFICATE, KEY)
Controller(Mailbox(), hostname="127.0.0.1", port=2525, ready_timeout=60).start()
Controller(Mailbox(), hostname="127.0.0.1", port=2587, ready_timeout=60, tls_context=context,
           require_starttls=True, auth_required=True, authenticator=check_password).start()
server = http.server.HTTPServer(("127.0.0.1", 8025), Webhook)
open(LOG, "a").close()
server.serve_forever()
