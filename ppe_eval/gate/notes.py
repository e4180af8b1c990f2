"""What a reader must know beside the verdict. Notes are published, so they hold figures and never quote."""

import re
from collections.abc import Iterator, Mapping

from ppe_eval.gate.package import Package, Skill
from ppe_eval.gate.package.disk import SCRIPT_ENDINGS
from ppe_eval.gate.results import PACKAGE_ARM, SHAM_ARM, GateResults, GateSettings
from ppe_eval.gate.tasks import TaskFile
from ppe_eval.stats import ALPHA

SHAM_TOLERANCE = 0.02
JUDGE_IN_A_SKILL = (
    "A check uses a file inside a skill, which only an arm with that skill can read. "
    "If it holds expected answers, move it out of the skill's folder."
)
_RUNS_SCRIPT = re.compile(r"\b(?:python3?|bash|sh|node|uv run)\s+[\w./-]{1,200}\.(?:py|sh|m?js)\b|\bscripts/\w")


def on_the_inputs(arms: Mapping[str, Package], tasks: TaskFile, settings: GateSettings) -> Iterator[str]:
    package = arms[PACKAGE_ARM]
    if not settings.agent and (count := sum(map(_needs_scripts, package.skills))):
        yield (
            f"Scripts are needed by {count} of the package's skills, and the built-in loop runs none. "
            "Use --agent to measure them whole."
        )
    tools = {tool.name for server in package.servers for tool in server.tools}
    is_live = settings.live_tools and any(server.launch for server in package.servers)
    if tools and not is_live and not any(tools & task.replies.keys() for task in tasks.tasks):
        yield "No task has `replies` for the package's tools, so each call to one returns nothing."
    if count := sum(any(leaf.calls and leaf.calls.tool in tools for leaf in task.leaves) for task in tasks.tasks):
        yield (
            f"In {count} of the tasks, a check asks for a call to the package's own tool. "
            "No arm without it can pass, so that measures use and not benefit."
        )
    distinct = {task.model_dump_json(exclude={"id"}) for task in tasks.tasks}
    if len(distinct) < len(tasks.tasks):
        yield f"Only {len(distinct)} of the {len(tasks.tasks)} tasks differ, so the verdict speaks for that many."


def _needs_scripts(skill: Skill) -> bool:
    named = (name for name in skill.files if name.rpartition("/")[2] in skill.body)
    return any(name.endswith(SCRIPT_ENDINGS) for name in named) or bool(_RUNS_SCRIPT.search(skill.body))


def on_the_outcome(results: GateResults) -> Iterator[str]:
    package, sham = results.arms[PACKAGE_ARM], results.arms[SHAM_ARM]
    if results.driven_by_run_outs:
        counts = ", ".join(f"{arm.ran_out} {name}" for name, arm in results.arms.items())
        yield f"Run-outs drive this verdict ({counts}): the trials that kept within budget do not give it."
    if package.trials and package.loaded == 0:
        yield "No trial loaded a skill or called a tool of the package, so only its resident text was measured."
    if package.history and not package.history.package_in_context:
        yield "The package's text had been compacted away by the time of the tasks."
    if results.tasks_scored and not any(arm.passed for arm in results.arms.values()):
        yield "No trial passed in any arm: make sure that the checks can pass."
    elif results.tasks_scored and all(arm.passed == arm.trials for arm in results.arms.values()):
        yield "Every trial passed in every arm: these tasks are too easy to show a gain."
    if [comparison.contrast.better_p <= ALPHA for comparison in results.comparisons] == [True, False]:
        yield "The package beats the baseline but not the sham, which has its length and its skills' descriptions."
    low, high = results.comparisons[0].contrast.interval
    if results.verdict in ("helps", "harms") and low < 0 < high:
        yield (
            "The test settles the direction. The interval still includes 0, as it is two-sided and allows for "
            "a kind of task that is not among these. More tasks would narrow it."
        )
    if abs(sham.resident_tokens - package.resident_tokens) > SHAM_TOLERANCE * package.resident_tokens:
        yield f"The sham could not be made within 2%: {sham.resident_tokens} tokens against {package.resident_tokens}."
