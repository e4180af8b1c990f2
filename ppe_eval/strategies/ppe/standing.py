"""Standing context: what holds for the whole session, though no person typed it there."""

import re

from ppe_eval.context.mechanisms.reload import INSTRUCTION_FILE, SKILL
from ppe_eval.strategies.ppe.listings import without_shell_header
from ppe_eval.strategies.ppe.outcomes import Outcome
from ppe_eval.trace.events import Event

PLAN, SUMMARY = "the plan", "the provider's summary"
TITLE = 400  # characters in which a message says what it is
# When it cannot all stay whole, what binds the work keeps more than what only describes the setting.
BINDING_WEIGHT, SETTING_WEIGHT = 3.0, 1.0

_BARE_TAG = re.compile(r"<[\w -]+>")
_LOADED = re.compile(r"<skill>|<skill_content|\[(?:invoked_skills|skill_listing|nested_memory)")
_PLAN_ATTACHED = re.compile(r"\[plan_file_reference")
_PLAN_TOOL = re.compile(r"exit_?plan|plan_?exit", re.IGNORECASE)
_SKILL_TOOL = re.compile(r"(?:activate_|load_|use_)?skill", re.IGNORECASE)
SHORTEST_SKILL = 200  # characters; less only says that the skill is on its way


def title_of(event: Event) -> str:
    """Its first line, and its second too if the first is only a tag."""
    first, _, rest = event.text.lstrip()[:TITLE].partition("\n")
    return f"{first} {rest.lstrip().partition(chr(10))[0]}" if _BARE_TAG.fullmatch(first) else first


def subject_of_reply(event: Event) -> tuple[str, float] | None:
    if "<proposed_plan>" in event.text:
        return PLAN, BINDING_WEIGHT
    return (SUMMARY, BINDING_WEIGHT) if _is_providers_summary(event) else None


def _is_providers_summary(event: Event) -> bool:
    return any(block.data.get("type") in ("compaction", "compaction_summary") for block in event.blocks)


def subject_of_injected(event: Event, is_opening: bool, occasion: str) -> tuple[str, float] | None:
    """The subject and weight of a harness's message, if it stands. It follows `occasion`: typed words, or a tool."""
    title = title_of(event) or "no text"
    if _is_providers_summary(event):
        return SUMMARY, BINDING_WEIGHT
    if _PLAN_ATTACHED.match(title) or (title.startswith("#") and occasion.rstrip().endswith("plan:")):
        return PLAN, BINDING_WEIGHT
    if title.startswith(("[file ", "[edited_text_file ")):  # a file that was attached is fetched text
        return None
    if INSTRUCTION_FILE.search(event.text if is_opening else title):
        return title, BINDING_WEIGHT
    is_expansion = title.startswith("#") and (occasion.startswith("/") or _SKILL_TOOL.fullmatch(occasion))
    if is_opening or is_expansion or SKILL.match(title) or _LOADED.match(title):
        return title, SETTING_WEIGHT
    return None


def subject_of_result(outcome: Outcome) -> tuple[str, float, str] | None:
    """The subject, weight and text of an approved plan, or of a skill that a tool loaded."""
    call, action, result, ending, _ = outcome
    if ending != "done":
        return None
    if _PLAN_TOOL.search(call.name):
        plan = str(call.arguments_object.get("plan") or "")
        text = result.text if len(result.text) > len(plan) else f"{result.text}\n{plan}"
        return PLAN, BINDING_WEIGHT, text
    reads_skill = action.kind == "read" and len(action.paths) == 1 and action.paths[0].endswith("SKILL.md")
    if (reads_skill or _SKILL_TOOL.fullmatch(call.name)) and len(result.text) > SHORTEST_SKILL:
        return (
            call.arguments_text if not action.command else action.command,
            SETTING_WEIGHT,
            without_shell_header(result.text),
        )
    return None
