"""The kinds of finding. To add one, put a subclass of `Finder` in a file of this folder: it is found and run."""

import inspect
import pkgutil
from collections.abc import Iterable, Sequence
from functools import cache
from importlib import import_module
from typing import Any, ClassVar

from ppe_eval.audit.results import Basis, Finding, SessionSummary
from ppe_eval.audit.timeline import Load, Timeline


class Finder:
    """Looks for one kind of finding, inside each session or across them."""

    kind: ClassVar[str]  # its name in results.json
    title: ClassVar[str]  # its heading in reports
    fix: ClassVar[str]
    basis: ClassVar[Basis] = "estimated"

    def in_session(self, line: Timeline) -> Iterable[Finding]:
        return ()

    def note(self, line: Timeline) -> Any:
        """What `across` needs from one session. It is sent between processes, so keep it small."""
        return None

    def across(self, noted: Sequence[tuple[SessionSummary, Any]]) -> Iterable[Finding]:
        return ()

    def finding(self, source: str, sentence: str, evidence: Iterable[str] = ()) -> Finding:
        """`--no-text` keeps the sentence, so only the evidence may quote the log."""
        facts: dict[str, Any] = {"kind": self.kind, "title": self.title, "fix": self.fix, "basis": self.basis}
        return Finding(source=source, sentence=sentence, evidence=list(evidence), **facts)

    def finding_in(self, session: SessionSummary, sentence: str, evidence: Iterable[str] = ()) -> Finding:
        """For `across`: a finding that belongs to one session."""
        return self.finding(session.source, sentence, evidence).model_copy(update={"session": session.id})

    def priced(self, line: Timeline, sentence: str, load: Load, evidence: Iterable[str] = ()) -> Finding:
        """A finding whose price is a share of the calls that carried `load`."""
        found = self.finding(line.trace.source, sentence, evidence)
        found.tokens, found.usd = round(load.tokens), line.usd(load)
        return found


@cache
def all_finders() -> list[Finder]:
    modules = [import_module(f"{__name__}.{module.name}") for module in pkgutil.iter_modules(__path__)]
    classes = (one for module in modules for _, one in inspect.getmembers(module, inspect.isclass))
    return [finder() for finder in dict.fromkeys(classes) if issubclass(finder, Finder) and finder is not Finder]
