"""Decides where a request goes, and sends it there."""

import secrets
from collections.abc import Mapping
from contextlib import AbstractAsyncContextManager
from urllib.request import getproxies, proxy_bypass

import aiohttp
from aiohttp import web
from yarl import URL

from ppe_eval.base.errors import InputError
from ppe_eval.proxy.client_history import PATH_ENDINGS, format_of
from ppe_eval.wire.common import ANTHROPIC

ANTHROPIC_ROOT = "https://api.anthropic.com"
OPENAI_ROOT = "https://api.openai.com"
CHATGPT_BASE = "https://chatgpt.com/backend-api/codex"  # where a ChatGPT login is served, in place of /v1
LOCAL_HOSTS = ("127.0.0.1", "localhost", "::1")
MAX_HEADER_BYTES = 2**16
CONNECT_SECONDS = 30
_RELAY = "/ppe-relay/"
_HOP_BY_HOP = {
    *("connection", "keep-alive", "proxy-connection", "proxy-authenticate", "proxy-authorization"),
    *("te", "trailer", "transfer-encoding", "upgrade", "expect", "host"),
}


class Upstream:
    """With no `root`, requests go to the provider's hosted API, or to where a wrapped agent was set to send them."""

    def __init__(self, root: str | None) -> None:
        self.root = root and str(checked_url(root)).rstrip("/").removesuffix("/v1")
        self.relay_path = _RELAY + secrets.token_urlsafe(16)  # known only to the wrapped agent

    def path_to(self, base_url: str) -> str:
        """The path on the proxy that stands for an agent's own base URL."""
        url = checked_url(base_url)
        return f"{self.relay_path}/{url.scheme}/{url.raw_authority}{url.raw_path.rstrip('/')}"

    def url_for(self, request: web.Request) -> URL | None:
        """None for a relay path that is not this run's."""
        path, root = request.rel_url.raw_path, self.root
        if path.startswith(_RELAY):
            scheme, _, rest = path.removeprefix(f"{self.relay_path}/").partition("/")
            if scheme not in ("http", "https"):
                return None
            host, _, rest = rest.partition("/")
            format, path = format_of(path), f"/{rest}"
            if root and format:
                path = f"/v1{PATH_ENDINGS[format]}"
            root = root or f"{scheme}://{host}"
        if root is None:
            root, path = hosted(path, request.headers)
        query = request.rel_url.raw_query_string
        return URL(f"{root}{path}?{query}" if query else root + path, encoded=True)

    def open(self) -> None:
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0),
            timeout=aiohttp.ClientTimeout(total=None, sock_connect=CONNECT_SECONDS),  # the client times its own calls
            cookie_jar=aiohttp.DummyCookieJar(),
            auto_decompress=False,
            skip_auto_headers=("Accept", "Accept-Encoding", "Content-Type", "User-Agent"),
            max_field_size=MAX_HEADER_BYTES,
        )

    async def close(self) -> None:
        await self._session.close()

    def send(
        self, request: web.Request, url: URL, data: bytes, is_changed: bool = False
    ) -> AbstractAsyncContextManager[aiohttp.ClientResponse]:
        dropped = {"content-length", "content-encoding"} if is_changed else {"content-length"}
        headers = [(name, value) for name, value in end_to_end(request.headers) if name.lower() not in dropped]
        if format_of(url.path):  # the reply's usage must be readable
            headers = [(name, "identity" if name.lower() == "accept-encoding" else value) for name, value in headers]
        is_direct = url.host in LOCAL_HOSTS or proxy_bypass(url.host or "")
        return self._session.request(
            request.method,
            url,
            headers=headers,
            data=data or None,
            allow_redirects=False,  # a redirect would take the credentials elsewhere
            proxy=None if is_direct else getproxies().get(url.scheme),
        )


def hosted(path: str, headers: Mapping[str, str]) -> tuple[str, str]:
    """The root and the path at the provider that a request was written for."""
    is_anthropic = "anthropic-version" in headers or "x-api-key" in headers or format_of(path) == ANTHROPIC
    if is_anthropic or "sk-ant-" in headers.get("authorization", "") or path.startswith("/api/"):
        return ANTHROPIC_ROOT, path
    if "chatgpt-account-id" in headers:
        return CHATGPT_BASE, path.removeprefix("/v1")
    return OPENAI_ROOT, path


def checked_url(text: str) -> URL:
    try:
        url = URL(text)
    except ValueError:
        url = URL()
    if url.scheme not in ("http", "https") or not url.host or url.user or url.query_string or url.fragment:
        raise InputError(
            "an upstream must be an http or https URL without a password or a query, such as " + OPENAI_ROOT
        )
    return url


def end_to_end(headers: Mapping[str, str]) -> list[tuple[str, str]]:
    """The headers that are meant for the other end, and not for the next hop."""
    named = {name.strip().lower() for name in headers.get("Connection", "").split(",")}
    return [(name, value) for name, value in headers.items() if name.lower() not in _HOP_BY_HOP | named]
