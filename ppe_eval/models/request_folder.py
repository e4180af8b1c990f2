"""The folder behind `files/DIR`: the requests that wait in it, and the answers that were put there."""

import json
import re
import threading
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ppe_eval.base.errors import InputError
from ppe_eval.base.files import make_folder, make_private_folder, write_atomic
from ppe_eval.base.numbers import plural
from ppe_eval.base.redact import redact
from ppe_eval.wire.common import Json

MAX_ANSWER_FILE_BYTES = 500_000_000
_HEADING = "Requests from ppe-eval, format version 1"
_HOW_TO_ANSWER = """\
Answer each request from its own text alone, in either way:
  - read {folder}requests/ID.prompt.txt, and write the reply beside it as ID.answer.txt
  - send the lines of {folder}requests/*.request.jsonl to a batch service, and put its output in {folder}answers/
Then run the same command again."""
_ID = re.compile(r"req-[0-9a-f]{20}")
_REQUEST, _PROMPT, _ANSWER = ".request.jsonl", ".prompt.txt", ".answer.txt"
_NOT_SPACE = re.compile(r"\S")
_PROBLEMS_SHOWN = 5


@dataclass(frozen=True)
class SavedAnswer:
    place: str  # its file, and its line
    content: str | Json  # plain text, or a Chat Completions reply

    @property
    def said(self) -> tuple[str, Any]:
        if isinstance(self.content, str):
            return self.content.strip(), None
        message = self.content["choices"][0]["message"]
        return str(message.get("content") or "").strip(), message.get("tool_calls") or None

    @property
    def is_whole(self) -> bool:
        if isinstance(self.content, str):
            return True
        choice = self.content["choices"][0]
        return choice.get("finish_reason") not in ("length", "content_filter") and not choice["message"].get("refusal")


class RequestFolder:
    """`requests/` holds what waits, `answers/` a batch service's output, and `answered/` the requests that are done."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.answers: dict[str, SavedAnswer] = {}
        self.waiting: set[str] = set()  # the requests of this run that have no answer
        self._failures: dict[str, str] = {}  # by request: why what came back for it is no answer
        self._strays: list[str] = []  # answers that belong to no request
        self._lock = threading.Lock()
        self._is_made = self._is_tidy = False
        try:
            self._check_is_ours()
            self._read_answers()
        except OSError as error:
            raise InputError(f"cannot read {error.filename}: {error.strerror}") from error

    def write(self, id: str, body: Json, as_text: str) -> None:
        with self._lock:
            if id in self.waiting:
                return
            self.waiting.add(id)
            if not self._is_made:
                write_atomic(self.path / "README.txt", f"{_HEADING}\n\n{_HOW_TO_ANSWER.format(folder='')}\n")
                make_folder(make_private_folder(self.path) / "answers")
                self._is_made = True
        line = {"custom_id": id, "method": "POST", "url": "/v1/chat/completions", "body": body}
        as_text = as_text.replace("\0", "␀")  # or it is no text file
        write_atomic(self.path / "requests" / f"{id}{_PROMPT}", as_text)
        write_atomic(self.path / "requests" / f"{id}{_REQUEST}", json.dumps(line) + "\n")

    def put_answered_aside(self) -> None:
        """So that nobody answers a request, and pays for it, twice."""
        with self._lock:
            if self._is_tidy:
                return
            self._is_tidy = True
            for file in sorted((self.path / "requests").glob("req-*")):
                if file.name.partition(".")[0] in self.answers:
                    file.replace(make_folder(self.path / "answered") / file.name)

    def instructions(self) -> str:
        count = len(self.waiting)
        lines = [
            f"{plural(count, 'request')} in {self.path} {'waits for an answer' if count == 1 else 'wait for answers'}."
        ]
        if others := len(list((self.path / "requests").glob(f"*{_REQUEST}"))) - count:
            lines.append(f"The folder also holds {plural(others, 'request')} that this run did not make.")
        problems = [self._failures[id] for id in sorted(self.waiting & self._failures.keys())] + self._strays
        lines += problems[:_PROBLEMS_SHOWN]
        if len(problems) > _PROBLEMS_SHOWN:
            lines.append(f"{len(problems) - _PROBLEMS_SHOWN:,} more answers could not be used.")
        return redact("\n".join([*lines, _HOW_TO_ANSWER.format(folder=f"{self.path}/")]))

    def _check_is_ours(self) -> None:
        """The folder is made private and hidden from git, which must not happen to one that has another use."""
        if not self.path.exists() or not any(self.path.iterdir()):
            return
        readme = self.path / "README.txt"
        heading = readme.read_text(errors="replace").partition("\n")[0] if readme.is_file() else ""
        if heading != _HEADING:
            is_newer = heading.startswith(_HEADING.rpartition(" ")[0])
            reason = "was written by a newer ppe-eval" if is_newer else "holds other files"
            raise InputError(f"{self.path} {reason}: name a new or empty folder after files/")

    def _read_answers(self) -> None:
        files = sorted(file for file in self.path.rglob("*") if file.is_file() and not file.name.startswith("."))
        asked = {file.name.removesuffix(_REQUEST) for file in files if file.name.endswith(_REQUEST)}
        for file in files:
            if file.name.endswith((_REQUEST, _PROMPT)) or file == self.path / "README.txt":
                continue
            id = file.name.partition(".")[0]
            if _ID.fullmatch(id) and file.suffix.lower() in (".txt", ".md"):
                self._add_text(id, file)
            elif file.suffix.lower() in (".jsonl", ".json", ".ndjson"):
                for place, line in _json_values(file):
                    self._add_batch_line(place, line)
            elif file.parent != self.path:
                self._strays.append(f"{file} is not read: an answer is named ID{_ANSWER}, or ends in .jsonl.")
        unknown = Counter(
            answer.place.rpartition(", line")[0] or answer.place
            for id, answer in self.answers.items()
            if id not in asked
        )
        self._strays += [
            f"{file} holds {plural(count, 'answer')} to no request here." for file, count in unknown.items()
        ]

    def _add_text(self, id: str, file: Path) -> None:
        if (text := _read_text(file)).strip():
            self._add(id, SavedAnswer(str(file), text))
        else:
            self._failures[id] = f"{file} is empty."

    def _add_batch_line(self, place: str, line: Any) -> None:
        if not isinstance(line, dict) or not isinstance(id := line.get("custom_id"), str):
            raise InputError(f"{place}: no `custom_id`. Each line must be one of a batch service's output")
        if "method" in line:  # the batch that was sent
            return
        response = line.get("response")
        body: Json = response["body"] if isinstance(response, dict) and isinstance(response.get("body"), dict) else {}
        if error := line.get("error") or body.get("error"):
            said = error.get("message", error) if isinstance(error, dict) else error
            self._failures[id] = f"{place}: the service failed to answer: {redact(str(said))[:200]!a}"
            return
        answer = SavedAnswer(place, body)
        try:
            is_empty = answer.is_whole and not any(answer.said)
        except (LookupError, TypeError, AttributeError):
            raise InputError(f"{place}: no reply at `response.body.choices[0].message`. Mend or remove it") from None
        if is_empty:
            self._failures[id] = f"{place}: the reply is empty."
        else:
            self._add(id, answer)

    def _add(self, id: str, answer: SavedAnswer) -> None:
        """A whole answer replaces one that was cut off or refused."""
        earlier = self.answers.get(id)
        if earlier is None or not earlier.is_whole:
            self.answers[id] = answer
        elif answer.is_whole and answer.said != earlier.said:
            raise InputError(f"{id} has two different answers: remove the one in {earlier.place}, or in {answer.place}")


def _read_text(file: Path) -> str:
    if file.stat().st_size > MAX_ANSWER_FILE_BYTES:
        raise InputError(f"{file}: larger than the limit of {MAX_ANSWER_FILE_BYTES // 10**6} MB; split it")
    try:
        return file.read_text(json.detect_encoding(file.read_bytes()))
    except UnicodeError as error:
        raise InputError(f"{file}: not UTF-8 text ({error}). Save it as UTF-8") from error


def _json_values(file: Path) -> Iterator[tuple[str, Any]]:
    """Each value with its place, whether they are one a line, spread over lines or in a list."""
    text, decoder = _read_text(file), json.JSONDecoder()
    line, counted, end = 1, 0, 0
    while start := _NOT_SPACE.search(text, end):
        line, counted = line + text.count("\n", counted, start.start()), start.start()
        place = f"{file}, line {line}"
        try:
            value, end = decoder.raw_decode(text, counted)
        except (ValueError, RecursionError) as error:
            raise InputError(f"{place}: not whole JSON. Fetch the file again, or remove that line") from error
        if isinstance(value, list):
            yield from ((place, each) for each in value)
        else:
            yield place, value
