"""Token counts in o200k, and cutting text to a number of tokens."""

import re

import toktok

TOKENIZER = "o200k_base"
LONGEST_TOKEN = 32  # characters, on average over any text
_TAIL_TOKEN = 8  # characters: the first guess at an end, which is then cut down
_SURROGATE = re.compile("[\ud800-\udfff]")


def well_formed(text: str) -> str:
    """Replace each lone surrogate, which JSON allows and UTF-8 cannot hold, with U+FFFD."""
    if text.isascii():
        return text
    try:
        text.encode()
    except UnicodeEncodeError:
        return _SURROGATE.sub("\ufffd", text)
    return text


def count_tokens(text: str) -> int:
    # `truncate` also gives the whole count, and unlike `batch_count` it starts no thread.
    count: int = toktok.truncate(well_formed(text), 0, TOKENIZER)[1] if text else 0
    return count


def count_each(texts: list[str]) -> list[int]:
    return [count_tokens(text) for text in texts]


def head(text: str, tokens: int) -> str:
    """The longest start of `text` within `tokens`."""
    if tokens <= 0:
        return ""
    start: str = toktok.truncate(well_formed(text[: tokens * LONGEST_TOKEN]), tokens, TOKENIZER)[0]
    return start


def tail(text: str, tokens: int) -> str:
    """An end of `text` within `tokens`, and close to it."""
    end = text[-tokens * _TAIL_TOKEN :] if tokens > 0 else ""
    while (size := count_tokens(end)) > max(tokens, 0):
        end = end[len(end) - len(end) * tokens // size :]
    return end


def head_and_tail(text: str, tokens: int, marker: str) -> str:
    """Cut the middle out of `text`, leaving `marker` there. The result has at most `tokens`."""
    if count_tokens(text) <= tokens:
        return text
    joint = f"\n{marker}\n"
    room = tokens - count_tokens(joint) - 2  # tokens can merge differently at the two seams
    return head(head(text, room - room // 2) + joint + tail(text, room // 2), tokens)
