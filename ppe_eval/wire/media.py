"""Images, files and unknown blocks: their size and text, and how one format's are written in another."""

import base64
import io
import json
from functools import lru_cache
from math import ceil, sqrt
from typing import Any

from ppe_eval.trace.events import MEDIA_TOKENS, Block
from ppe_eval.trace.tokens import count_tokens, well_formed
from ppe_eval.wire.common import ANTHROPIC, CHAT, RESPONSES, Json, plain

FORMAT_OF_MEDIA = {
    "image": ANTHROPIC,
    "document": ANTHROPIC,
    "image_url": CHAT,
    "input_audio": CHAT,
    "file": CHAT,
    "input_image": RESPONSES,
    "input_file": RESPONSES,
}
_IMAGES = ("image", "image_url", "input_image")
_PDF = "application/pdf"
_PDF_IN_BASE64 = "JVBERi0"  # how a PDF starts, when it comes with no media type
_ANTHROPIC_TYPES = {"image/jpeg", "image/png", "image/gif", "image/webp", _PDF}
_SEALED_KEYS = ("signature", "encrypted_content", "encrypted_index", "encrypted_stdout")
_SEALED_CHARACTERS_PER_TOKEN = 5  # four of text, in base64
_SMALLEST_BLOCK = 16  # tokens: enough for the line that stands in for a block in another format

# An image is scaled down to a limit, then billed by the square patches that cover it.
_CLAUDE_PATCH, _CLAUDE_EDGE, _CLAUDE_PATCHES = 28, 2576, 4784
_GPT_PATCH, _GPT_TOKENS_PER_PATCH = 32, 1.2
_GPT_PATCHES = {"low": 256, "high": 2500}  # at any other `detail`, the newest models do not scale it down
PAGE_TOKENS = 1500  # for the picture of a PDF's page, which a model gets besides the page's text
_PAGES_READ = 1000  # more than any provider takes; later pages are counted, but their text is not read


def read_block(part: Json, format: str) -> Block:
    """A content part that is neither text nor a call. `format` is assumed where its type does not tell."""
    if part["type"] not in FORMAT_OF_MEDIA:
        return other_block(format, part)
    if _inner(part, "source").get("type") in ("text", "content"):
        return other_block(ANTHROPIC, part)
    return Block("media", FORMAT_OF_MEDIA[part["type"]], part, *_size_and_text(part))


def thinking_block(format: str, data: Json, text: str, sealed: str) -> Block:
    """Providers show a summary of reasoning, or none, but read all of it back: the sealed copy tells its size."""
    return Block("thinking", format, data, max(count_tokens(text), len(sealed) // _SEALED_CHARACTERS_PER_TOKEN))


def other_block(format: str, data: Json) -> Block:
    apart: list[tuple[int, str]] = []
    rest = json.dumps(_without_encoded(data, apart), ensure_ascii=False)
    tokens = count_tokens(rest) + sum(size for size, _ in apart)
    return Block("other", format, data, max(tokens, _SMALLEST_BLOCK), "\n".join(text for _, text in apart if text))


def _without_encoded(value: Any, apart: list[tuple[int, str]]) -> Any:
    """`value` less its texts, media and sealed strings, whose tokens and readable text are added to `apart`."""
    if isinstance(value, list):
        return [_without_encoded(inner, apart) for inner in value]
    if not isinstance(value, dict):
        return value
    kind = str(value.get("type"))
    if kind in FORMAT_OF_MEDIA and _inner(value, "source").get("type") not in ("text", "content"):
        apart.append(_size_and_text(value))
        return kind
    rest = {}
    for key, inner in value.items():
        if not isinstance(inner, str):
            rest[key] = _without_encoded(inner, apart)
        elif key in _SEALED_KEYS:
            apart.append((len(inner) // _SEALED_CHARACTERS_PER_TOKEN, ""))
        elif (kind, key) == ("image_generation_call", "result"):
            apart.append((_image_tokens(inner, RESPONSES, None), ""))
        elif key in ("text", "stdout", "stderr") or (kind, key) in (("text", "data"), ("content", "content")):
            apart.append((count_tokens(inner), inner))
        else:
            rest[key] = inner
    return rest


def _size_and_text(part: Json) -> tuple[int, str]:
    file = _inner(part, "file")
    url = str(_url(part) or part.get("file_data") or file.get("file_data") or "")
    header, _, payload = url.partition(";base64,")
    if part["type"] in _IMAGES:
        detail = part.get("detail") or _inner(part, "image_url").get("detail")
        return _image_tokens(payload, FORMAT_OF_MEDIA[part["type"]], detail), ""
    if header.startswith("data:text/") or header == "data:application/json":
        text = _decoded(payload).decode(errors="replace")
        return max(count_tokens(text), _SMALLEST_BLOCK), text
    is_pdf = header == f"data:{_PDF}" or url.startswith(_PDF_IN_BASE64)
    return _read_pdf(payload or url) if is_pdf else (MEDIA_TOKENS, "")


def _image_tokens(payload: str, format: str, detail: Any) -> int:
    """Without a `payload` the image is held elsewhere, and is taken to be a large one."""
    import imagesize

    width, height = imagesize.get(io.BytesIO(_decoded(payload)))
    if payload and min(width, height) <= 0:
        return MEDIA_TOKENS
    if format == ANTHROPIC:
        if not payload:
            return _CLAUDE_PATCHES
        scale = min(1.0, _CLAUDE_EDGE / max(width, height), _CLAUDE_PATCH * sqrt(_CLAUDE_PATCHES / (width * height)))
        patches = min(ceil(width * scale / _CLAUDE_PATCH) * ceil(height * scale / _CLAUDE_PATCH), _CLAUDE_PATCHES)
        return max(patches, _SMALLEST_BLOCK)
    patches = ceil(width / _GPT_PATCH) * ceil(height / _GPT_PATCH) if payload else _GPT_PATCHES["high"]
    return max(ceil(min(patches, _GPT_PATCHES.get(str(detail), patches)) * _GPT_TOKENS_PER_PATCH), _SMALLEST_BLOCK)


@lru_cache(maxsize=4)
def _read_pdf(payload: str) -> tuple[int, str]:
    from pypdf import PdfReader

    pages, texts = 0, []
    try:
        document = PdfReader(io.BytesIO(_decoded(payload)))
        pages = len(document.pages)
        for page in document.pages[:_PAGES_READ]:
            texts.append(page.extract_text())
    except Exception:  # a damaged or locked file fails in many ways, and whether to take it is the provider's choice
        pages = max(pages, 1)
    text = well_formed("\n".join(texts))
    return pages * PAGE_TOKENS + count_tokens(text), text


def _decoded(payload: str) -> bytes:
    try:
        return base64.b64decode(payload)
    except ValueError:
        return b""


def write_block(block: Block, format: str) -> Json:
    """The block as a part of a user message or a tool result. What the format cannot hold becomes a line of text."""
    if block.format == format and block.data.get("type"):
        part: Json = plain(block.data)
        return part
    url = _url(block.data) if block.kind == "media" else None
    return (url and _media_part(url, format)) or stand_in(block, format)


def stand_in(block: Block, format: str) -> Json:
    source = _inner(block.data, "source")
    text = source.get("data") if source.get("type") == "text" else block.text
    left_out = "[media left out]" if block.kind == "media" else "[content left out]"
    return text_part(text or left_out, format)


def text_part(text: str, format: str) -> Json:
    return {"type": "input_text" if format == RESPONSES else "text", "text": text}


def _inner(data: Json, key: str) -> Json:
    inner = data.get(key)
    return inner if isinstance(inner, dict) else {}


def _url(data: Json) -> str | None:
    """An image's address or data URL, or a PDF's data URL. A provider's own file id cannot be carried over."""
    source = _inner(data, "source")
    url: Any
    if source.get("type") == "base64":
        url = f"data:{source.get('media_type')};base64,{source.get('data')}"
    elif data.get("type") in _IMAGES:
        url = source.get("url") or _inner(data, "image_url").get("url") or data.get("image_url")
    else:
        url = data.get("file_data") or _inner(data, "file").get("file_data")
        return url if str(url).startswith(f"data:{_PDF};") else None
    return url if isinstance(url, str) else None


def _media_part(url: str, format: str) -> Json | None:
    header, _, payload = url.partition(";base64,") if url.startswith("data:") else ("", "", "")
    media_type = header.removeprefix("data:")
    if format == ANTHROPIC:
        if not header:
            return {"type": "image", "source": {"type": "url", "url": url}}
        source = {"type": "base64", "media_type": media_type, "data": payload}
        part = {"type": "document" if media_type == _PDF else "image", "source": source}
        return part if media_type in _ANTHROPIC_TYPES else None
    if media_type == _PDF:
        file = {"filename": "document.pdf", "file_data": url}
        return {"type": "file", "file": file} if format == CHAT else {"type": "input_file", **file}
    if format == CHAT:
        return {"type": "image_url", "image_url": {"url": url}}
    return {"type": "input_image", "image_url": url, "detail": "auto"}
