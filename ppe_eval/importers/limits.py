"""How much input is accepted. Each limit is far above any real log."""

from typing import Any

from ppe_eval.base.errors import InputError

MAX_RECORD_BYTES = 256_000_000  # one line, or one JSON document
MAX_FILE_BYTES = 4_000_000_000  # after unpacking
MAX_PACKING_RATIO = 200  # real logs pack by a factor of 3 to 20
_SMALL_TABLE_BYTES = 16_000_000
MAX_TABLE_RATIO = 1000  # a table stores a repeated value once, so it can pack far better than gzip
MAX_LINES = 10_000_000
MAX_NESTING = 100


def check_record_size(size: int) -> None:
    if size > MAX_RECORD_BYTES:
        raise InputError(f"a line or JSON document is over the limit of {MAX_RECORD_BYTES // 10**6} MB")


def check_unpacked_size(size: int, packed: int) -> None:
    if size > MAX_FILE_BYTES:
        raise InputError(f"over the limit of {MAX_FILE_BYTES // 10**9} GB, unpacked")
    if size > MAX_RECORD_BYTES and size > packed * MAX_PACKING_RATIO:
        raise InputError(f"unpacks to over the limit of {MAX_PACKING_RATIO} times its size")


def check_table_size(size: int, packed: int) -> None:
    check_unpacked_size(size, packed)
    if size > _SMALL_TABLE_BYTES and size > packed * MAX_TABLE_RATIO:
        raise InputError(f"unpacks to over the limit of {MAX_TABLE_RATIO:,} times its size")


def too_many_lines() -> InputError:
    return InputError(f"over the limit of {MAX_LINES:,} lines")


def too_deep() -> InputError:
    return InputError(f"JSON is nested deeper than the limit of {MAX_NESTING} levels")


def check_nesting(value: Any) -> None:
    level = [value]
    for _ in range(MAX_NESTING + 1):
        groups = [item.values() if isinstance(item, dict) else item for item in level if isinstance(item, dict | list)]
        if not groups:
            return
        level = [item for group in groups for item in group]
    raise too_deep()
