"""Reads the parts of Google's API, for every log that holds them."""

from typing import Any

from ppe_eval.importers.draft import Draft
from ppe_eval.importers.values import Record, as_text, dig, objects, parts_of

ATTACHED_FILES = "--- Content from referenced files ---"
ACKNOWLEDGEMENT = "Got it. Thanks for the additional context!"  # the reply that the harness puts after a summary


def spoken_text(draft: Draft, content: Any) -> str:
    """The text of a message, without its calls, results and thoughts."""
    parts = parts_of(content)
    return draft.text([p for p in parts if not ("functionCall" in p or "functionResponse" in p or p.get("thought"))])


def parts_under(content: Any, key: str) -> list[Record]:
    return objects([part.get(key) for part in parts_of(content)])


def output_of(response: Record) -> str:
    body = response.get("response")
    return as_text(next((value for key in ("output", "error") if (value := dig(body, key)) is not None), body))
