"""A file's lines or archive members, unpacked within the limits."""

import codecs
import gzip
import json
import sys
import zlib
from collections.abc import Callable, Iterator
from io import BufferedIOBase, BufferedReader, FileIO, RawIOBase, TextIOWrapper
from pathlib import Path
from typing import Any

from ppe_eval.base.errors import InputError
from ppe_eval.importers import limits
from ppe_eval.importers.damage import Damage

if sys.version_info >= (3, 14):
    import zipfile

    from compression import zstd
else:
    from backports import zstd
    from backports.zstd import zipfile

Line = tuple[int, str]

_BLOCK_BYTES = 1 << 20
_DAMAGED = (gzip.BadGzipFile, zlib.error, zstd.ZstdError)


def open_file(path: Path) -> BufferedReader:
    limits.check_unpacked_size(size := path.stat().st_size, size)
    return BufferedReader(FileIO(path), _BLOCK_BYTES)


def lines(file: BufferedReader, damage: Damage) -> Iterator[Line]:
    """The lines that are not blank, with their numbers."""
    size = number = 0
    try:
        read_line = _line_reader(_unpacked(file, damage))
        while data := read_line(limits.MAX_RECORD_BYTES + 1):
            size, number = size + len(data), number + 1
            limits.check_record_size(len(data))
            if number > limits.MAX_LINES:
                raise limits.too_many_lines()
            if size > limits.MAX_RECORD_BYTES:
                limits.check_unpacked_size(size, file.tell() if file.seekable() else size)
            if (data := data.removeprefix(codecs.BOM_UTF8)) and not data.isspace():
                yield number, _text(data, number, damage)
    except _DAMAGED as error:
        raise InputError(f"damaged compressed data: {error}") from error


def _line_reader(stream: BufferedReader) -> Callable[[int], bytes]:
    """Reads a line of at most so many characters, as UTF-8. Windows PowerShell's `>` writes UTF-16."""
    start = stream.peek(4)[:4]
    encoding = json.detect_encoding(start)
    if encoding.startswith("utf-8") or not any(start):  # a crash can leave NULs at the start
        return stream.readline
    text = TextIOWrapper(stream, encoding, errors="replace", newline="\n")
    return lambda most: text.readline(most).encode()


def _unpacked(file: BufferedReader, damage: Damage) -> BufferedReader:
    start = file.peek(4)
    if start.startswith(b"\x1f\x8b"):
        return BufferedReader(_AsFarAsWritten(gzip.GzipFile(fileobj=file), damage))
    if start.startswith(b"\x28\xb5\x2f\xfd"):
        return BufferedReader(_AsFarAsWritten(zstd.ZstdFile(file), damage))
    return file


class _AsFarAsWritten(RawIOBase):
    """Ends where compressed data stops. The library's error would take the last line with it."""

    def __init__(self, stream: BufferedIOBase, damage: Damage) -> None:
        self._stream: BufferedIOBase | None = stream
        self._damage = damage

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            return self._stream.readinto1(buffer) if self._stream else 0
        except EOFError:
            self._stream = None
            self._damage.skip("compressed data cut short")
            return 0


def _text(data: bytes, number: int | None, damage: Damage) -> str:
    text = data.decode(errors="replace")
    if "\ufffd" in text and text.encode() != data:
        damage.skip("bytes that are not UTF-8", number)
    return text


def members(file: BufferedReader, wanted: Callable[[str], bool], damage: Damage) -> Iterator[str]:
    """The text of a zip archive's wanted members, by name. Of two with one name, the later counts."""
    try:
        with zipfile.ZipFile(file) as archive:
            found = [archive.getinfo(name) for name in sorted(filter(wanted, set(archive.namelist())))]
            limits.check_record_size(max((member.file_size for member in found), default=0))
            limits.check_unpacked_size(sum(m.file_size for m in found), sum(m.compress_size for m in found))
            for member in found:
                with archive.open(member) as stream:
                    yield _text(stream.read(member.file_size), None, damage)
    except (*_DAMAGED, zipfile.BadZipFile, EOFError, RuntimeError) as error:
        raise InputError(f"damaged or unfinished zip archive: {error}") from error
