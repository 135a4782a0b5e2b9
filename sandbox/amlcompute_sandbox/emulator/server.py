"""Serves the emulator over HTTPS, on a free port of 127.0.0.1."""

import socket
import sys
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from .azure import Azure
from .messages import NoAnswer, Request
from .tls import create_server_context


class Emulator(ThreadingHTTPServer):
    """An HTTPS server for an `Azure`, which serves for the duration of a `with` block.

    Clients connect to `url`, and must trust the CA certificate in the file `authority`.
    """

    request_queue_size = 1024
    block_on_close = False

    def __init__(self, azure: Azure) -> None:
        super().__init__(("127.0.0.1", 0), _RequestHandler)
        self.azure = azure
        self.host = f"127.0.0.1:{self.server_address[1]}"
        self.url = f"https://{self.host}"
        self.closing = threading.Event()
        """Set at shutdown, to wake the requests that are being delayed."""
        self._certificate_folder = tempfile.TemporaryDirectory(prefix="amlcompute-sandbox-")
        self._tls_context, self.authority = create_server_context(Path(self._certificate_folder.name))

    def __enter__(self) -> "Emulator":
        threading.Thread(target=self.serve_forever, kwargs={"poll_interval": 0.02}, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.closing.set()
        self.shutdown()
        self.server_close()
        self._certificate_folder.cleanup()

    def get_request(self) -> tuple[socket.socket, Any]:
        connection, address = self.socket.accept()
        # Leave the handshake to the connection's own thread, so that a slow client cannot block the others.
        tls_connection = self._tls_context.wrap_socket(connection, server_side=True, do_handshake_on_connect=False)
        return tls_connection, address

    def handle_error(self, request: Any, client_address: Any) -> None:
        # An OSError means that the client disconnected, which needs no traceback.
        if not isinstance(sys.exc_info()[1], OSError):
            super().handle_error(request, client_address)


class _RequestHandler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    wbufsize = -1  # Buffer writes, so that a response's headers and body are sent together.
    server: Emulator

    def _serve(self) -> None:
        request = self._read_request()
        self.server.closing.wait(self.server.azure.cloud.latency_seconds)
        try:
            status, headers, content = self.server.azure.handle(request)
        except NoAnswer as no_answer:
            self.server.closing.wait(no_answer.seconds)
            self.close_connection = True
            return
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.send_header("content-length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_PUT = do_POST = do_PATCH = do_DELETE = _serve

    def _read_request(self) -> Request:
        content_length = int(self.headers.get("content-length") or 0)
        content = self.rfile.read(content_length)
        headers = {name.lower(): value for name, value in self.headers.items()}
        host = headers.get("host", self.server.host)
        return Request(self.command, f"https://{host}{self.path}", headers, content)

    def log_message(self, format: str, *args: Any) -> None:
        """Log nothing: the terminal belongs to the user's command."""
