"""Starts threads, and orders the requests that they make at the same time."""

import threading
from collections.abc import Callable, Hashable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from typing import TypeVar
from weakref import WeakValueDictionary

Result = TypeVar("Result")


def on_thread(work: Callable[[], Result]) -> Future[Result]:
    """Unlike a pool's threads, this one does not hold up a Ctrl-C."""
    future: Future[Result] = Future()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future


class _KeyLock:
    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.is_taken = False


class KeyLocks:
    """A lock for each key, kept only while somebody uses it."""

    def __init__(self) -> None:
        self._locks: WeakValueDictionary[Hashable, _KeyLock] = WeakValueDictionary()
        self._lock = threading.Lock()

    @contextmanager
    def one_at_a_time(self, key: Hashable) -> Iterator[None]:
        entry = self._lock_for(key)
        with entry.lock:
            yield

    @contextmanager
    def first_alone(self, key: Hashable) -> Iterator[None]:
        """The first to come goes alone; the others wait for it, then go together."""
        entry = self._lock_for(key)
        with entry.lock:
            if not entry.is_taken:
                entry.is_taken = True
                yield
                return
        yield

    def _lock_for(self, key: Hashable) -> _KeyLock:
        with self._lock:
            return self._locks.setdefault(key, _KeyLock())
