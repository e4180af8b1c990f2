"""What the long commands share: workers, output folders, and a place to tell of progress."""

from collections.abc import Iterable
from typing import Protocol, TypeVar

Item = TypeVar("Item")


class Display(Protocol):
    """Where a job tells of its progress."""

    def track(self, items: Iterable[Item], total: int, label: str) -> Iterable[Item]: ...
    def say(self, sentence: str) -> None: ...
