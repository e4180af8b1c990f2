"""Reads a copy of a provider's reply, streamed or whole, for its usage and its tool calls."""

import json
import sys
import zlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

from ppe_eval import wire
from ppe_eval.importers.values import decoded, provider_usage
from ppe_eval.trace.events import Event, Usage
from ppe_eval.wire.common import ANTHROPIC, CHAT, RESPONSES, Json

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

MAX_BODY_BYTES = 128 * 2**20
UNREADABLE = (ValueError, LookupError, TypeError, AttributeError, RecursionError)
_GZIP_OR_ZLIB = 32 + zlib.MAX_WBITS


def unpacked(data: bytes, encoding: str) -> bytes:
    """A body without its Content-Encoding, cut at the size limit. Raises ValueError if that cannot be undone."""
    if encoding in ("", "identity"):
        return data
    try:
        unpacker = zstd.ZstdDecompressor() if encoding == "zstd" else zlib.decompressobj(_GZIP_OR_ZLIB)
        return bytes(unpacker.decompress(data, MAX_BODY_BYTES))
    except (zlib.error, zstd.ZstdError) as error:
        raise ValueError(f"not {encoding}") from error


@dataclass
class ReplyCopy:
    """The bytes that have reached the client so far."""

    format: str
    encoding: str = ""
    data: bytearray = field(default_factory=bytearray)

    def add(self, chunk: bytes) -> None:
        if len(self.data) < MAX_BODY_BYTES:
            self.data += chunk

    def read(self) -> tuple[Event | None, Usage | None]:
        """The reply as far as it goes. Its usage is unknown until the provider has given the final count."""
        event = usage = None
        with suppress(*UNREADABLE):
            data = unpacked(bytes(self.data), self.encoding)
            reply = json.loads(data) if data.lstrip().startswith(b"{") else _JOINERS[self.format](_events(data))
            usage = provider_usage(reply.pop("usage", None))
            event = replace(wire.parse(reply)[0], usage=usage, model=reply.get("model"))
        return event, usage


def _events(stream: bytes) -> Iterator[Json]:
    for line in stream.splitlines():
        if line.startswith(b"data:") and line.rstrip().endswith(b"}"):
            with suppress(ValueError):  # the last line can be cut short
                yield json.loads(line[5:])


def _join_message(events: Iterator[Json]) -> Json:
    message: Json = {"role": "assistant"}
    blocks: dict[int, Json] = {}
    usage: Json = {}
    for event in events:
        match event.get("type"):
            case "message_start":
                message["model"], usage = event["message"].get("model"), event["message"].get("usage") or {}
            case "content_block_start":
                blocks[event["index"]] = event["content_block"]
            case "content_block_delta":
                _extend(blocks[event["index"]], event["delta"], "text", "thinking", "signature", "partial_json")
            case "message_delta":
                message["usage"] = usage | _known(event.get("usage") or {})
    for block in blocks.values():
        if isinstance(arguments := decoded(block.pop("partial_json", "")), dict):
            block["input"] = arguments
    return message | {"content": list(blocks.values())}


def _join_response(events: Iterator[Json]) -> Json:
    response: Json = {}
    items = []
    for event in events:
        response = event.get("response") or response
        if event.get("type") == "response.output_item.done":
            items.append(event["item"])
    return response | {"output": items or response.get("output") or []}


def _join_completion(events: Iterator[Json]) -> Json:
    completion: Json = {}
    message: Json = {"role": "assistant", "content": ""}
    calls: dict[int, Json] = {}
    for event in events:
        completion |= _known(event)
        for choice in event.get("choices") or ():
            delta = choice.get("delta") or {}
            _extend(message, delta, "content")
            for piece in delta.get("tool_calls") or ():
                call = calls.setdefault(piece.get("index", 0), {"id": piece.get("id"), "type": "function"})
                _extend(call.setdefault("function", {}), piece.get("function") or {}, "name", "arguments")
    return completion | {"choices": [{"message": message | {"tool_calls": list(calls.values())}}]}


def _extend(whole: Json, piece: Json, *keys: str) -> None:
    for key in keys:
        if isinstance(piece.get(key), str):
            whole[key] = (whole.get(key) or "") + piece[key]


def _known(values: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value is not None}


_JOINERS = {ANTHROPIC: _join_message, RESPONSES: _join_response, CHAT: _join_completion}
