"""Runs independent tasks here, in a pool of processes or on a Dask cluster, through one code path."""

import os
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future, ProcessPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from multiprocessing import get_context, parent_process
from signal import SIG_IGN, SIGINT, signal
from threading import Thread
from typing import Any, TypeVar

from ppe_eval.base.errors import InputError, PpeError

Task = TypeVar("Task")
Result = TypeVar("Result")
TASKS_AHEAD = 8  # for each worker: enough to stay busy behind one long task, few enough to bound memory
# The system may hand Ctrl-C to any thread, and Python acts on it only once the main one wakes.
WAKE_SECONDS = 0.05


@dataclass(frozen=True)
class Workers:
    """Where a job's tasks run."""

    executor: Executor | None = None  # None is this process
    ahead: int = 1

    def map(self, work: Callable[[Task], Result], tasks: Iterable[Task]) -> Iterator[Result]:
        """The results in the order of `tasks`, however the work was split. `work` and each task must pickle."""
        return self._submit(self.executor, work, tasks) if self.executor else map(work, tasks)

    def _submit(self, executor: Executor, work: Callable[[Task], Result], tasks: Iterable[Task]) -> Iterator[Result]:
        running: deque[Future[Result]] = deque()
        try:
            for task in tasks:
                running.append(executor.submit(work, task))
                if len(running) >= self.ahead:
                    yield _result_of(running.popleft())
            while running:
                yield _result_of(running.popleft())
        except BrokenExecutor as error:
            raise PpeError("a worker process died, perhaps for lack of memory") from error
        finally:
            for future in running:
                future.cancel()


def _result_of(future: Future[Result]) -> Result:
    while not future.done():
        with suppress(TimeoutError):
            future.exception(WAKE_SECONDS)
    return future.result()


def default_jobs() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def open_workers(jobs: int | None = None, scheduler: str | None = None) -> Iterator[Workers]:
    """`jobs` local processes (one for each core by default; 1 is this process), or a Dask scheduler's workers."""
    jobs = jobs or default_jobs()
    if scheduler:
        with _connect(scheduler) as client:
            threads = max(sum(client.nthreads().values()), jobs)
            yield Workers(client.get_executor(pure=False), TASKS_AHEAD * threads)
    elif jobs == 1:
        yield Workers()
    else:
        pool = ProcessPoolExecutor(jobs, get_context("spawn"), initializer=_follow_parent)
        try:
            yield Workers(pool, TASKS_AHEAD * jobs)
        except BaseException:
            for process in list(pool._processes.values()):  # or an interrupt would wait for the running tasks
                process.terminate()
            raise
        finally:
            pool.shutdown(cancel_futures=True)


def _follow_parent() -> None:
    """Leave Ctrl-C to the parent, and end when it does, even if it is killed."""

    def wait() -> None:
        if parent := parent_process():
            parent.join()
            os._exit(1)

    signal(SIGINT, SIG_IGN)
    sys.stdout = sys.stderr  # the parent's may be one JSON document
    Thread(target=wait, daemon=True).start()


def _connect(scheduler: str) -> Any:
    try:
        from distributed import Client
    except ImportError as error:
        raise InputError("--scheduler needs Dask: in the checkout, run pip install '.[dask]'") from error
    try:
        return Client(scheduler, timeout=10, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as error:
        raise InputError(f"cannot reach a Dask scheduler at {scheduler}: {error}") from error
