"""A run's settings, checked, with all that they name loaded."""

import hashlib
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeGuard

from ppe_eval import __version__, strategies
from ppe_eval.base.errors import InputError
from ppe_eval.cost import PriceModel, price_model
from ppe_eval.engine.engine import Engine
from ppe_eval.replay.corpus import Corpus, Session
from ppe_eval.replay.probes import Suite
from ppe_eval.replay.rows import Row
from ppe_eval.replay.stage import Prefix
from ppe_eval.replay.suites import load_suites
from ppe_eval.replay.suites.handover import HandoverSuite, Question, read_questions
from ppe_eval.results.run import CELLS_IN_FULL, Evidence, Settings, StrategyInfo, SuiteInfo, alias
from ppe_eval.trace.tokens import head

RECORDED = "recorded"
MAX_PREFIX_TOKENS = 2_000_000
MAX_PREFIX_BYTES = 8_000_000
_FILLER = "This line stands in for the harness's system prompt and tool definitions.\n"
_SURE_FIT = 4_000  # tokens: not worth loading the tokenizer to check
_MODEL_OPTIONS = ("model", "judge", "writer")
_PLAIN_OPTIONS = (
    "prefix",
    "questions",
    "price_model",
    *_MODEL_OPTIONS,
    "base_url",
    "trials",
    "seed",
    "margin",
    "target",
)


@dataclass(frozen=True)
class Plan:
    """All that a worker needs to replay any session of a run."""

    settings: Settings
    suites: dict[str, Suite]  # by name or path, as typed
    prefix: Prefix
    prices: PriceModel
    charted: str = ""  # the fingerprint of the session whose steps are kept

    def suites_for(self, session: Session) -> dict[str, Suite]:
        if session.made:
            return {session.made[0]: self.suites[session.made[0]]}
        return {name: suite for name, suite in self.suites.items() if not suite.has_own_traces}

    @property
    def writes_questions(self) -> bool:
        """Whether a model is to write hand-over questions, as none were given."""
        return bool(self.settings.model) and any(map(_lacks_questions, self.suites.values()))

    def asking(self, questions: Sequence[Question]) -> "Plan":
        return replace(self, suites=_with_questions(self.suites, questions))

    def name_of(self, session: Session) -> str:
        return alias(session.source) if self.settings.no_text else session.source

    def evidence(self, suite: Suite) -> Evidence:
        return "model" if self.settings.model and not suite.follows_actions else "in-context"

    def listed(self, most: int) -> int:
        """How many of a cell's failures or chart points the results hold, of the `most` that a small run's do."""
        cells = len(self.suites) * len(self.settings.budgets) * len(self.settings.strategies)
        return max(most // 4, min(most, most * CELLS_IN_FULL // cells))

    def suite_infos(self) -> list[SuiteInfo]:
        return [
            SuiteInfo(name=suite.name, kind=suite.kind, description=suite.description, sha256=_digest(suite))
            for suite in self.suites.values()
        ]

    def strategy_infos(self) -> list[StrategyInfo]:
        entries = {spec: strategies.describe(spec) for spec in self.settings.strategies}
        return [
            StrategyInfo(name=spec, description=one.description, source=one.source, label=one.label, ranked=one.ranked)
            for spec, one in entries.items()
        ]

    def run_id(self, corpus: Corpus) -> str:
        """Changes with anything that could change the figures."""
        digest = hashlib.sha256(repr((__version__, self.settings, self.prefix, self.prices)).encode())
        digest.update(repr(self.suite_infos()).encode())
        for spec in self.settings.strategies:
            if file := strategies.describe(spec).file:
                digest.update(file.read_bytes())
        for session in corpus.sessions:
            digest.update(f"{session.source} {session.fingerprint}".encode(errors="replace"))
        return digest.hexdigest()[:16]

    def command(self) -> str:
        settings = self.settings
        words = ["ppe-eval", "run"]
        lists = {"suite": settings.suites, "traces": settings.traces, "strategy": settings.strategies}
        lists |= {"budget": list(map(str, settings.budgets)), "reference": [settings.reference]}
        words += [word for option, values in lists.items() for value in values for word in (f"--{option}", value)]
        flags = ["--no-text"] * settings.no_text + ["--steps"] * settings.steps
        return shlex.join([*words, *self._options(_PLAIN_OPTIONS), *flags])

    def show_command(self, session: Session, suite: str, row: Row) -> str:
        """The command that displays a step of this replay, up to the step's number."""
        number = ["--session", str(session.number)] if session.number > 1 else []
        words = ["ppe-eval", "show", self.name_of(session), *number, "--suite", suite, "--strategy", row.strategy]
        options = self._options(("prefix", "seed", "writer"))
        if self.settings.writer:
            options += self._options(("base_url",))
        if isinstance(self.suites[suite], HandoverSuite) and self.settings.questions:
            options += ["--questions", "QUESTIONS" if self.settings.no_text else self.settings.questions]
        return shlex.join([*words, "--budget", str(row.budget), *options, "--step"])

    def _options(self, names: tuple[str, ...]) -> list[str]:
        values = {name: getattr(self.settings, name) for name in names}
        changed = {name: value for name, value in values.items() if value != Settings.model_fields[name].default}
        return [word for name, value in changed.items() for word in (f"--{name.replace('_', '-')}", str(value))]


def make_plan(settings: Settings, more_suites: Sequence[Suite] = ()) -> Plan:
    """Check all that can be checked before a log is read. Empty `strategies` and `reference` take their defaults."""
    suites = load_suites(settings.suites, has_model=bool(settings.model)) | {suite.name: suite for suite in more_suites}
    suites = with_questions_file(suites, settings.questions)
    if settings.judge and not any(isinstance(suite, HandoverSuite) for suite in suites.values()):
        raise InputError("--judge grades the answers of the handover suite: add --suite handover")
    measures_length_alone = all(suite.has_own_traces for suite in suites.values())
    specs = strategies.expand(settings.strategies or (["full"] if measures_length_alone else strategies.DEFAULT))
    ranked = [spec for spec in specs if strategies.describe(spec).ranked]
    reference = settings.reference or ("ppe" if "ppe" in specs else (ranked or specs)[0])
    if reference not in specs:
        raise InputError(f"--reference {reference} is not among the strategies of this run: {', '.join(specs)}")
    prefix = read_prefix(settings.prefix)
    budgets = sorted(set(settings.budgets))
    if prefix.system or budgets[0] < _SURE_FIT:
        for spec in specs:
            Engine(spec, budget=budgets[0], system=prefix.system)  # raises if no session could fit
    settings = settings.model_copy(update={"strategies": specs, "reference": reference, "budgets": budgets})
    return Plan(settings, suites, prefix, price_model(settings.price_model))


def with_questions_file(suites: dict[str, Suite], path: str | None) -> dict[str, Suite]:
    if path is None:
        return suites
    if not any(map(_lacks_questions, suites.values())):
        raise InputError("--questions is for a handover suite that has none of its own: add --suite handover")
    return _with_questions(suites, read_questions(Path(path)))


def _lacks_questions(suite: Suite) -> TypeGuard[HandoverSuite]:
    return isinstance(suite, HandoverSuite) and suite.questions is None


def _with_questions(suites: dict[str, Suite], questions: Sequence[Question]) -> dict[str, Suite]:
    return {name: suite.asking(questions) if _lacks_questions(suite) else suite for name, suite in suites.items()}


def _digest(suite: Suite) -> str:
    return hashlib.sha256(suite.model_dump_json().encode()).hexdigest()


def read_prefix(given: str | None) -> Prefix:
    """`recorded`, a number of tokens, or a text file. Without any, a replay is history only."""
    if given is None:
        return Prefix()
    if given == RECORDED:
        return Prefix(is_recorded=True)
    if given.isdecimal():
        if (tokens := int(given)) > MAX_PREFIX_TOKENS:
            raise InputError(f"--prefix {tokens:,} is over the limit of {MAX_PREFIX_TOKENS:,} tokens")
        return Prefix(head(_FILLER * (tokens // 8 + 1), tokens))
    return Prefix(_read_text(Path(given)))


def _read_text(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_PREFIX_BYTES:
            raise InputError(f"{path}: larger than the limit of {MAX_PREFIX_BYTES // 10**6} MB")
        text = path.read_text(encoding="utf-8-sig").strip()
    except OSError as error:
        raise InputError(f"--prefix {path}: {error.strerror}. Give `recorded`, a file or a number of tokens") from error
    except UnicodeError as error:
        raise InputError(f"{path}: not UTF-8 text") from error
    if not text or "\0" in text:
        raise InputError(f"{path}: {'not UTF-8 text' if text else 'the file is empty'}")
    return text
