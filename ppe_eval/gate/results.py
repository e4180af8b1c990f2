"""What a gate was asked, and what it found: the schema of its results.json."""

from typing import Literal

from pydantic import BaseModel, ConfigDict

from ppe_eval import __version__
from ppe_eval.gate.verdict import Contrast, GateVerdict, Requirement

TrialResult = Literal["passed", "failed", "ran out", "error"]
Place = Literal["prefix", "start"]
PACKAGE_ARM, SHAM_ARM = "with", "sham"
JUNIT_FILE = "junit.xml"


class _Frozen(BaseModel):
    model_config = ConfigDict(frozen=True)


class GateSettings(_Frozen):
    """All that decides what the trials measure. A resumed run must have the same."""

    model: str | None = None
    base_url: str | None = None
    agent: str | None = None
    trials: int
    trial_tokens: int
    needs_log: bool  # --trial-tokens was given, so an agent that leaves no log cannot be graded
    max_output: int | None
    time_limit: float
    live_tools: bool
    env: tuple[str, ...]  # names only
    require: Requirement
    margin: float
    history: str | None
    strategy: str
    budget: int
    place: Place
    max_resident: int | None


class PackageInfo(_Frozen):
    path: str
    hash: str
    parts: list[str]
    resident_tokens: int
    on_demand_tokens: int


class Trial(_Frozen):
    task: str
    arm: str
    repeat: int
    result: TrialResult
    tokens: int | None = None
    cost_usd: float | None = None
    loaded: bool = False  # a skill was loaded or an MCP tool called; never scored
    reason: str = ""  # the checks that failed, what ran out, or the error
    answer: str = ""


class HistoryHeld(_Frozen):
    """An arm's context at the end of the replayed session."""

    tokens: int  # of the session itself
    compactions: int
    package_in_context: bool


class Arm(_Frozen):
    trials: int  # those scored: passed, failed or ran out
    passed: int
    ran_out: int
    errors: int
    rate: float | None  # the mean over tasks
    interval: tuple[float, float]
    tasks_passed: int  # in every trial
    loaded: int | None  # None where there is nothing to load
    resident_tokens: int
    on_demand_tokens: int
    tokens: int | None
    cost_usd: float | None
    history: HistoryHeld | None


class ArmComparison(_Frozen):
    versus: str
    contrast: Contrast
    fisher_p: float  # on the tasks passed in every trial; unpaired, and no part of the verdict
    fisher_informative: bool


class StaticCheck(_Frozen):
    name: str
    passed: bool
    figures: str  # safe to publish
    findings: tuple[str, ...] = ()  # these quote the package


class Displacement(_Frozen):
    """A replayed session without the package and with it. Sizes are means over its requests."""

    requests: int
    history_tokens: tuple[int, int]
    compactions: tuple[int, int]
    fits: bool


class StaticReport(_Frozen):
    checks: list[StaticCheck]
    price_model: str
    session_usd: float | None
    displacement: Displacement


class GateResults(_Frozen):
    kind: Literal["gate"] = "gate"
    format_version: int = 1
    version: str = __version__
    run_id: str
    verdict: GateVerdict | Literal["static"]
    status: Literal["pass", "fail", "inconclusive", "unfinished"]
    on_inconclusive: Literal["fail", "warn"]
    evidence: Literal["model", "static"]
    settings: GateSettings
    package: PackageInfo
    against: PackageInfo | None = None
    budget: Literal["enforced", "budget checked afterwards", "budget not checked"] | None = None
    tasks: int = 0
    too_few_tasks: bool = False  # no outcome could have passed, so no trial was run
    tasks_scored: int = 0  # in every arm
    tasks_needed: int | None = None
    detectable_loss: float | None = None
    driven_by_run_outs: bool = False
    arms: dict[str, Arm] = {}
    comparisons: list[ArmComparison] = []  # with the baseline, then with the sham
    notes: list[str] = []  # figures only, and safe to publish
    unfinished: str | None = None  # why; this can quote a server or an agent
    static: StaticReport | None = None
    trials: list[Trial] = []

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
                "package": self.package.model_copy(update=blank),
                "against": self.against and self.against.model_copy(update=blank),
                "unfinished": None,
                "static": static,
                "trials": [trial.model_copy(update={"reason": "", "answer": ""}) for trial in self.trials],
            }
        )
