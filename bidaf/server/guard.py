"""Keeps other web sites out. Any page in the user's browser can send requests to a server on their machine."""

import ipaddress
from collections.abc import Sequence
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send


class SameSiteOnly:
    def __init__(self, app: ASGIApp, names: Sequence[str]) -> None:
        self._app, self._names = app, {"localhost", *map(str.lower, names)}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        fault = self._fault(Headers(scope=scope)) if scope["type"] != "lifespan" else None
        await (JSONResponse({"error": fault}, 403) if fault else self._app)(scope, receive, send)

    def _fault(self, headers: Headers) -> str | None:
        host = headers.get("host", "").lower()
        if not self._is_ours(host):
            return "This server does not go by the name in the Host header. Add that name with --allowed_hosts."
        if (origin := headers.get("origin")) and origin.lower() not in (f"http://{host}", f"https://{host}"):
            return "Requests from other sites' pages are refused."
        return None

    def _is_ours(self, host: str) -> bool:
        """A site can point its own name at this machine, but it cannot pass for an address."""
        try:
            name = urlsplit(f"//{host}").hostname or ""
            return name in self._names or bool(ipaddress.ip_address(name))
        except ValueError:
            return False
