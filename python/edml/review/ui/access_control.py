"""ASGI middleware that restricts access to the page."""

import secrets
from dataclasses import dataclass

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

_HEADERS = {
    # Vue compiles its templates in the page, which needs the two unsafe sources.
    "Content-Security-Policy": "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


@dataclass(frozen=True)
class AccessControl:
    """Accepts only requests with this server's Host and Origin, and `token` as the path prefix.

    Unlike a cookie, a path is not sent to other ports, and it works in a notebook's iframe.
    """

    app: ASGIApp
    port: int
    token: str

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:  # noqa: D102
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        if scope["type"] == "lifespan" or self._is_authorized(scope):
            await self.app(scope, receive, send_with_headers)
        elif scope["type"] == "websocket":
            await WebSocketClose()(scope, receive, send)
        else:
            response = PlainTextResponse("Open the whole link that edml printed.", 403)
            await response(scope, receive, send)

    def _is_authorized(self, scope: Scope) -> bool:
        headers = Headers(scope=scope)
        host, token = headers.get("host"), scope["path"].removeprefix("/").partition("/")[0]
        return (
            host in (f"127.0.0.1:{self.port}", f"localhost:{self.port}")
            and headers.get("origin") in (None, f"http://{host}")
            and secrets.compare_digest(token.encode(), self.token.encode())
        )
