"""The server over Streamable HTTP: who may reach it, and whose workspace each request uses."""

import ipaddress
import socket
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from urllib.parse import urlsplit

import uvicorn
from mcp.server.auth.middleware.bearer_auth import BearerAuthBackend, RequireAuthMiddleware
from mcp.server.auth.provider import AccessToken
from mcp.server.streamable_http_manager import StreamableHTTPASGIApp, StreamableHTTPSessionManager
from mcp.server.transport_security import TransportSecurityMiddleware, TransportSecuritySettings
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.middleware.authentication import AuthenticationMiddleware
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from roomwright.errors import Refusal, refuse_if
from roomwright.server import loading
from roomwright.server.app import SECONDS_BETWEEN_SWITCHES, build_server
from roomwright.server.guidance import INSTRUCTIONS
from roomwright.server.tokens import Tokens
from roomwright.server.transfers import transfer
from roomwright.tools import Workspace

LOOPBACK = ("127.0.0.1", "localhost", "[::1]")
MOST_SESSIONS = 1000
ON_FILES = (
    "Paths are on the server. Beside its /mcp, and with the same token, HTTP PUT /files?path=NAME sends it a file, "
    "which tools then take as NAME; GET /files?path=PATH fetches one that a tool returned."
)


@dataclass(frozen=True)
class Site:
    """Where the server listens, the other addresses that clients know it by, and who may use it."""

    host: str = "127.0.0.1"
    port: int = 8765
    url: Sequence[str] = ()
    tokens: Path | None = None

    @property
    def name(self) -> str:
        return f"[{self.host}]" if ":" in self.host else self.host

    def _address(self) -> ipaddress.IPv4Address | ipaddress.IPv6Address:
        try:
            return ipaddress.ip_address("127.0.0.1" if self.host == "localhost" else self.host)
        except ValueError:
            raise Refusal("--host is an IP address of this machine. Give the name that clients use as --url.") from None

    def security(self) -> TransportSecuritySettings:
        """The Host and Origin headers to accept. Refuses a site that would be open to others."""
        if not 0 <= self.port < 2**16:
            raise Refusal("--port is from 0 to 65535.")
        address, urls = self._address(), [urlsplit(url) for url in self.url]
        if not self.tokens and (urls or not address.is_loopback):
            raise Refusal("A server that other machines can reach needs --tokens FILE. `roomwright token` makes one.")
        if address.is_unspecified and not urls:
            raise Refusal(f"--host {self.host} needs --url, the address that clients use, to check requests against.")
        refuse_if(
            f"--url {url.geturl()} should be like https://rooms.example.org or http://192.0.2.7:8765."
            for url in urls
            if url.scheme not in ("http", "https") or not url.hostname or "@" in url.netloc or "*" in url.netloc
        )
        own = [*LOOPBACK, *[self.name] * (not address.is_unspecified)]
        sites = [("http", f"{name}{port}") for name in own for port in ("", ":*")]
        # Clients leave a scheme's usual port out of their headers.
        sites += [(url.scheme, url.netloc.removesuffix(":443" if url.scheme == "https" else ":80")) for url in urls]
        return TransportSecuritySettings(
            allowed_hosts=[host for _, host in sites], allowed_origins=[f"{scheme}://{host}" for scheme, host in sites]
        )


@dataclass
class _HeaderCheck:
    """The library's check of Host and Origin, before every route and not /mcp alone."""

    app: ASGIApp
    settings: TransportSecuritySettings

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        check = TransportSecurityMiddleware(self.settings).validate_request
        rejection = await check(Request(scope)) if scope["type"] == "http" else None
        await (rejection or self.app)(scope, receive, send)


@dataclass
class _Verifier:
    tokens: Tokens

    async def verify_token(self, token: str) -> AccessToken | None:
        name = self.tokens.holder(token)
        return AccessToken(token=token, client_id=name, scopes=[]) if name else None


def build_app(workspace: Workspace, site: Site) -> Starlette:
    """With tokens, each user has a workspace of their own inside `workspace`, and can reach nothing else."""
    middleware = [Middleware(_HeaderCheck, site.security())]
    guard = [Middleware(RequireAuthMiddleware, [])] if site.tokens else []
    if site.tokens:
        if workspace.allowed:
            raise Refusal("--allow would share its folders among all tokens. Leave it out: users send files to /files.")
        if not (tokens := Tokens(site.tokens)).digests():
            raise Refusal(f"{site.tokens} holds no token. `roomwright token` adds one.")
        middleware.append(Middleware(AuthenticationMiddleware, BearerAuthBackend(_Verifier(tokens))))

    @cache
    def workspace_for(user: str) -> Workspace:
        folder = workspace.folder / "users" / user
        return Workspace(folder, (), workspace.device, workspace.checkpoint, turns=workspace.turns)

    def workspace_of(request: Request | None) -> Workspace:
        assert request is not None
        return workspace_for(request.user.username) if site.tokens else workspace

    async def files(request: Request) -> Response:
        return await transfer(request, workspace_of(request))

    server = build_server(lambda context: workspace_of(context.request), f"{INSTRUCTIONS}\n{ON_FILES}")
    sessions = StreamableHTTPSessionManager(server, max_sessions=MOST_SESSIONS)
    routes = [
        Route("/mcp", StreamableHTTPASGIApp(sessions), middleware=guard),
        Route("/files", files, methods=["GET", "PUT"], middleware=guard),
    ]
    return Starlette(routes=routes, middleware=middleware, lifespan=lambda app: sessions.run())


def serve_http(workspace: Workspace, site: Site) -> None:
    app = build_app(workspace, site)
    family = socket.AF_INET6 if ":" in site.host else socket.AF_INET
    # Bound here, so that a port in use is reported at once and port 0 can be reported at all.
    with socket.create_server((site.host, site.port), family=family) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        loading.load(loading.EVERYTHING)
        sys.setswitchinterval(SECONDS_BETWEEN_SWITCHES)
        print(f"Serving MCP at http://{site.name}:{listener.getsockname()[1]}/mcp", flush=True)
        config = uvicorn.Config(app, log_level="warning", ws="none", timeout_keep_alive=75, timeout_graceful_shutdown=5)
        uvicorn.Server(config).run([listener])
