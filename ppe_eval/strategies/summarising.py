"""Systems that keep one rolling summary. Shares are those of a 200k window."""

from ppe_eval.context.context import PIN_SHARE
from ppe_eval.context.mechanisms.base import Size, Trigger, When
from ppe_eval.context.mechanisms.condense import WriterSetup
from ppe_eval.context.mechanisms.drop import Drop
from ppe_eval.context.mechanisms.mask import Mask, MaskOnArrival, Stub
from ppe_eval.context.mechanisms.reload import INSTRUCTION_FILE, SKILL, FileNote, Reload
from ppe_eval.context.mechanisms.summarise import Summarise
from ppe_eval.strategies import sections
from ppe_eval.strategies.composite import Composite
from ppe_eval.strategies.registry import register
from ppe_eval.strategies.trimming import fewer_when_full

CAP = 0.1  # of the room, for every rolling summary
CLAUDE_CODE_TRIGGER = 0.835
ROO_TRIGGER = 0.859


def _instruction_files() -> Reload:
    return Reload(INSTRUCTION_FILE, each=0.15, total=0.15)


@register("JetBrains, The Complexity Trap")
def mask_hybrid(keep: int = 10, steps: int = 53, cap: Size = CAP) -> Composite:
    """`mask`, and at 53 steps or a full budget a summary of all but the last 10."""
    summarise = Summarise(WriterSetup(sections.OPENHANDS, unmasked=True), cap, tail=0.5, tail_steps=keep)
    return Composite(Mask(keep=keep), fewer_when_full(), When(1.0, summarise, steps=steps))


@register(
    "Claude Code's documentation; its masking constants are not public, so clear-tools' stand in",
    "approximated",
    tuned={"trigger": 1.0, "keep": 20, "files": 0.45},
)
def claude_code(
    trigger: Trigger = CLAUDE_CODE_TRIGGER, keep: int = 3, batch: Size = 0.1, cap: Size = CAP, files: Size = 0.125
) -> Composite:
    """Past 83.5%, clears old tool results; if that is not enough, summarises everything and shows 5 recent files."""
    setup, skills = WriterSetup(sections.CLAUDE_CODE, warm=True), Reload(SKILL, each=0.025, total=0.125)
    summarise = Summarise(setup, cap, files=FileNote("contents", files), reloads=[_instruction_files(), skills])
    return Composite(
        MaskOnArrival(12_500, exempt=("read",)),
        When(trigger, Mask("bare", keep=keep, batch=batch), When(trigger, summarise)),
    )


@register("Anthropic API compaction")
def api_compact(trigger: Trigger = 0.75, cap: Size = CAP) -> Composite:
    """Past 75%, summarises everything."""
    return Composite(When(trigger, Summarise(WriterSetup(sections.API_COMPACT, warm=True), cap)))


@register("Codex CLI, codex-rs/core/src/compact.rs")
def codex(trigger: Trigger = 0.9, user_text: Size = PIN_SHARE, cap: Size = CAP) -> Composite:
    """Past 90%, keeps AGENTS.md and the newest user messages word for word and summarises the rest."""
    summarise = Summarise(WriterSetup(sections.CODEX), cap, user_text=user_text, reloads=[_instruction_files()])
    return Composite(When(trigger, summarise))


@register("Gemini CLI, chatCompressionService.ts and toolOutputMaskingService.ts")
def gemini(
    trigger: Trigger = 0.5, tail: Size = 0.15, protect: Size = 0.25, batch: Size = 0.15, cap: Size = CAP
) -> Composite:
    """Masks old output to previews in batches; past 50%, summarises the older 70% up to a user message, twice over."""
    return Composite(
        MaskOnArrival(10_000, exempt=("read", "search", "edit"), head_share=0.2),
        Mask("preview", protect=protect, batch=batch),
        When(trigger, Summarise(WriterSetup(sections.GEMINI, passes=2), cap, tail, cut="next-user")),
    )


@register("OpenCode, packages/core/src/session/compaction.ts", tuned={"trigger": 1.0, "tail": 0.65})
def opencode(trigger: Trigger = 0.85, tail: Size = 0.075, cap: Size = CAP) -> Composite:
    """Past 85%, summarises all but the newest 7.5%, widened back to a user message."""
    return Composite(When(trigger, Summarise(WriterSetup(sections.OPENCODE, warm=True), cap, tail, cut="last-user")))


@register("Roo Code, src/core/condense")
def roo(trigger: Trigger = ROO_TRIGGER, cap: Size = CAP, files: Size = 0.0625) -> Composite:
    """Past 85.9%, summarises everything and adds the definitions in the files read. On failure, drops half."""
    summarise = Summarise(WriterSetup(sections.ROO), cap, files=FileNote("signatures", files))
    full = ROO_TRIGGER if trigger == "turn" else trigger
    return Composite(When(trigger, summarise, When(full, Drop(full / 2))))


@register("Pi, packages/coding-agent/src/core/compaction")
def pi(trigger: Trigger = 0.918, tail: Size = 0.1, clip: int = 2_000, cap: Size = CAP) -> Composite:
    """Past 91.8%, summarises all but the newest 10% from clipped results, and lists the files read and changed."""
    setup = WriterSetup(sections.PI, clip_results=clip)
    return Composite(When(trigger, Summarise(setup, cap, tail, files=FileNote("lists", 0.05))))


@register("OpenHands SDK, LLMSummarizingCondenser")
def openhands(
    trigger: Trigger = 1.0, events: int = 80, head: int = 4, tail: Size = 0.4, clip: int = 500, cap: Size = CAP
) -> Composite:
    """Past 80 events or the budget, keeps the first 4 and summarises the middle from 500 characters an event."""
    tail_steps = max(events // 2 - head - 1, 0) // 2  # a step is two events, and the summary is one
    summarise = Summarise(WriterSetup(sections.OPENHANDS, clip_events=clip), cap, tail, tail_steps, head_events=head)
    return Composite(When(trigger, summarise, events=events))


@register("LangChain Deep Agents 0.7.32")
def offload(trigger: Trigger = 0.85, size: Size = 0.1, tail: Size = 0.1, cap: Size = CAP) -> Composite:
    """A large result is stored as it arrives, leaving 10 lines; past 85%, summarises all but 10%. Has recall."""
    return Composite(
        MaskOnArrival(size, exempt=("read", "search", "edit")),
        When(trigger, Summarise(WriterSetup(sections.OFFLOAD), cap, tail)),
        recall=True,
    )


@register("this project: the advice to keep notes and start afresh", "approximated")
def notes(between_turns: Size = 0.5, cap: Size = CAP) -> Composite:
    """When a turn ends past half the room, or at the budget, updates one text of notes and starts afresh from it."""
    return Composite(When(1.0, Summarise(WriterSetup(sections.NOTES, warm=True), cap), between_turns=between_turns))


@register("this project: the best parts of the shipped systems", tuned={"trigger": 1.0, "tail": 0.6, "protect": 0.65})
def combo(
    trigger: Trigger = 0.9,
    tail: Size = 0.1,
    protect: Size = 0.2,
    batch: Size = 0.1,
    stub: Stub = "preview",
    user_text: Size = PIN_SHARE,
    cap: Size = CAP,
) -> Composite:
    """Masks to tagged previews in batches; past 90%, summarises from a warm cache, keeping user text. Has recall."""
    return Composite(
        Mask(stub, protect=protect, batch=batch),
        When(trigger, Summarise(WriterSetup(sections.COMBO, warm=True), cap, tail, user_text=user_text)),
        recall=True,
    )
