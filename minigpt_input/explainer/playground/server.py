"""The playground's HTTP server, which answers only its own page on this machine."""

import json
import select
import socket
import sys
from collections.abc import Sequence
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from socketserver import TCPServer

from minigpt_input.checks import check_integer
from minigpt_input.errors import InputError, MiniGPTError, Option
from minigpt_input.explainer.playground.form import MAX_CHARACTERS, Form, render_error
from minigpt_input.explainer.playground.tabs import VIEWS, render_home, warm_up
from minigpt_input.tokenizers.base import Tokenizer, check_is_tokenizer
from minigpt_input.tokenizers.bpe import BPETokenizer
from minigpt_input.tokenizers.words import WordTokenizer

ADDRESS = "127.0.0.1"
MAX_REQUEST_BYTES = 2 << 20  # whatever the page sends fits, even at six bytes of JSON a character


class Playground(ThreadingHTTPServer):
    """Listens from the start, on a free port by default. `serve_forever()` answers requests."""

    def __init__(self, tokenizers: Sequence[Tokenizer], port: int = 0) -> None:
        if not isinstance(tokenizers, Sequence) or isinstance(tokenizers, str) or not tokenizers:
            raise InputError("the playground needs a list of at least one tokenizer")
        for tokenizer in tokenizers:
            check_is_tokenizer(tokenizer, BPETokenizer, WordTokenizer)
            warm_up(tokenizer)
        self.tokenizers = list(tokenizers)
        self.home = render_home(tokenizers)
        try:
            super().__init__((ADDRESS, check_integer("port", port, 0, 65535)), _Handler)
        except OSError as error:
            raise InputError(
                f"cannot listen on port {port}: {error.strerror}; choose another, or ",
                Option("port", 0),
                " for any",
            ) from error

    def server_bind(self) -> None:
        TCPServer.server_bind(self)  # HTTPServer's version would also ask DNS for our name
        self.server_port = self.server_address[1]

    @property
    def url(self) -> str:
        return f"http://{ADDRESS}:{self.server_port}/"

    def handle_error(self, request: object, client_address: object) -> None:
        """A browser that hangs up is no news."""
        if not isinstance(sys.exception(), ConnectionError):
            super().handle_error(request, client_address)  # type: ignore[arg-type]


class _RefusalError(Exception):
    """Its arguments are an HTTP status and a message."""


class _Handler(BaseHTTPRequestHandler):
    server: Playground
    timeout = 10  # seconds that a silent client may hold a thread
    disable_nagle_algorithm = True

    def do_GET(self) -> None:
        try:
            self._check_sender()
            html = self._get() if self.command == "GET" else self._post()
        except _RefusalError as refusal:
            self._send(*refusal.args)
        else:
            self._send(HTTPStatus.OK, html, "html")

    do_POST = do_GET

    def _check_sender(self) -> None:
        """Another site can point its own name at 127.0.0.1, or have a browser post to us."""
        host = self.headers.get("Host", "")
        # Any port will do, so that a tunnel from another port works.
        if host.partition(":")[0].lower() not in (ADDRESS, "localhost"):
            raise _RefusalError(HTTPStatus.FORBIDDEN, f"open the playground at {self.server.url}")
        if self.headers.get("Origin", f"http://{host}") != f"http://{host}":
            raise _RefusalError(HTTPStatus.FORBIDDEN, "only the playground's own page may call it")

    def _get(self) -> str:
        if self.path.partition("?")[0] != "/":
            raise _RefusalError(HTTPStatus.NOT_FOUND, "the playground has only one page")
        return self.server.home

    def _post(self) -> str:
        body = self._body()
        if (view := VIEWS.get(self.path)) is None:
            raise _RefusalError(HTTPStatus.NOT_FOUND, f"the views are {', '.join(VIEWS)}")
        try:
            values = json.loads(body)
        except ValueError, RecursionError:
            values = None
        if not isinstance(values, dict):
            raise _RefusalError(HTTPStatus.BAD_REQUEST, "the request must be a JSON object")
        try:
            return view(Form(values, self.server.tokenizers, self._stop_if_abandoned))
        except MiniGPTError as error:  # half-typed input is an everyday state of the page
            return render_error(error)

    def _stop_if_abandoned(self) -> None:
        """The page hangs up when it sends a newer request, which should not wait for this one."""
        is_readable = select.select([self.connection], [], [], 0)[0]
        if is_readable and not self.connection.recv(1, socket.MSG_PEEK):
            raise ConnectionAbortedError

    def _body(self) -> bytes:
        try:
            length = int(self.headers.get("Content-Length", ""))
        except ValueError:
            length = -1
        if length < 0:
            raise _RefusalError(HTTPStatus.LENGTH_REQUIRED, "the request must state its length")
        if length > MAX_REQUEST_BYTES:
            raise _RefusalError(
                HTTPStatus.REQUEST_ENTITY_TOO_LARGE,
                f"the request is over {MAX_REQUEST_BYTES:,} bytes; "
                f"the playground takes up to {MAX_CHARACTERS:,} characters",
            )
        return self.rfile.read(length)

    def _send(self, status: HTTPStatus, text: str, kind: str = "plain") -> None:
        body = text.encode(errors="backslashreplace")
        self.send_response(status)
        self.send_header("Content-Type", f"text/{kind}; charset=utf-8")
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Cache-Control", "no-store")
        self.send_header("X-Content-Type-Options", "nosniff")
        self.send_header("X-Frame-Options", "DENY")
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: object) -> None:
        """Every keystroke is a request, so none is logged."""
