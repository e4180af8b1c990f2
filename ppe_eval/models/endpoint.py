"""Where a model is, how to address it, and the one place that uses the providers' SDKs."""

import json
import os
import threading
import time
from contextlib import closing
from dataclasses import dataclass, field
from itertools import takewhile
from typing import Any
from urllib.parse import urlsplit

from ppe_eval.base.errors import InputError, PpeError
from ppe_eval.base.redact import without_values
from ppe_eval.models.threads import on_thread
from ppe_eval.wire.common import ANTHROPIC, CHAT, RESPONSES, Json

FORMAT_OF_PROVIDER = {"anthropic": ANTHROPIC, "openai": RESPONSES, "openai-chat": CHAT}
_PATHS = {ANTHROPIC: "/v1/messages", RESPONSES: "/responses", CHAT: "/chat/completions"}
_HOSTED = {"ANTHROPIC": "https://api.anthropic.com", "OPENAI": "https://api.openai.com/v1"}
_CONNECT_SECONDS = 5


@dataclass(frozen=True)
class Exchange:
    """What came back for one attempt. `status` is 0 if nothing did, and `text` is then one of the three below."""

    status: int
    text: str
    headers: dict[str, str] = field(default_factory=dict)


TIMED_OUT, UNREACHABLE, DROPPED = "timed out", "unreachable", "the connection was dropped"


class Endpoint:
    """One model at one provider's address."""

    def __init__(self, provider: str, model: str, base_url: str | None, timeout: float) -> None:
        self.model = model
        self.format = FORMAT_OF_PROVIDER[provider]
        company = "ANTHROPIC" if self.format == ANTHROPIC else "OPENAI"
        self.url = _checked(base_url or os.environ.get(f"{company}_BASE_URL") or _HOSTED[company])
        if self.format == ANTHROPIC:
            self.url = self.url.removesuffix("/v1")  # so that one address serves a model and a writer of two kinds
        self._is_compatible_server = self.format == CHAT and not self.host.endswith(("openai.com", "azure.com"))
        self.key_variable = f"{company}_API_KEY"
        if (
            self.format == ANTHROPIC
            and not os.environ.get(self.key_variable)
            and os.environ.get("ANTHROPIC_AUTH_TOKEN")
        ):
            self.key_variable = "ANTHROPIC_AUTH_TOKEN"
        self._key = os.environ.get(self.key_variable, "").strip()
        self._timeout = timeout
        self._sdk: Any = None
        self._lock = threading.Lock()

    @property
    def host(self) -> str:
        return urlsplit(self.url).hostname or ""

    def require_key(self) -> None:
        if not self._key and not self._is_compatible_server:
            raise PpeError(f"no API key for {self.url}: set {self.key_variable}")
        if not (self._key.isascii() and self._key.isprintable()):
            raise PpeError(f"{self.key_variable} holds characters that no API key has")

    def without_key(self, text: str) -> str:
        return without_values(text, [self._key])

    def body(self, request: Json, max_tokens: int) -> bytes:
        """No sampling settings are sent: current models refuse them."""
        settings: Json
        if self.format == RESPONSES:
            settings = {"max_output_tokens": max(max_tokens, 16), "store": False}  # the API's own minimum
        elif self.format == CHAT and not self._is_compatible_server:
            settings = {"max_completion_tokens": max_tokens}
        else:
            settings = {"max_tokens": max_tokens}
        if self.format == CHAT:
            settings |= chat_settings(self.model, request)
        return self.without_key(json.dumps({"model": self.model, **settings, **request})).encode()

    def send(self, body: bytes) -> Exchange:
        """One attempt. The SDKs time each read and not the whole reply, so the waiting is done here."""
        module, client = self._connect()
        deadline = time.monotonic() + self._timeout
        try:
            return on_thread(lambda: self._post(module, client, body, deadline)).result(self._timeout)
        except TimeoutError:
            return Exchange(0, TIMED_OUT)

    def _post(self, module: Any, client: Any, body: bytes, deadline: float) -> Exchange:
        """The SDK's plain `post` skips its typed models, which cost more than all else in a call."""
        import httpx2

        try:
            with closing(client.post(_PATHS[self.format], cast_to=httpx2.Response, content=body, stream=True)) as reply:
                text = "".join(takewhile(lambda _: time.monotonic() < deadline, reply.iter_text()))
        except module.APIStatusError as error:
            reply, text = error.response, error.response.text
        except (module.APIConnectionError, httpx2.RequestError) as error:
            if isinstance(error.__cause__, httpx2.ConnectError | httpx2.ConnectTimeout):
                return Exchange(0, UNREACHABLE)
            return Exchange(0, DROPPED if time.monotonic() < deadline else TIMED_OUT)
        if time.monotonic() >= deadline:
            return Exchange(0, TIMED_OUT)
        return Exchange(reply.status_code, self.without_key(text), dict(reply.headers))

    def _connect(self) -> tuple[Any, Any]:
        with self._lock:
            if self._sdk is None:
                self.require_key()
                self._sdk = self._make_sdk()
        module, client = self._sdk
        return module, client

    def _make_sdk(self) -> tuple[Any, Any]:
        import httpx2

        settings: Json = {
            "base_url": self.url,
            "max_retries": 0,
            "timeout": httpx2.Timeout(self._timeout, connect=_CONNECT_SECONDS),
            "auth_token" if self.key_variable.endswith("TOKEN") else "api_key": self._key or "none",
        }
        if self.format == ANTHROPIC:
            import anthropic

            return anthropic, anthropic.Anthropic(**settings)
        import openai

        return openai, openai.OpenAI(**settings)


def chat_settings(model: str, request: Json) -> Json:
    """GPT-5.6 reasons by default, and Chat Completions refuses that with tools."""
    return {"reasoning_effort": "none"} if request.get("tools") and model.startswith("gpt-5.6") else {}


def _checked(url: str) -> str:
    try:
        parts = urlsplit(url.strip())
        is_address = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_address = False
    if not is_address:
        raise InputError("the base URL must be a web address, such as http://127.0.0.1:8080/v1")
    if "@" in parts.netloc or parts.query or parts.fragment:
        raise InputError(
            "the base URL is recorded in results, so it cannot hold a password or a query: set the API key"
        )
    return url.strip().rstrip("/")
