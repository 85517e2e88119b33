"""What every request passes first: who may ask, how much, and the record of what was answered."""

import asyncio
import hmac
import logging
from collections import Counter
from functools import lru_cache
from ipaddress import ip_address
from time import perf_counter
from urllib.parse import urlsplit

from anyio import CapacityLimiter, move_on_after, to_thread
from starlette.exceptions import HTTPException
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from placewalk.service import limits
from placewalk.service.manager import ModelManager
from placewalk.service.responses import problem
from placewalk.service.telemetry import fields

log = logging.getLogger("placewalk.service")

_METHODS = {"GET", "HEAD", "POST", "DELETE"}
_OPEN_PATHS = {"/", "/status", "/docs", "/openapi.json", "/healthz", "/readyz"}  # Like /static/, they hold no data.
_READS_BY_POST = {"/v1/recommendations", "/v1/itineraries"}
_PROXY_HEADERS = {b"forwarded", b"via", b"x-forwarded-for", b"x-forwarded-host", b"x-forwarded-proto", b"x-real-ip"}
_CATCH_UP_S = 2.0  # If the database is slower than this, a read goes on without the other workers' latest writes.
_HEADERS = [(b"x-content-type-options", b"nosniff"), (b"cache-control", b"no-store")]
_TOO_LARGE = f"The body is over {limits.BODY_BYTES >> 20} MiB. Send smaller batches."
_TOO_SLOW = f"The body took over {limits.BODY_WAIT_S:.0f} s to arrive. Send it again."


def is_loopback(host: str | None) -> bool:
    """Says whether a host name or address means this machine alone."""
    try:
        return host == "localhost" or ip_address(host or "").is_loopback
    except ValueError:
        return False


@lru_cache(maxsize=16)
def _names_loopback(host_header: bytes) -> bool:
    try:
        return is_loopback(urlsplit(f"//{host_header.decode()}").hostname)
    except ValueError:
        return False


def _is_from_another_site(headers: dict[bytes, bytes]) -> bool:
    """Believes the browser's own word first, as it stays true behind a proxy that rewrites Host."""
    if site := headers.get(b"sec-fetch-site"):
        return site not in (b"same-origin", b"none")
    origin = headers.get(b"origin")
    return origin is not None and origin.partition(b"://")[2] != headers.get(b"host")


class AccessMiddleware:
    """Refuses what may not be asked, bounds the rest, and records the time and status of each answer."""

    def __init__(self, app: ASGIApp, manager: ModelManager, api_key: str | None, log_reads: bool) -> None:
        self._app, self._manager, self._log_reads = app, manager, log_reads
        self._catching_up = CapacityLimiter(1)
        self._key = api_key.encode() if api_key else None
        self._waiting: Counter[str] = Counter()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        started, status, size, method = perf_counter(), 500, 0, scope["method"]
        request_class = _request_class_of(method, scope["path"])

        async def receive_within_limit() -> Message:
            nonlocal size
            try:  # Without a deadline, uploads that were silently cut off would in time fill the queue.
                async with asyncio.timeout(started + limits.BODY_WAIT_S - perf_counter() if method == "POST" else None):
                    message = await receive()
            except TimeoutError:
                raise HTTPException(408, _TOO_SLOW, {"Connection": "close"}) from None
            if (size := size + len(message.get("body", b""))) > limits.BODY_BYTES:
                raise HTTPException(413, _TOO_LARGE)
            return message

        async def send_with_headers(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status, message["headers"] = message["status"], [*message["headers"], *_HEADERS]
            await send(message)

        answer = self._refusal(scope, request_class) or self._app
        self._waiting[request_class] += 1
        try:
            if answer is self._app and request_class in ("read", "write") and self._manager.is_behind:
                await self._catch_up()
            await answer(scope, receive_within_limit, send_with_headers)
        except Exception:  # The app has sent its 500, or the server will.
            log.exception("A request failed")
        finally:
            self._waiting[request_class] -= 1
        return self._record(scope, status, perf_counter() - started, request_class)

    async def _catch_up(self) -> None:
        """Applies the writes that other workers have acknowledged, so that this answer reflects them."""
        with move_on_after(_CATCH_UP_S):
            await to_thread.run_sync(
                self._manager.catch_up_with_peers, limiter=self._catching_up, abandon_on_cancel=True
            )

    def _record(self, scope: Scope, status: int, seconds: float, request_class: str) -> None:
        route = getattr(scope.get("route"), "path", "other")
        method = scope["method"] if scope["method"] in _METHODS else "other"
        self._manager.metrics.request_seconds(method, route, status).observe(seconds)
        if self._log_reads or request_class == "write" or status >= 400:
            log.info("Answered", extra=fields(method=method, route=route, status=status, ms=round(seconds * 1000, 2)))

    def _refusal(self, scope: Scope, request_class: str) -> Response | None:
        headers = dict(scope["headers"])
        # A page whose own name has been pointed at this machine is same-origin, and only Host gives it away.
        if not self._key and not _names_loopback(headers.get(b"host", b"")):
            return problem(403, "With no API key the service answers only as localhost. Use that name, or set a key.")
        # A proxy on this machine connects from loopback, but may be open to the world.
        if not self._key and not _PROXY_HEADERS.isdisjoint(headers):
            return problem(403, "With no API key the service answers nothing through a proxy. Set PLACEWALK_API_KEY.")
        if request_class == "open":
            return None
        if _is_from_another_site(headers):
            return problem(403, "Other web pages may not use this service. Call it from your server.")
        if self._key:
            scheme, _, key = headers.get(b"authorization", b"").partition(b" ")
            if scheme.lower() != b"bearer" or not hmac.compare_digest(key.strip(), self._key):
                return problem(401, "The API key is missing or wrong. Send the header Authorization: Bearer KEY.")
        if len(scope["query_string"]) > limits.QUERY_STRING_BYTES:
            return problem(414, f"The query is over {limits.QUERY_STRING_BYTES >> 10} KiB. Send it by POST.")
        if int(headers.get(b"content-length", 0)) > limits.BODY_BYTES:
            return problem(413, _TOO_LARGE)
        if request_class != "metrics" and (cause := self._manager.why_not_ready):
            return problem(503, f"{cause} Try again when /readyz answers 200.")
        if self._waiting[request_class] >= limits.WAITING:
            return problem(503, f"{limits.WAITING} requests are waiting already. Try again shortly.")
        return None


def _request_class_of(method: str, path: str) -> str:
    if path in _READS_BY_POST:
        return "read"
    if path in _OPEN_PATHS or path.startswith("/static/"):
        return "open"
    if path == "/metrics":
        return "metrics"
    return "read" if method == "GET" else "write"
