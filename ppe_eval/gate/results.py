"""What a gate was asked, and what it found: the schema of its results.json."""

from pathlib import PurePath
from typing import Literal

from pydantic import BaseModel, ConfigDict

from ppe_eval import __version__
from ppe_eval.gate.verdict import Contrast, GateVerdict, Requirement

TrialResult = Literal["passed", "failed", "ran out", "error"]
Place = Literal["prefix", "start"]
PACKAGE_ARM, SHAM_ARM, BARE_ARM, OLD_ARM = "with", "sham", "without", "old"
LOOP_TOKENS = 100_000
JUNIT_FILE = "junit.xml"


class _FrozenModel(BaseModel):
    model_config = ConfigDict(frozen=True)


class GateSettings(_FrozenModel):
    """All that decides what the trials measure. A resumed run must have the same."""

    model: str | None = None
    base_url: str | None = None
    agent: str | None = None
    trials: int = 3
    trial_tokens: int = LOOP_TOKENS
    needs_log: bool = False  # --trial-tokens was given, so an agent whose tokens are unknown cannot be graded
    max_output: int | None = None
    time_limit: float = 600
    live_tools: bool = False
    no_proxy: bool = False
    env: tuple[str, ...] = ()  # names only
    require: Requirement = "gain"
    margin: float = 0.1
    history: str | None = None
    strategy: str = "claude-code"
    versus: str | None = None  # the strategy to compare with; the arms then differ only in strategy
    budget: int = 32_000
    place: Place = "prefix"
    max_resident: int | None = None


class PackageInfo(_FrozenModel):
    path: str
    hash: str
    parts: list[str]
    resident_tokens: int
    on_demand_tokens: int

    @property
    def name(self) -> str:
        """Safe to publish: a path from outside the repository would give away the user's folders."""
        path = PurePath(self.path)
        name = path.name if path.is_absolute() or ".." in path.parts else path.as_posix()
        return name if name.strip(".") else ", ".join(self.parts[:3]) or "the package"


class TaskText(_FrozenModel):
    prompt: str
    expected: list[str]  # each check, in words


class FailedCheck(_FrozenModel):
    expected: str
    found: str  # empty where that is the trial's answer


class Trial(_FrozenModel):
    """One attempt at one task in one arm."""

    task: str
    arm: str
    repeat: int
    result: TrialResult
    tokens: int | None = None
    cost_usd: float | None = None
    loaded: bool | None = None  # a skill was loaded or an MCP tool called; never scored, and None if unknown
    metered: bool = False  # the agent's model calls came through the proxy, which saw the next four
    reached: bool | None = None  # a request held some of the arm's package
    outgrew: bool = False  # a request, as the agent wrote it, was over the budget
    rewritten: bool = False  # the model was given a request that the strategy had changed
    fell_back: bool = False  # a request was sent as the agent wrote it, since the strategy's could not be
    reason: str = ""  # the checks that failed, what ran out, or the error
    answer: str = ""
    failures: list[FailedCheck] = []


class HistoryHeld(_FrozenModel):
    """An arm's context at the end of the replayed session."""

    tokens: int  # of the session itself
    compactions: int
    package_in_context: bool


class Arm(_FrozenModel):
    """The totals of one of the conditions that are compared, such as with the package or without it."""

    trials: int  # those scored: passed, failed or ran out
    passed: int
    ran_out: int
    errors: int
    rate: float | None  # the mean over tasks
    interval: tuple[float, float]
    tasks_passed: int  # in every trial
    loaded: int | None  # None where there is nothing to load, or it is unknown
    loaded_unknown: bool = False
    reached: int | None = None  # None where there is no package, or it is unknown
    outgrew: int | None = None  # only where strategies are compared
    resident_tokens: int
    on_demand_tokens: int
    tokens: int | None
    cost_usd: float | None
    history: HistoryHeld | None


class ArmComparison(_FrozenModel):
    versus: str
    contrast: Contrast
    fisher_p: float  # on the tasks passed in every trial; unpaired, and no part of the verdict
    fisher_informative: bool


class CostComparison(_FrozenModel):
    """Of two strategies, over the tasks that both finished."""

    ratio: float  # the tested strategy's cost over the other's
    paired_p: float  # on each task's mean cost, two-sided


class StaticCheck(_FrozenModel):
    name: str
    passed: bool
    figures: str  # safe to publish
    findings: tuple[str, ...] = ()  # these quote the package


class Displacement(_FrozenModel):
    """A replayed session without the package and with it. Sizes are means over its requests."""

    requests: int
    history_tokens: tuple[int, int]
    compactions: tuple[int, int]
    fits: bool


class StaticReport(_FrozenModel):
    checks: list[StaticCheck]
    price_model: str
    session_usd: float | None
    displacement: Displacement


class GateResults(_FrozenModel):
    kind: Literal["gate"] = "gate"
    format_version: int = 2
    version: str = __version__
    run_id: str
    verdict: GateVerdict | Literal["static"]
    status: Literal["pass", "fail", "inconclusive", "unfinished"]
    on_inconclusive: Literal["fail", "warn"]
    evidence: Literal["model", "static"]
    settings: GateSettings
    package: PackageInfo | None
    against: PackageInfo | None = None
    budget: Literal["enforced", "budget checked afterwards", "budget not checked"] | None = None
    tasks: int = 0
    too_few_tasks: bool = False  # no outcome could have passed, so no trial was run
    tasks_scored: int = 0  # in every arm
    tasks_needed: int | None = None
    detectable_loss: float | None = None
    arms_were_alike: bool = False  # the package never reached the model, or no strategy had anything to do
    driven_by_run_outs: bool = False
    arms: dict[str, Arm] = {}
    comparisons: list[ArmComparison] = []  # with the baseline, then with the sham
    cost: CostComparison | None = None
    notes: list[str] = []  # safe to publish
    package_notes: list[str] = []  # the same, but they name the package's files
    unfinished: str | None = None  # why; this can quote a server or an agent
    static: StaticReport | None = None
    task_texts: dict[str, TaskText] = {}
    trials: list[Trial] = []

    @property
    def tested_arm(self) -> str:
        return self.settings.strategy if self.settings.versus else PACKAGE_ARM

    @property
    def exit_code(self) -> int:
        if self.status == "inconclusive" and self.on_inconclusive == "warn":
            return 0
        return {"pass": 0, "fail": 1, "inconclusive": 3, "unfinished": 4}[self.status]

    def without_text(self) -> "GateResults":
        """Figures, hashes and task ids only."""
        blank = {"path": "", "parts": []}
        settings = {
            "base_url": None,
            "agent": self.settings.agent and "the agent",
            "history": self.settings.history and "a log",
        }
        static = self.static and self.static.model_copy(
            update={"checks": [check.model_copy(update={"findings": ()}) for check in self.static.checks]}
        )
        return self.model_copy(
            update={
                "settings": self.settings.model_copy(update=settings),
                "package": self.package and self.package.model_copy(update=blank),
                "against": self.against and self.against.model_copy(update=blank),
                "unfinished": None,
                "static": static,
                "task_texts": {},
                "package_notes": [],
                "trials": [
                    trial.model_copy(update={"reason": "", "answer": "", "failures": []}) for trial in self.trials
                ],
            }
        )
