"""An HTTP proxy on loopback that makes the test's S3 server behave like a lesser or stricter one.

A rule is a function of a request. It may change the request, and may answer in the server's place.
"""

import http.client
import threading
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, quote, unquote, urlsplit

from botocore.auth import S3SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials

from tests import servers


@dataclass
class Request:
    method: str
    path: str
    headers: dict[str, str]  # by their names in lower case
    body: bytes

    @property
    def key(self):
        return unquote(urlsplit(self.path).path)[1:].partition("/")[2]

    @property
    def query(self):
        return dict(parse_qsl(urlsplit(self.path).query, keep_blank_values=True))

    @property
    def part(self):
        """The number of the part that this request sends or copies, or 0."""
        return int(self.query.get("partNumber", 0))

    @property
    def copies(self):
        return "x-amz-copy-source" in self.headers

    @property
    def completes(self):
        return self.method == "POST" and "uploadId" in self.query


def error(status, code):
    return status, {}, f"<Error><Code>{code}</Code><Message>{code}</Message></Error>".encode()


def rejects_conditions(request):
    if "if-none-match" in request.headers:
        return error(501, "NotImplemented")


def ignores_conditions(request):
    request.headers.pop("if-none-match", None)


def rejects_checksums(request):
    if any("checksum" in name or name == "x-amz-trailer" for name in request.headers):
        return error(400, "InvalidArgument")


def rejects_part_copies(request):
    if request.part and request.copies:
        return error(400, "NotImplemented")


def ignores_part_copies(request):
    """The request becomes an upload of no bytes."""
    if request.part:
        request.headers = {name: value for name, value in request.headers.items() if "copy" not in name}


def scoped_to(proxy, *folders):
    """A login for `folder/*`. With no right to list the whole bucket, it is denied missing keys too."""

    def rule(request):
        name = request.key or request.query.get("prefix", "")
        if not name.startswith(tuple(f"{folder.key}/" for folder in folders)):
            return error(403, "AccessDenied")
        if not request.key and "uploads" in request.query:
            return error(403, "AccessDenied")
        if request.key and request.method in ("GET", "HEAD") and not request.query:
            reply = proxy.forward(request)
            return error(403, "AccessDenied") if reply[0] == 404 else reply

    return rule


class Proxy(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self, upstream):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.upstream, self.rules, self.requests = upstream, [], []
        self.url = f"http://127.0.0.1:{self.server_port}"

    def answer(self, request):
        self.requests.append(request)
        return next(filter(None, (rule(request) for rule in self.rules)), None) or self.forward(request)

    def forward(self, request):
        """The server's own reply. The request is signed again, as a rule may have changed it."""
        headers = {name: value for name, value in request.headers.items() if name not in ("host", "expect")}
        signed = AWSRequest(request.method, self.upstream + request.path, headers, request.body)
        S3SigV4Auth(Credentials(servers.KEY, servers.SECRET), "s3", "us-east-1").add_auth(signed)
        with closing(http.client.HTTPConnection(urlsplit(self.upstream).netloc)) as server:
            server.request(request.method, request.path, request.body, dict(signed.headers))
            reply = server.getresponse()
            return reply.status, dict(reply.getheaders()), reply.read()

    def unfinished_uploads(self, folder):
        request = Request("GET", f"/{folder.bucket}?prefix={quote(folder.key, safe='')}&uploads=", {}, b"")
        status, _, body = self.forward(request)
        assert status == 200
        return body.count(b"<Upload>")


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def respond(self):
        sent = {name.lower(): value for name, value in self.headers.items()}
        request = Request(self.command, self.path, sent, self.rfile.read(int(sent.get("content-length", 0))))
        status, headers, body = self.server.answer(request)
        headers.pop("Transfer-Encoding", None)
        with suppress(ConnectionError):
            self.send_response_only(status)
            for name, value in ({"Content-Length": len(body)} | headers).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(b"" if self.command == "HEAD" else body)

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = respond


@contextmanager
def s3_proxy(upstream):
    with Proxy(upstream) as proxy:
        threading.Thread(target=proxy.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield proxy
        finally:
            proxy.shutdown()
