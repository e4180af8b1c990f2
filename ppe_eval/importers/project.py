"""The project whose logs are wanted, and how a log is told to be one of them."""

import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, Self

from ppe_eval.base.errors import InputError
from ppe_eval.importers.damage import Damage
from ppe_eval.importers.records import read_records
from ppe_eval.importers.values import dig

_RECORDS_PEEKED = 40


@dataclass(frozen=True)
class Project:
    """A git work tree with all its folders, or else one folder alone. Without a root, every project."""

    root: Path | None = None
    has_subfolders: bool = False

    @classmethod
    def around(cls, folder: Path) -> Self:
        tree = next((one for one in (folder, *folder.parents) if (one / ".git").exists() and one != Path.home()), None)
        return cls(tree or folder, tree is not None)

    def holds(self, folder: Any) -> bool:
        if self.root is None:
            return True
        if not isinstance(folder, str) or not os.path.isabs(folder) or "\0" in folder:
            return False
        path = Path(folder).resolve()
        return path == self.root or (self.has_subfolders and path.is_relative_to(self.root))

    def owns(self, log: Path, working_folder: Callable[[Any], Any] = lambda record: dig(record, "cwd")) -> bool:
        """Goes by the first of the log's records that names its working folder."""
        if self.root is None:
            return True
        with suppress(InputError, OSError):
            folders = map(working_folder, islice(read_records(log, Damage()), _RECORDS_PEEKED))
            return self.holds(next(filter(None, folders), None))
        return False


def settings_folder(variable: str, default: str | Path) -> Path:
    """The folder that an environment variable names, or else the default one under the home folder."""
    return Path(os.environ.get(variable) or Path.home() / default).expanduser()
