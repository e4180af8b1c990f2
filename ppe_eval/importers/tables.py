"""Rows of Parquet and Arrow files and of Hub datasets, streamed through `datasets`."""

import glob
import logging
from collections.abc import Callable, Iterator
from datetime import datetime
from functools import partial
from itertools import accumulate
from pathlib import Path
from typing import Any

from ppe_eval.base.errors import InputError, PpeError
from ppe_eval.importers import limits

HUB = "hf://"
_PARQUET = b"PAR1"
_ARROW = b"ARROW1"
SIGNATURES = (_PARQUET, _ARROW, b"\xff\xff\xff\xff")
_ROWS_AT_ONCE = 16  # a row can be a session of many megabytes
_BYTES_A_VALUE = 16  # about what a short value and its name take as JSON


def file_rows(path: Path, start: bytes) -> Iterator[Any]:
    is_parquet = start.startswith(_PARQUET)

    def open_file() -> Any:
        for size in accumulate(_parquet_sizes(path) if is_parquet else _arrow_sizes(path, start)):
            limits.check_table_size(size, path.stat().st_size)
        # The builders are made directly, since `load_dataset` reports each use to a server, even for local files.
        from datasets.packaged_modules.arrow.arrow import Arrow
        from datasets.packaged_modules.parquet.parquet import Parquet

        builder = partial(Parquet, batch_size=_ROWS_AT_ONCE) if is_parquet else Arrow
        return builder(data_files=glob.escape(str(path.resolve()))).as_streaming_dataset("train")

    return _rows(open_file, InputError)


def _parquet_sizes(path: Path) -> Iterator[int]:
    """Sizes that add up to the unpacked table's. What the footer tells comes first, before anything is unpacked."""
    import pyarrow.parquet as pq

    footer = pq.read_metadata(path)
    groups = [footer.row_group(n) for n in range(footer.num_row_groups)]
    chunks = [group.column(n) for group in groups for n in range(group.num_columns)]
    yield sum(chunk.total_uncompressed_size + chunk.num_values * _BYTES_A_VALUE for chunk in chunks)
    # A text in a column's dictionary is stored once, however often it is used.
    texts = sorted({c.path_in_schema for c in chunks if c.has_dictionary_page and c.physical_type == "BYTE_ARRAY"})
    with pq.ParquetFile(path, read_dictionary=texts) as file:
        for group in range(footer.num_row_groups):
            for batch in file.iter_batches(_ROWS_AT_ONCE, [group], use_threads=False):
                yield sum(map(_repeated_bytes, batch.columns))


def _arrow_sizes(path: Path, start: bytes) -> Iterator[int]:
    import pyarrow as pa

    with pa.memory_map(str(path)) as file:
        batches = (
            pa.ipc.open_file(file).read_all().to_batches() if start.startswith(_ARROW) else pa.ipc.open_stream(file)
        )
        yield from (batch.nbytes + sum(map(_repeated_bytes, batch.columns)) for batch in batches)


def _repeated_bytes(array: Any) -> int:
    """What the texts that an array holds as dictionary numbers come to, written out."""
    import pyarrow as pa
    import pyarrow.compute as pc

    if isinstance(array, pa.DictionaryArray) and array.type.value_type in (pa.string(), pa.binary()):
        return int(pc.sum(pc.binary_length(array.dictionary).take(array.indices)).as_py() or 0)
    if isinstance(array, pa.StructArray):
        return sum(map(_repeated_bytes, array.flatten()))
    return _repeated_bytes(array.values) if isinstance(array, pa.ListArray | pa.LargeListArray) else 0


def hub_rows(address: str, split: str | None) -> Iterator[Any]:
    """`address` is hf://OWNER/NAME, with `:CONFIG` after it for a dataset that has several."""
    name, _, config = address.removeprefix(HUB).removeprefix("datasets/").partition(":")

    def open_split() -> Any:
        import datasets

        splits = datasets.load_dataset(name, config or None, streaming=True)
        chosen = split or ("train" if len(splits) > 1 else next(iter(splits)))
        if chosen not in splits:
            raise ValueError(f"it has no split {chosen!r}: give --split with one of {', '.join(splits)}")
        return splits[chosen]

    return _rows(open_split, PpeError)


def _rows(open_rows: Callable[[], Any], midway_error: type[PpeError]) -> Iterator[Any]:
    logging.getLogger("datasets.packaged_modules").setLevel(logging.CRITICAL)  # it also logs what it raises
    error_type: type[PpeError] = InputError
    try:
        for row in open_rows():
            error_type = midway_error
            yield _as_json(row)
    except (MemoryError, ImportError, InputError):
        raise
    except Exception as error:  # the library passes on whatever its readers and clients raise
        raise error_type(f"cannot read the dataset: {str(error).partition(chr(10))[0]}") from error


def _as_json(value: Any) -> Any:
    """A table gives every object the keys of all; the null ones are dropped again."""
    if isinstance(value, dict):
        return {key: _as_json(item) for key, item in value.items() if item is not None}
    if isinstance(value, list | tuple):
        return [_as_json(item) for item in value]
    if isinstance(value, datetime):
        return value.isoformat()
    return value if isinstance(value, str | int | float) else None
