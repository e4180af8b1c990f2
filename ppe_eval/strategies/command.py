"""`cmd:COMMAND`: a strategy in any language, as a program that answers one line of JSON with another."""

import json
import math
import os
import shlex
import shutil
import subprocess
import threading
import weakref
from contextlib import suppress
from functools import cache
from typing import Any

from ppe_eval.base.errors import InputError
from ppe_eval.base.processes import end_group
from ppe_eval.strategies.functions import Chat, CountTokens

PROTOCOL = 1
TIMEOUT_VARIABLE = "PPE_EVAL_STRATEGY_TIMEOUT"
DEFAULT_TIMEOUT = 60  # seconds for one answer
EXIT_SECONDS = 1  # for a program to end by itself, once it has closed its output or we have closed its input
LONGEST_LINE = 256 * 2**20  # bytes
QUOTED_CHARACTERS = 200  # of a bad line


def command_words(command: str) -> list[str]:
    try:
        words = shlex.split(command)
    except ValueError as error:
        raise InputError(f"cannot read the command in cmd:{command}: {error}") from error
    if not words:
        raise InputError("name the program to run, as in cmd:'node my_strategy.js'")
    if not shutil.which(words[0]):
        raise InputError(f"cmd:{command}: there is no program {words[0]}, or it is not executable")
    return words


class CommandFunction:
    """A function over chat messages that asks the program. It holds the `state` of one session."""

    def __init__(self, words: list[str]) -> None:
        self._words = tuple(words)
        self._folder = os.getcwd()
        self._state: Any = None

    def __call__(self, messages: list[Chat], budget: int, count_tokens: CountTokens) -> list[Any]:
        tokens = [count_tokens([message]) for message in messages]
        question = {"budget": budget, "messages": messages, "tokens": tokens, "state": self._state}
        answer = _shared_program(self._words, self._folder, os.getpid()).ask(question)
        if "error" in answer:
            raise InputError(f"it reported: {answer['error']}")
        if not isinstance(answer.get("messages"), list):
            raise InputError('its answer has no list of "messages"')
        self._state = answer.get("state")
        return [_chosen(item, messages) for item in answer["messages"]]


def _chosen(item: Any, messages: list[Chat]) -> Any:
    if isinstance(item, dict):
        return item
    if type(item) is int and 0 <= item < len(messages):
        return messages[item]
    raise InputError(f"{json.dumps(item)} is neither a message nor a position from 0 to {len(messages) - 1}")


class _RunningCommand:
    """Started at the first question, and again after a failure. Its standard error is ours."""

    def __init__(self, words: tuple[str, ...], folder: str) -> None:
        self._words, self._folder = words, folder
        self._process: subprocess.Popen[bytes] | None = None
        self._lock = threading.Lock()
        self._questions = 0

    def ask(self, question: dict[str, Any]) -> dict[str, Any]:
        with self._lock:
            self._questions += 1
            line = json.dumps({"protocol": PROTOCOL, "id": self._questions, **question})
            process = self._process or self._start()
            try:
                return _answer(_exchange(process, line), self._questions)
            except BaseException:  # its next line could be the answer to this question
                self._process = None
                end_group(process.pid)
                self._finish()
                raise

    def _start(self) -> "subprocess.Popen[bytes]":
        pipe = subprocess.PIPE
        self._process = subprocess.Popen(self._words, stdin=pipe, stdout=pipe, cwd=self._folder, process_group=0)
        self._finish = weakref.finalize(self, _finish, self._process)
        return self._process


@cache
def _shared_program(words: tuple[str, ...], folder: str, process_id: int) -> _RunningCommand:
    """One for all the sessions of a process. A forked worker must not share its parent's pipes."""
    return _RunningCommand(words, folder)


def _exchange(process: "subprocess.Popen[bytes]", line: str) -> bytes:
    assert process.stdin and process.stdout
    seconds, timed_out = _timeout(), threading.Event()

    def give_up() -> None:
        timed_out.set()
        end_group(process.pid)  # its children too, which would keep the write or the read below waiting

    timer = threading.Timer(seconds, give_up)
    timer.start()
    try:
        with suppress(BrokenPipeError):  # how it ended says more
            process.stdin.write(f"{line}\n".encode())
            process.stdin.flush()
        answer = process.stdout.readline(LONGEST_LINE)
    finally:
        timer.cancel()
    if timed_out.is_set():
        raise InputError(
            f"it gave no answer in {seconds:g} s: end each answer with a newline and flush it, "
            f"or allow more seconds with {TIMEOUT_VARIABLE}"
        )
    if not answer:
        with suppress(subprocess.TimeoutExpired):
            raise InputError(f"it exited with code {process.wait(EXIT_SECONDS)} and gave no answer")
        raise InputError("it closed its standard output and gave no answer")
    if len(answer) == LONGEST_LINE:
        raise InputError(f"its answer is over the limit of {LONGEST_LINE // 2**20} MB")
    return answer


def _answer(line: bytes, question: int) -> dict[str, Any]:
    try:
        answer = json.loads(line)
    except (ValueError, RecursionError):
        answer = None
    if isinstance(answer, dict) and answer.get("id") == question:
        return answer
    raise InputError(
        f'it wrote a line that is not a JSON object with "id": {question} (write logs to standard error): '
        f"{line[:QUOTED_CHARACTERS].decode(errors='replace').strip()!r}"
    )


def _timeout() -> float:
    with suppress(ValueError):
        if 0 < (seconds := float(os.environ.get(TIMEOUT_VARIABLE, DEFAULT_TIMEOUT))) < math.inf:
            return min(seconds, threading.TIMEOUT_MAX)
    raise InputError(f"{TIMEOUT_VARIABLE} must be a number of seconds above 0")


def _finish(process: "subprocess.Popen[bytes]") -> None:
    try:
        process.communicate(timeout=EXIT_SECONDS)
    except subprocess.TimeoutExpired:
        end_group(process.pid)
        process.wait()
