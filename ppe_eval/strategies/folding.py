"""Systems that keep a log of summaries, one for each span."""

from ppe_eval.context.context import Context
from ppe_eval.context.mechanisms.base import Bounded, Size, Trigger, When
from ppe_eval.context.mechanisms.condense import WriterSetup
from ppe_eval.context.mechanisms.delegate import Delegate
from ppe_eval.context.mechanisms.log import EntrySize, LogChunks, LogSpans, RollUp, raw_start
from ppe_eval.strategies import sections
from ppe_eval.strategies.composite import Composite
from ppe_eval.strategies.registry import register
from ppe_eval.strategies.summarising import CAP, CLAUDE_CODE_TRIGGER, claude_code


@register("Context-Folding, sunnweiwei/FoldAgent; turns and to-do changes stand in for its branches", "approximated")
def fold(report: Size = 0.04, log: Size = 0.5) -> Composite:
    """Each task is a branch that leaves only a report behind. User messages stay in the main context."""
    setup, entry = WriterSetup(sections.FOLD, warm=True), EntrySize(Bounded(report, 256, 2_000))
    return Composite(
        LogSpans("task", setup, entry, keep_user=True),
        When(1.0, LogChunks(setup, entry, keep_user=True)),
        RollUp(setup, log, 2 * CAP, older=0.75, keep_user=True),
    )


class _FoldsInItsReply(Composite):
    def prepare(self, context: Context) -> None:
        super().prepare(context)
        context.tally.side_calls.clear()


@register("AgentFold, Alibaba-NLP/DeepResearch; fixed rules stand in for the trained model's folds", "approximated")
def agentfold(step: int = 256, turn: Size = 0.04, billed: bool = True) -> Composite:
    """Only the last step is raw. A turn's entries merge when it ends, and the oldest at the budget. No recall."""
    setup = WriterSetup(sections.AGENTFOLD, warm=True)
    return (Composite if billed else _FoldsInItsReply)(
        LogSpans("step", setup, EntrySize(Bounded(1.0, 0, step)), keep_user=True),
        LogSpans("turn", setup, EntrySize(Bounded(turn, 256, 2_000), ratio=0.6), keep_user=True, merge=True),
        When(1.0, RollUp(setup, 0.5, CAP, older=0.6, keep_user=True)),
    )


@register("Lossless Claw 0.15.3", tuned={"trigger": 1.0, "tail": 0.7, "log": 0.1, "chunk": 0.4})
def lcm(
    trigger: Trigger = 0.75, tail: Size = 0.25, chunk: Size = 0.25, leaf: Size = 0.03, log: Size = 0.375
) -> Composite:
    """Past 75%, older chunks become leaf summaries, which merge by fours. The current turn stays raw. Has recall."""
    setup = WriterSetup(sections.LCM, fallback_cut=512)
    entry = EntrySize(Bounded(leaf, 192, 2_400), least=192)
    leaves = LogChunks(setup, entry, Bounded(chunk, 0, 20_000), tail, tail_messages=64, spare_turn=True)
    merge = RollUp(setup, Bounded(log, 0, 20_000), Bounded(0.025, 512, 2_000), fan_in=4)
    return Composite(When(trigger, leaves), merge, recall=True)


@register(
    "Mastra observational memory, @mastra/memory 1.41.2",
    tuned={"raw": 1.0, "tail": 0.55, "log": 0.15, "chunk": 0.3, "ratio": 0.05},
)
def observational(
    raw: Size = 0.4286, log: Size = 0.5714, chunk: Size = 0.0857, tail: Size = 0.0857, ratio: float = 0.2
) -> Composite:
    """Past 3/7 of the room, older raw messages become notes in a log, which is rewritten when it passes 4/7."""
    setup = WriterSetup(sections.OBSERVATIONAL, clip_results=20_000)
    reflect = RollUp(setup, log, log / 2)
    observe = LogChunks(setup, EntrySize(1.0, ratio), chunk, tail, raw=raw, sees_log=True)
    return Composite(observe, reflect, When(1.0, RollUp(setup, log / 2, log / 4)))


@register("Claude Code sub-agents; a run of 3 or more read-only steps stands in for a delegation", "approximated")
def subagent(isolate: bool = True, child: Size = 0.5, steps: int = 3, report: Size = 0.04) -> Composite:
    """`claude-code`, with explorations left to a child that returns a report. Both share the one budget."""
    entry = EntrySize(Bounded(report, 256, 2_000))
    delegate = Delegate(WriterSetup(sections.SUBAGENT, warm=True), entry, steps, child, total=CLAUDE_CODE_TRIGGER)
    return Composite(delegate, *claude_code().mechanisms) if isolate else claude_code()


class _CachesOnlyTheLog(Composite):
    def cached_messages(self, context: Context) -> int:
        view = context.view
        return max(view.message_offset(raw_start(view.groups)), 1)


@register("S. Robinson, The Context Rot Problem")
def ppe_paper(entry: Size = 0.02, log: Size = 0.5, cache_turn: bool = False) -> Composite:
    """PPE as proposed: a small tagged summary for each finished turn, the current turn raw and uncached, and recall."""
    setup, size = WriterSetup(sections.PPE_PAPER, warm=cache_turn), EntrySize(Bounded(entry, 256, 1_500))
    return (Composite if cache_turn else _CachesOnlyTheLog)(
        LogSpans("turn", setup, size),
        When(1.0, LogChunks(setup, size, tail=0.25)),
        RollUp(setup, log, log / 2),
        recall=True,
    )
