"""The guarded summary call: whatever a writer does, only a sound and smaller text replaces history."""

from dataclasses import replace

from ppe_eval.base.errors import PpeError
from ppe_eval.context.context import Context
from ppe_eval.context.protocols import SideCall, SummaryJob
from ppe_eval.trace.tokens import count_tokens, head

INSTRUCTION_TOKENS = 300  # what a request for a summary adds to the text to be summarised
SMALLEST_SUMMARY = 16
LOOP_LINES = 12  # fewer are too few to tell a loop by
LINE_REPEATS, WORD_REPEATS = 4, 25  # on average, in a text that has fallen into a loop


def write_summary(context: Context, job: SummaryJob, replaces: int | None = None) -> str | None:
    """A summary within `job.max_tokens` and smaller than the `replaces` tokens that it stands for, or None.

    A summary that repeats itself or has grown is asked for once more, at half the length. Each call is billed.
    """
    source = sum(message.tokens for message in job.messages)
    replaces = source if replaces is None else replaces
    limit = min(job.max_tokens, replaces * 3 // 4)
    if not job.messages or limit < SMALLEST_SUMMARY:
        return None
    sent = source + sum(message.tokens for message in job.background)
    sent = INSTRUCTION_TOKENS + (context.prefix_tokens + context.view.tokens if job.warm else sent)
    for asked in (limit, limit // 2):
        text = _call_writer(context, replace(job, max_tokens=asked))
        size = count_tokens(text)
        sound = 0 < size < replaces and not _repeats(text)
        context.tally.side_calls.append(SideCall(sent, size, job.warm, failed=not sound))
        if sound:
            return text if size <= limit else head(text, limit)
        if not text:
            break
    return None


def _call_writer(context: Context, job: SummaryJob) -> str:
    try:
        return context.writer.write(job).strip()
    except PpeError:
        raise  # a spend cap or a wrong key ends the run; it is no failure of the strategy
    except Exception:
        return ""


def _repeats(text: str) -> bool:
    """Whether the writer fell into a loop, of lines or of words."""
    lines, words = [line for line in text.split("\n") if line.strip()], text.split()
    repeats_lines = len(lines) >= LOOP_LINES and len(set(lines)) * LINE_REPEATS < len(lines)
    return repeats_lines or len(set(words)) * WORD_REPEATS < len(words)
