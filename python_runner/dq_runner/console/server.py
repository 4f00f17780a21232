"""Serves the console until it is interrupted."""

import errno
import logging
import socket
from collections.abc import Callable

from waitress.server import create_server

from dq_runner.console import jobs
from dq_runner.console.access import Access
from dq_runner.console.app import create_app
from dq_runner.errors import DqError
from dq_runner.workflows.workspace import Workspace


def listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise DqError(f"Port {port} is in use. Choose another with --port; --port 0 takes any free one.") from None
        raise DqError(f"Cannot listen on {host}, port {port} ({error.strerror}). Check --host and --port.") from None


def serve(workspace: Workspace, access: Access, listening: socket.socket, on_ready: Callable[[], None]) -> None:
    logging.getLogger("waitress").setLevel(logging.ERROR)
    jobs.prepare()
    app = create_app(workspace, access, listening.getsockname()[1])
    server = create_server(app, sockets=[listening], threads=8, ident="dq", max_request_body_size=2**22)
    try:
        on_ready()
        server.run()
    finally:
        jobs.stop_all()
