"""ASGI middleware that keeps web pages and other users away from a server on loopback."""

import base64
import secrets

from starlette.datastructures import Headers
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

_LOOPBACK_HOSTS = ("127.0.0.1", "localhost", "[::1]")
"""These hosts are accepted on any port, since an ssh tunnel may change the port."""
_CHALLENGE = {"WWW-Authenticate": 'Basic realm="peerscope"'}


def local_only(app: ASGIApp) -> ASGIApp:
    """Refuse a request for another host name, or from a page that this server did not send.

    The Host check stops DNS rebinding. The Origin check stops a page from using the browser's saved
    login. Another local port counts as another origin, since any local user can serve a page there.
    """

    async def same_origin(scope: Scope, receive: Receive, send: Send) -> None:
        handler = app
        if scope["type"] != "lifespan":
            headers = Headers(scope=scope)
            if headers.get("origin") not in (None, f"http://{headers['host']}"):
                handler = PlainTextResponse("This server refuses other sites' requests.", 403)
        await handler(scope, receive, send)

    return TrustedHostMiddleware(same_origin, _LOOPBACK_HOSTS, www_redirect=False)


def with_login(app: ASGIApp, login: str) -> ASGIApp:
    """Ask for `user:password`, by HTTP basic authentication, on every path but `/health`."""
    expected = b"Basic " + base64.b64encode(login.encode())

    async def authenticate(scope: Scope, receive: Receive, send: Send) -> None:
        handler = app
        if scope["type"] != "lifespan" and scope["path"] != "/health":
            credentials = dict(scope["headers"]).get(b"authorization", b"")
            if not secrets.compare_digest(credentials, expected):
                message = "This server needs the login in the workspace's login.txt."
                handler = PlainTextResponse(message, 401, _CHALLENGE)
        await handler(scope, receive, send)

    return authenticate
