"""The proxy's server: takes a client's request, sends it upstream, and streams the reply back."""

import asyncio
import json
import logging
import secrets
import socket
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any, Self, TypeVar

import aiohttp
from aiohttp import web
from yarl import URL

from ppe_eval.base.errors import InputError
from ppe_eval.proxy import DEFAULT_BUDGET, recall_server
from ppe_eval.proxy.call_log import CallLog
from ppe_eval.proxy.calls import ModelCall, ProxyTotals
from ppe_eval.proxy.client_history import format_of
from ppe_eval.proxy.recorder import Recorder
from ppe_eval.proxy.replies import MAX_BODY_BYTES, ReplyCopy
from ppe_eval.proxy.rewriter import Outgoing, Rewriter
from ppe_eval.proxy.upstream import MAX_HEADER_BYTES, Upstream, end_to_end

T = TypeVar("T")

LOOPBACK = "127.0.0.1"
RECALL_PATH = "/mcp"
INVALID = (400, 422)  # the statuses with which a provider refuses what a request holds


class Proxy:
    """Serves on loopback, from a thread of its own, while it is entered.

    `before` may return a reason not to send a model call, and `after` sees how each one ended. `folder` holds what
    must outlast a restart. `notify` hears each of `notices` as it comes.
    """

    def __init__(
        self,
        upstream: str | None = None,
        strategy: str = "ppe",
        budget: int = DEFAULT_BUDGET,
        *,
        port: int = 0,
        folder: Path | None = None,
        record: Path | None = None,
        before: Callable[[ModelCall], str | None] | None = None,
        after: Callable[[ModelCall], None] | None = None,
        notify: Callable[[str], None] | None = None,
    ) -> None:
        self.totals = ProxyTotals()
        self.notices: list[str] = []
        self._before, self._after, self._listener = before, after, notify
        self.upstream = Upstream(upstream)
        with ExitStack() as stack:
            self._socket = stack.enter_context(_listen(port))
            self._log = stack.enter_context(closing(CallLog(folder, self._notify)))
            self._rewriter = Rewriter(strategy, budget, self._log, self._notify)
            self._recorder = record and stack.enter_context(closing(Recorder(record, self._log, self._notify)))
            # Engines are used from one thread, which leaves the server's free to stream.
            self._worker = stack.enter_context(ThreadPoolExecutor(1))
            self._resources = stack.pop_all()
        port = self._socket.getsockname()[1]
        self.url = f"http://{LOOPBACK}:{port}"
        self.recall_url, self.recall_token = self.url + RECALL_PATH, recall_server.recall_token(folder)
        self.can_recall = self._rewriter.can_recall  # whether the strategy leaves refs that the tool takes
        self._own_hosts = {f"{LOOPBACK}:{port}", f"localhost:{port}"}
        if upstream and upstream.partition("://")[2].partition("/")[0] in self._own_hosts:
            self._resources.close()
            raise InputError(f"the upstream {upstream} is the proxy itself")

    def __enter__(self) -> Self:
        self._worker.submit(self._rewriter.warm_up)
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        self._wait_for(self._start())
        return self

    def __exit__(self, *_: object) -> None:
        self._wait_for(self._stop())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()
        self._resources.close()

    def _wait_for(self, job: Coroutine[Any, Any, None]) -> None:
        asyncio.run_coroutine_threadsafe(job, self._loop).result()

    async def _start(self) -> None:
        self.upstream.open()
        application = web.Application(client_max_size=MAX_BODY_BYTES)
        application.router.add_route("*", "/{path:.*}", self._serve)
        self._runner = web.AppRunner(
            application,
            handler_cancellation=True,  # a client that hangs up ends the call that it is paying for
            auto_decompress=False,
            access_log=None,
            logger=logging.Logger(__name__, logging.CRITICAL),  # its errors quote a malformed request's headers
            max_field_size=MAX_HEADER_BYTES,
            shutdown_timeout=0.5,
        )
        await self._runner.setup()
        await web.SockSite(self._runner, self._socket).start()

    async def _stop(self) -> None:
        await self._runner.cleanup()
        await self.upstream.close()

    def _notify(self, notice: str) -> None:
        if notice not in self.notices:
            self.notices.append(notice)
            if self._listener:
                self._listener(notice)

    async def _in_worker(self, job: Callable[..., T], *arguments: Any) -> T:
        return await self._loop.run_in_executor(self._worker, job, *arguments)

    async def _serve(self, request: web.Request) -> web.StreamResponse:
        headers = request.headers
        origin = headers.get("Origin", self.url).removeprefix("http://")
        if not {headers.get("Host", "").lower(), origin} <= self._own_hosts:
            return _refusal(403, "this proxy serves only programs on its own machine")
        if "Upgrade" in headers and headers["Upgrade"].lower() == "websocket":
            return _refusal(426, "this proxy takes HTTP, not WebSocket")  # on which Codex sends its whole history
        if (request.content_length or 0) > MAX_BODY_BYTES:
            return _refusal(413, f"a request may have at most {MAX_BODY_BYTES // 2**20} MB")
        if request.path == RECALL_PATH:
            return await self._serve_recall(request)
        if (url := self.upstream.url_for(request)) is None:
            return _refusal(404, "this address belongs to an earlier run of the proxy")
        data = await request.read()
        try:
            if outgoing := await self._prepare(request, data):
                return await self._call_model(request, url, outgoing)
            async with self.upstream.send(request, url, data) as answer:
                return await _stream_back(request, answer)
        except (aiohttp.ClientError, TimeoutError) as error:
            # The error's own text can hold the URL, and so a key in its query.
            cause = getattr(error, "strerror", None) or type(error).__name__
            self._notify(notice := f"no answer from {url.origin()}: {cause}")
            return _refusal(502, notice)

    async def _prepare(self, request: web.Request, data: bytes) -> Outgoing | None:
        if request.method != "POST" or not (format := format_of(request.path)):
            return None
        encoding = request.headers.get("Content-Encoding", "").lower()
        try:
            return await self._in_worker(self._rewriter.prepare, format, data, encoding)
        except Exception as error:  # no fault of the proxy's may stop the agent
            self._notify(f"a request could not be read ({type(error).__name__}), so it was sent as it is, uncounted")
            return None

    async def _call_model(self, request: web.Request, url: URL, outgoing: Outgoing) -> web.StreamResponse:
        refused: Outgoing | None = None
        while True:
            call, copy = outgoing.call, outgoing.reply
            if self._before and (reason := self._before(call)):
                return _refusal(400, reason)
            try:
                async with self.upstream.send(request, url, outgoing.data, outgoing.is_changed) as answer:
                    call.status, copy.encoding = answer.status, answer.headers.get("Content-Encoding", "").lower()
                    if not (call.rewritten and answer.status in INVALID):
                        # If the client's own request is refused too, the rewriting was not at fault.
                        if answer.ok or (refused and answer.status not in INVALID):
                            self._rewriter.note_sent(outgoing)
                        return await _stream_back(request, answer, copy)
            finally:
                self._settle(outgoing)
            refused, outgoing = outgoing, await self._in_worker(self._rewriter.fall_back, outgoing)

    def _settle(self, outgoing: Outgoing) -> None:
        call = outgoing.call
        if call.status and call.status < 300:
            call.reply, call.usage = outgoing.reply.read()
            self._rewriter.note_sent(outgoing)
            if self._recorder and outgoing.history:
                self._recorder.add(outgoing.history, call.reply)
        self._worker.submit(self.totals.add, call)
        if self._after:
            self._after(call)

    async def _serve_recall(self, request: web.Request) -> web.Response:
        shown = request.headers.get("Authorization", "").encode(errors="replace")
        if not secrets.compare_digest(shown, f"Bearer {self.recall_token}".encode()):
            return _refusal(403, "recall needs the proxy's token")
        if request.method != "POST":
            return web.Response(status=405, headers={"Allow": "POST"})
        try:
            message = json.loads(await request.read())
        except (ValueError, RecursionError):
            message = None
        if not isinstance(message, dict):
            return _refusal(400, "expected one JSON-RPC message")
        if "id" not in message or "method" not in message:
            return web.Response(status=202)
        return web.json_response(
            await self._in_worker(recall_server.answer_message, message, self._rewriter.conversations)
        )


def _listen(port: int) -> socket.socket:
    try:
        return socket.create_server((LOOPBACK, port))
    except OSError as error:
        raise InputError(f"cannot listen on port {port}: {error.strerror}. Choose another with --port") from error


def _refusal(status: int, message: str) -> web.Response:
    """An error of the proxy's own, in a shape that both providers' clients show."""
    error = {"type": "api_error" if status >= 500 else "invalid_request_error", "message": f"ppe-eval: {message}"}
    response = web.json_response({"type": "error", "error": error}, status=status)
    response.force_close()  # the request's body may be unread
    return response


async def _stream_back(
    request: web.Request, answer: aiohttp.ClientResponse, copy: ReplyCopy | None = None
) -> web.StreamResponse:
    response = web.StreamResponse(status=answer.status, reason=answer.reason, headers=end_to_end(answer.headers))
    try:
        await response.prepare(request)
        async for chunk in answer.content.iter_any():
            if copy:
                copy.add(chunk)
            await response.write(chunk)  # waits for a slow reader
    except (aiohttp.ClientError, ConnectionError):
        # Without the closing chunk, the client sees that the reply was cut short.
        if request.transport:
            request.transport.close()
    return response
