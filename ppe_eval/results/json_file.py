"""Reads and writes results.json, for any job."""

import json
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from ppe_eval.base.errors import InputError
from ppe_eval.base.files import write_atomic

RESULTS_FILE = "results.json"
MAX_RESULTS_BYTES = 500_000_000
LARGEST_NUMBER = 1e100
Results = TypeVar("Results", bound=BaseModel)


def write_results(results: BaseModel, folder: Path) -> None:
    write_atomic(folder / RESULTS_FILE, results.model_dump_json() + "\n")


def read_document(path: Path) -> dict[str, Any]:
    """The JSON in a results file, or in a folder's. Its `kind` names the job that wrote it."""
    path = path / RESULTS_FILE if path.is_dir() else path
    try:
        is_too_large = path.stat().st_size > MAX_RESULTS_BYTES
        document = None if is_too_large else json.loads(path.read_bytes(), **_NUMBERS)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: not valid JSON: {error}") from error
    if is_too_large:
        raise InputError(f"{path}: larger than the limit of {MAX_RESULTS_BYTES // 10**6} MB")
    if not isinstance(document, dict) or not isinstance(document.get("format_version"), int):
        raise InputError(f"{path}: not a results file of ppe-eval")
    return document


def _bounded(kind: Callable[[str], float], number: str) -> float:
    if not abs(value := kind(number)) < LARGEST_NUMBER:
        raise ValueError(f"{number[:20]} is not a number that a result can hold")
    return value


_NUMBERS: dict[str, Any] = {"parse_int": partial(_bounded, int)}
_NUMBERS["parse_float"] = _NUMBERS["parse_constant"] = partial(_bounded, float)


def read_results(model: type[Results], path: Path) -> Results:
    """Load results as `model`, whose defaults for `kind` and `format_version` say what it can read."""
    document = read_document(path)
    kind, version = (model.model_fields[name].default for name in ("kind", "format_version"))
    if document.get("kind") != kind:
        raise InputError(f"{path}: not the results of `ppe-eval {kind}`")
    if document["format_version"] > version:
        raise InputError(f"{path}: format version {document['format_version']} needs a newer ppe-eval")
    try:
        return model.model_validate_json(json.dumps(document), strict=True)  # or the string "NaN" would be a number
    except ValidationError as error:
        fault = error.errors()[0]
        raise InputError(f"{path}: {'.'.join(map(str, fault['loc']))}: {fault['msg']}") from error
