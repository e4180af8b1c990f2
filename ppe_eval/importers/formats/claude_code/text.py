"""Tells the person's words from the harness's in Claude Code's user messages."""

import re
from typing import Any

from ppe_eval.importers.values import as_text, between, cut_elements, dig

_WRAPPERS = re.compile(r"<(system-reminder|system[_-]instruction|ide_[a-z_]{1,40}|[a-z-]{1,40}-hook)>")
# What the harness puts first in a message, which the person's words can follow.
_PREAMBLE = re.compile(
    r"\s*(?:<(command-(?:name|message|args)|local-command-[a-z]+|bash-[a-z-]+)>"
    r"|\[Request interrupted by user[^\]\n]*\]|Caveat: The messages below[^\n]*)"
)
# What opens a message that is all another sender's.
_OTHER_SENDER = re.compile(
    r"<(?:task-notification|ci-monitor-event|scheduled-task|fork-boilerplate"
    r"|(?:teammate|cross-session|agent)-message)[ >]"
    r"|(?:Another Claude|A peer) session sent a message[a-z ]{0,30}:"
    r"|Operation stopped by hook|Stop hook feedback:|Tool loaded\.$"
)
_RELAYED = re.compile(
    r"<system-reminder>\s*The user sent (?:a new message while you were working|the following message):"
)
_AFTER_RELAYED = re.compile(
    r"\n\n(?:IMPORTANT: After completing|Please address this|This is how Claude Code)|</system-r"
)
_SUMMARY_OPENING = "This session is being continued from a previous conversation"
_PLAN_OPENING = "Implement the following plan:"
_PLAN_FEEDBACK = "\n\nUser feedback on this plan: "
_REFUSALS = ("The user doesn't want to ", "Permission for this tool use was denied")
_REASON = "the user said:\n"
_AFTER_REASON = "\n\nNote: The user's next message"
_DECLINED_QUESTIONS = ("The user wants to clarify these questions", "The user has indicated they have provided enough")
_PARTIAL_ANSWER = re.compile(r"^ +(?:Answer|User notes): (.+)", re.MULTILINE)
_ANSWERS = ("User has answered your questions: ", "Your questions have been answered: ", "The user answered: ")
_ANSWER = re.compile(r'"="(.*?)(?:"(?=, "|\.(?: |$)| selected preview:| user notes:|$)|$)', re.DOTALL)


def is_summary(text: str) -> bool:
    return text.startswith(_SUMMARY_OPENING)


def split_blocks(blocks: list[str], speaker: str | None) -> tuple[str, str, str]:
    """`split_prompt` for the text blocks of one message. `speaker` is who the log says sent it, if it does."""
    if speaker in (None, "human"):
        pieces = [split_prompt(block, speaker == "human") for block in blocks]
    else:
        pieces = [_split_relayed(block) or (block, "", "") for block in blocks]
    harness, typed, plan = ("\n".join(piece[n] for piece in pieces if piece[n]) for n in range(3))
    return harness, typed, plan


def split_prompt(text: str, by_person: bool = False) -> tuple[str, str, str]:
    """The harness's text that comes first, what the person typed, and a plan that the model wrote."""
    if relayed := _split_relayed(text):
        return relayed
    typed, wrappers = cut_elements(text, _WRAPPERS)
    if not by_person and (_OTHER_SENDER.match(typed) or is_summary(typed)):
        return text, "", ""
    if typed.startswith("<command-message>") and (name := between(typed, "<command-name>", "</command-name>")):
        return wrappers, f"{name} {between(typed, '<command-args>', '</command-args>')}".strip(), ""
    if typed.startswith(_PLAN_OPENING + "\n\n#"):
        return wrappers, _PLAN_OPENING, typed.removeprefix(_PLAN_OPENING).strip()
    end = _end_of_preamble(typed)
    if end == len(typed):
        return text, "", ""
    return "\n".join(filter(None, [wrappers, typed[:end]])), typed[end:].strip(), ""


def _end_of_preamble(text: str) -> int:
    end = 0
    while opening := _PREAMBLE.match(text, end):
        end = opening.end()
        if opening[1]:  # a command's output can quote its closing tag
            found = text.rfind(closing := f"</{opening[1]}>", end)
            end = found + len(closing) if found >= 0 else len(text)
    return end


def _split_relayed(text: str) -> tuple[str, str, str] | None:
    """A prompt typed during a turn reaches the model inside a reminder."""
    if not (opening := _RELAYED.match(text)):
        return None
    closing = _AFTER_RELAYED.search(text, opening.end())
    end = closing.start() if closing else len(text)
    return text[: opening.end()] + text[end:], text[opening.end() : end].strip(), ""


def command_note(text: str) -> str:
    """A local command that was given words rather than a setting, as in `/compact keep the plan`."""
    if not text.startswith("<command-name>"):
        return ""
    words = between(text, "<command-args>", "</command-args>")
    return f"{between(text, '<command-name>', '</command-name>')} {words}" if " " in words else ""


def split_plan(text: str) -> tuple[str, str]:
    """An approved plan, and the note that the person added to it."""
    plan, _, feedback = text.partition(_PLAN_FEEDBACK)
    return plan, feedback.strip()


def split_result(text: str, tool: str | None, is_error: Any, details: Any) -> tuple[str, str]:
    """A tool result without the person's words in it, and those words."""
    if is_error and text.startswith(_REFUSALS) and _REASON in text:
        refusal, reason, rest = text.partition(_REASON)
        if rest.startswith(_DECLINED_QUESTIONS):  # the harness's words, and the model's own questions
            return text, "\n".join(_PARTIAL_ANSWER.findall(rest))
        rest, reminders = cut_elements(rest, _WRAPPERS)
        return f"{refusal}{reason}{reminders}".strip(), rest.partition(_AFTER_REASON)[0].strip()
    is_answer = tool == "AskUserQuestion" and text.startswith(_ANSWERS)
    if is_answer and (answers := _answers(cut_elements(text, _WRAPPERS)[0], details)):
        return "The user answered:", answers
    return split_plan(text) if tool == "ExitPlanMode" else (text, "")


def _answers(text: str, details: Any) -> str:
    answers = dig(details, "answers")
    if not isinstance(answers, dict):
        return "\n".join(_ANSWER.findall(text))
    lines = [(as_text(answer), dig(details, "annotations", question, "notes")) for question, answer in answers.items()]
    return "\n".join(as_text(line) for pair in lines for line in dict.fromkeys(pair) if line)
