"""Tells the person's words from the harness's in Claude Code's user records and attachments."""

import re
from typing import Any

from ppe_eval.importers.values import Record, as_text, between, cut_elements, dig

_WRAPPERS = re.compile(r"<(system-reminder|system[_-]instruction|ide_opened_file|ide_selection)>")
_HARNESS_OPENINGS = (
    "<command-name>",
    "<local-command-",
    "<bash-",
    "<task-notification>",
    "<teammate-message",
    "<ci-monitor-event>",
    "[Request interrupted by user",
    "Caveat: The messages below",
    "Operation stopped by hook",
    "Stop hook feedback",
    "Tool loaded.",
)
_PLAN_OPENING = "Implement the following plan:"
_PLAN_FEEDBACK = "\n\nUser feedback on this plan: "
_REFUSALS = ("The user doesn't want to ", "Permission for this tool use was denied")
_REASON = "the user said:\n"
_AFTER_REASON = "\n\nNote: The user's next message"
_ANSWERS = ("User has answered your questions: ", "Your questions have been answered: ", "The user answered: ")
_ANSWER = re.compile(r'"="(.*?)(?:"(?=, "|\.(?: |$)| selected preview:| user notes:|$)|$)', re.DOTALL)
_HOOKS_THE_MODEL_HEARS = {"SessionStart", "UserPromptSubmit"}

# Where each attachment that reaches the model keeps its text.
_ATTACHMENT_TEXT = {
    "agent_listing_delta": ("addedLines",),
    "deferred_tools_delta": ("addedNames",),
    "diagnostics": ("files",),
    "edited_text_file": ("snippet",),
    "file": ("content", "file", "content"),
    "hook_additional_context": ("content",),
    "hook_success": ("content",),
    "invoked_skills": ("skills",),
    "mcp_instructions_delta": ("addedBlocks",),
    "nested_memory": ("content", "content"),
    "plan_file_reference": ("planContent",),
    "skill_listing": ("content",),
    "task_reminder": ("content",),
    "todo_reminder": ("content",),
}


def split_prompt(text: str) -> tuple[str, str, str]:
    """The harness's text that comes first, what the person typed, and a plan that the model wrote."""
    typed, wrappers = cut_elements(text, _WRAPPERS)
    if typed.startswith(_HARNESS_OPENINGS):
        return text, "", ""
    if typed.startswith("<command-message>") and (name := between(typed, "<command-name>", "</command-name>")):
        return wrappers, f"{name} {between(typed, '<command-args>', '</command-args>')}".strip(), ""
    if typed.startswith(_PLAN_OPENING + "\n\n#"):
        return wrappers, _PLAN_OPENING, typed.removeprefix(_PLAN_OPENING).strip()
    return wrappers, typed, ""


def split_plan(text: str) -> tuple[str, str]:
    """An approved plan, and the note that the person added to it."""
    plan, _, feedback = text.partition(_PLAN_FEEDBACK)
    return plan, feedback.strip()


def split_result(text: str, tool: str | None, is_error: Any, details: Any) -> tuple[str, str]:
    """A tool result without the person's words in it, and those words."""
    if is_error and text.startswith(_REFUSALS) and _REASON in text:
        refusal, reason, rest = text.partition(_REASON)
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


def attachment_text(attachment: Record) -> str:
    """What an attachment adds to the context, under a line that names it; empty for bookkeeping."""
    kind = attachment.get("type")
    if kind == "hook_success" and attachment.get("hookEvent") not in _HOOKS_THE_MODEL_HEARS:
        return ""
    content = dig(attachment, *_ATTACHMENT_TEXT[kind]) if kind in _ATTACHMENT_TEXT else None
    if not content:
        return ""
    name = " ".join(filter(None, [kind, attachment.get("filename") or attachment.get("path")]))
    return "\n".join([f"[{name}]", *map(as_text, content if isinstance(content, list) else [content])])
