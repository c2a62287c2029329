"""The socket, and the web server on it."""

import ipaddress
import logging
import socket

import uvicorn
from starlette.types import ASGIApp

from bidaf.errors import BidafError

log = logging.getLogger(__name__)


def listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        cause = str(error.strerror).partition(" (")[0]
        raise BidafError(f"Cannot listen on {host}, port {port}: {cause}. Give another --port or --host.") from error


def serve(app: ASGIApp, listener: socket.socket) -> None:
    host, port, *_ = listener.getsockname()
    if not ipaddress.ip_address(host).is_loopback:
        log.warning("Anyone who can reach this address can read the documents through their answers.")
    log.info(f"Serving at http://{f'[{host}]' if ':' in host else host}:{port}/ (Ctrl-C stops it)")
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)  # or a reply's body waits 40 ms for its headers
    uvicorn.Server(uvicorn.Config(app, log_level="warning", proxy_headers=False)).run([listener])
