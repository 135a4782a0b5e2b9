"""Runs the gRPC server of a stand-in Pulumi plugin."""

import contextlib
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import grpc


def serve(register: Callable[[Any], None]) -> None:
    """Serve on a loopback port until the Pulumi CLI sends SIGINT, then return without printing anything.

    `register` adds the plugin's service to the server. The CLI reads the port from the first line of standard output.
    """
    server = grpc.server(ThreadPoolExecutor(max_workers=64), options=[("grpc.max_receive_message_length", -1)])
    register(server)
    port = server.add_insecure_port("127.0.0.1:0")
    with contextlib.suppress(KeyboardInterrupt):
        server.start()
        print(port, flush=True)
        threading.Event().wait()
    server.stop(0)
