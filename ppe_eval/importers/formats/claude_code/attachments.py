"""What Claude Code's attachments add to the context, for versions that do not log it as it was sent."""

from typing import Any

from ppe_eval.importers.draft import Draft
from ppe_eval.importers.listings import bulleted
from ppe_eval.importers.values import Record, as_text, dig, objects

_HOOKS_THE_MODEL_HEARS = {"SessionStart", "UserPromptSubmit"}
# Where each attachment that reaches the model keeps its text.
_TEXT = {
    "agent_listing_delta": ("addedLines",),
    "deferred_tools_delta": ("addedNames",),
    "diagnostics": ("files",),
    "edited_text_file": ("snippet",),
    "file": ("content", "file", "content"),
    "hook_additional_context": ("content",),
    "hook_success": ("content",),
    "instructions": ("files",),
    "invoked_skills": ("skills",),
    "mcp_instructions_delta": ("addedBlocks",),
    "nested_memory": ("content", "content"),
    "plan_file_reference": ("planContent",),
    "skill_listing": ("content",),
    "task_reminder": ("content",),
    "todo_reminder": ("content",),
}
# These are for the screen, or add a fixed line of the harness's at most.
_WITHOUT_TEXT = {
    *("auto_mode", "auto_mode_exit", "command_permissions", "compact_file_reference", "date_change", "output_style"),
    *("hook_cancelled", "hook_non_blocking_error", "hook_system_message", "plan_mode", "plan_mode_exit"),
    *("plan_mode_reentry", "prompt_snapshot"),
}


def is_known(kind: Any) -> bool:
    return kind in _TEXT or kind in _WITHOUT_TEXT


def text_of(attachment: Record) -> str:
    """The text, under a line that names the attachment."""
    kind = attachment.get("type")
    if kind == "hook_success" and attachment.get("hookEvent") not in _HOOKS_THE_MODEL_HEARS:
        return ""
    content = dig(attachment, *_TEXT[kind]) if kind in _TEXT else None
    if not content:
        return ""
    name = " ".join(filter(None, [kind, attachment.get("filename") or attachment.get("path")]))
    return "\n".join([f"[{name}]", *map(as_text, content if isinstance(content, list) else [content])])


def note_prefix(attachment: Record, draft: Draft) -> None:
    kind, names = attachment.get("type"), attachment.get("addedNames") or []
    if kind in ("instructions", "nested_memory"):
        files = objects(attachment.get("files") or [attachment.get("content")])
        draft.prefix("instructions", ((file.get("path"), file.get("content")) for file in files))
    elif kind == "skill_listing":
        skills = bulleted(as_text(attachment.get("content")))  # a description can hold a list of its own
        draft.prefix("skill", (skill for skill in skills if skill[0] in (attachment.get("names") or skill[:1])))
    elif kind == "agent_listing_delta":
        draft.prefix("agent", zip(attachment.get("addedTypes") or [], attachment.get("addedLines") or [], strict=False))
    elif kind == "mcp_instructions_delta":
        draft.prefix("server", zip(names, attachment.get("addedBlocks") or [], strict=False))
    elif kind == "deferred_tools_delta":
        draft.prefix("deferred tool", zip(names, attachment.get("addedLines") or names, strict=False))
