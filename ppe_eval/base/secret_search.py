"""Finds where the secrets are in some bytes. The scanner is only ever asked to scan: it never contacts a provider."""

import re
import threading
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from kingfisher_sdk import Finding, Scanner

Span = tuple[int, int]

_OWN_RULES = Path(__file__).with_name("secret_rules.yml")
_LOADING = threading.Lock()  # or each thread would compile the rules for itself

# The letters that commonly follow each letter, in English and in code. They make up 96% of the pairs in words.
_FOLLOWERS = (
    "a:bcdfgiklmnprstuvwy b:aeilorsu c:acehiklorstuy d:adeilorsu e:abcdefgilmnopqrstuvwxy f:aefilortu g:aeghilnorsu "
    "h:aeiort i:abcdefglmnoprstvxz j:eos k:eis l:adeilostuy m:abeimopsu n:acdefgiklnostuv o:abcdfgiklmnoprstuvwx "
    "p:aehiloprstuy q:u r:acdefgiklmnoprstuvy s:acehiklmopstuwy t:acefhiloprstuy u:abcdegilmnprst v:aeio w:aeinors "
    "x:ceipt y:enps z:ae"
)
_COMMON_PAIRS = {entry[0] + follower for entry in _FOLLOWERS.split() for follower in entry[2:]}
_WORD_START = re.compile(r"(?<=[a-z])(?=[A-Z][a-z]{2})")
_PAIRS = re.compile(r"(?=([A-Za-z][A-Za-z0-9]|[0-9][A-Za-z]))")
_LEAST_ODD_PAIRS, _LEAST_ODD_SHARE = 4, 0.3
_JUDGED_LENGTH = 200  # characters: enough to tell

_LONG_RUN = re.compile(rb"[A-Za-z0-9_+/-]{16,}")
_LONG_WORD = re.compile(r"[A-Za-z0-9]{16,}")
_COMMIT_OR_UUID = re.compile(rb"[0-9a-f]{40}|[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_COLOUR_CODE = re.compile(rb"\x1b\[[0-9;]*[mK]")
_PUNCTUATION_TO_SPACES = bytes.maketrans(b",)]}<>&*|!?", b" " * 11)

_PLACEHOLDER = re.compile(
    r"^(\$[{(]|\$[A-Z_0-9]+$|\$[a-z_]+\d?$|#?\{[{\w.\[\]()]*(\}|$)|\{\{|<[\w -]*(>|$)|%(s|v|\(|\w+%)|\W*$)"
    r"|^#[0-9a-f]{6}$|^//[a-z.-]+[/:]|^\([\d.]+m?s"
    r"|(?i:redacted|x{4}|^x+$|\*{3}|\.{3}|…|your[_-]|example|placeholder|^<?(pass(word)?|pwd|secret|token)>?$)"
)
_CODE = re.compile(r"[!&*(\[{]*([A-Za-z_$][\w$]*)((\??\.|::|->)[A-Za-z_]\w*)*([(\[<].*|!)?")
_IDENTIFIER = re.compile(r"[a-z]*([._][a-z]*)+")
_PATH = re.compile(r"(~|\.{0,2})/[a-z_.-]{3,}/|/Users/|\w+://|[\w./-]*\.[a-z]{2,4}(:\d+)*$")
_NEXT_SETTING = re.compile(r"[&;,][A-Za-z][A-Za-z_]+=|</|\W\w+://|[,;.:)\]}]{1,9}$")
_NAME_BEFORE = re.compile(r"(/etc/passwd|[\w-]+)\W*(?:(?:value|is|str|string)\W+)?$")
_HARMLESS_NAME = re.compile(
    r"(?i)(pub(lic|lishable)?|cache|idempotency|primary|foreign|sort|partition|object|page|websocket|session)[_-]?key$"
    r"|(page|next|continuation)[_-]?token$|^/etc/passwd$"
    r"|[_-](ids?|name|file|path|dir|ur[li]|hash|sha\d*|type|prefix|version|arn|fingerprint|algorithm|at|user(name)?)$"
)
_MADE_OF_PARTS = re.compile(r":|^[A-Za-z]+[.-][a-z]+[.-][A-Za-z]+[.-]")
_NAME_LENGTH = 60

# The lines of a private key, which may be indented, numbered, quoted, escaped or part of a diff.
_KEY_GAP = r"""(?:\\+[nr]|[\s"'`,+>|:#*-]|→|\d{1,6}(?=[\s:|-]|→))"""
_KEY_BODY = re.compile(
    rf"(?:{_KEY_GAP}*+(?:Proc-Type|DEK-Info|Version|Comment):[^\n\\]*)*{_KEY_GAP}*+"
    rf"([A-Za-z0-9+/=]{{16,}}+(?:{_KEY_GAP}++[A-Za-z0-9+/=]{{16,}}+)*+"
    rf"(?:(?:{_KEY_GAP}++[A-Za-z0-9+/=]++){{1,2}}?(?={_KEY_GAP}*?-----END))?)".encode()
)
_BASE64 = re.compile(rb"(?<!\\)[A-Za-z0-9+/=]{40,}|(?<=\\[nr])[A-Za-z0-9+/=]{40,}")
_LONGEST_KEY, _LONGEST_GAP, _KEY_LINE = 16_000, 40, 76


def find_secrets(data: bytes, quick: bool) -> Iterator[Span]:
    """The spans may overlap. If `quick`, every random-looking string counts, in place of asking the catalogue."""
    # NULs would make the scanner read UTF-16, and count its offsets in that.
    data = _COLOUR_CODE.sub(lambda code: b" " * len(code[0]), data.replace(b"\0", b" "))
    with _LOADING:
        scanner = _own_scanner()
    for finding in scanner.scan(data):
        yield from _judge(finding, data)
    random_runs = (run for run in _LONG_RUN.finditer(data) if looks_random(run[0].decode()))
    if quick:
        yield from (run.span() for run in random_runs if not _COMMIT_OR_UUID.fullmatch(run[0]))
    elif any(random_runs):  # every key format holds one, and the catalogue takes seconds to compile
        yield from _known_keys(data)


def looks_random(text: str) -> bool:
    """Whether neighbouring characters are often ones that words and names do not put together."""
    text = text[:_JUDGED_LENGTH]
    return _is_jumbled(text) or any(_is_jumbled(word) for word in _LONG_WORD.findall(text) if word != text)


def _is_jumbled(text: str) -> bool:
    pairs = _PAIRS.findall(_WORD_START.sub(" ", text))
    odd = sum(pair.lower() not in _COMMON_PAIRS or (pair[0].islower() and pair[1].isupper()) for pair in pairs)
    return odd >= _LEAST_ODD_PAIRS and odd >= _LEAST_ODD_SHARE * len(pairs)


@cache
def _own_scanner() -> "Scanner":
    from kingfisher_sdk import Rules, Scanner

    return Scanner(Rules([_OWN_RULES], builtins=False, cache=False), base64=False)


@cache
def _catalogue_scanner() -> "Scanner":
    from kingfisher_sdk import Scanner

    return Scanner()


def _known_keys(data: bytes) -> Iterator[Span]:
    with _LOADING:
        scanner = _catalogue_scanner()
    # Most of the catalogue's rules want a space or a quote around a key, and in prose a key has punctuation there.
    spaced = data.translate(_PUNCTUATION_TO_SPACES).replace(b".\n", b" \n").replace(b". ", b"  ").replace(b"\\n", b"  ")
    for finding in (*scanner.scan(data), *scanner.scan(spaced)):
        # Hidden findings are a key's companions, such as a host name. Its private keys run on to any later END line.
        if finding.visible and finding.rule_id != "betterleaks.private-key":
            start, end = _span(finding)
            offset = data.find(secret := finding.secret.encode(), start, end)
            yield (offset, offset + len(secret)) if offset >= 0 else (start, end)


def _span(finding: "Finding") -> Span:
    location = finding.location
    return location["start_offset"], location["end_offset"]


def _judge(finding: "Finding", data: bytes) -> Iterator[Span]:
    """The secret at a place that one of our own rules found, if what stands there is one."""
    start, end = _span(finding)
    kind = finding.rule_id.rpartition(".")[2]
    if kind == "start":
        yield from _key_after(data, end)
    elif kind == "end":
        yield from _key_before(data, start)
    else:
        value = data[start:end].decode(errors="ignore")
        before = data[max(start - _NAME_LENGTH, 0) : start].decode(errors="ignore")
        if kind in ("named", "chosen") and not _is_quoted(before):
            value = _NEXT_SETTING.split(value)[0]
        if _is_secret(kind, value, before):
            yield start, start + len(value.encode())


def _is_quoted(before: str) -> bool:
    return before.endswith(('"', "'", "`"))


def _is_secret(kind: str, value: str, before: str) -> bool:
    if _PLACEHOLDER.search(value):
        return False
    if kind == "certain":  # nothing else can stand there
        return True
    if kind == "random":
        return looks_random(value)
    if kind == "credential":
        return looks_random(value) or before.lower().endswith("basic ")
    name = match[1] if (match := _NAME_BEFORE.search(before)) else ""
    if _HARMLESS_NAME.search(name) or _PATH.match(value):
        return False
    if _IDENTIFIER.fullmatch(value) and not _is_quoted(before) and not name.isupper():
        return False
    if kind == "named":  # a bare "key" is as often that of a cache or a table, and is then made of parts
        return looks_random(value) and not (name.lower() == "key" and _MADE_OF_PARTS.search(value))
    return _is_chosen_password(value, name, before)


def _is_chosen_password(value: str, name: str, before: str) -> bool:
    """People choose passwords that do not look random, so these are told from code and prose in other ways."""
    code = None if _is_quoted(before) else _CODE.fullmatch(value)
    if code and (code[2] or (code[4] or "!") != "!"):
        return looks_random(code[1]) or (looks_random(value) and not code[2])
    if looks_random(value):
        return True
    if "pass" not in name.lower() and "pwd" not in name.lower():
        return False
    is_variable = name.isupper() and name.endswith(("PASSWORD", "PASS", "PASSWD")) and before.rstrip("\\\"'")[-1] == "="
    return is_variable or mixes_letters_and_digits(value)


def mixes_letters_and_digits(text: str) -> bool:
    return text.isascii() and any(map(str.isdigit, text)) and any(map(str.isalpha, text))


def _key_after(data: bytes, start: int) -> Iterator[Span]:
    if (body := _KEY_BODY.match(data, start, start + _LONGEST_KEY)) and looks_random(body[1].decode(errors="ignore")):
        yield body.span(1)


def _key_before(data: bytes, end: int) -> Iterator[Span]:
    """For a key whose first line was cut off, as by `tail`."""
    start, gap = end, _KEY_LINE + _LONGEST_GAP  # the last line may be short
    for line in reversed(list(_BASE64.finditer(data, max(end - _LONGEST_KEY, 0), end))):
        if start - line.end() > gap:
            break
        start, gap = line.start(), _LONGEST_GAP
    if start < end:
        yield start, start + len(data[start:end].rstrip())
