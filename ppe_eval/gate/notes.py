"""What a reader must know beside the verdict. Notes are published, so they never quote a package or a task."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from ppe_eval.gate import resident
from ppe_eval.gate.inputs import GateInputs
from ppe_eval.gate.install import unrelated_instructions
from ppe_eval.gate.package import Package, Skill
from ppe_eval.gate.package.disk import SCRIPT_ENDINGS
from ppe_eval.gate.results import SHAM_ARM, GateResults
from ppe_eval.gate.tasks import TaskFile
from ppe_eval.stats import ALPHA

SHAM_TOLERANCE = 0.02
MOST_PACKAGE_WARNINGS = 20
_RUNS_SCRIPT = re.compile(r"\b(?:python3?|bash|sh|node|uv run)\s+[\w./-]{1,200}\.(?:py|sh|m?js)\b|\bscripts/\w")


def on_the_package(inputs: GateInputs) -> list[str]:
    """The only notes that name its files. The static checks show broken links by themselves."""
    notes = [*(inputs.package.broken_links if inputs.tasks else ()), *inputs.package.warnings]
    shown = inputs.without_secrets(notes[:MOST_PACKAGE_WARNINGS])
    if more := len(notes) - len(shown):
        shown.append(f"There are {more} more such warnings.")
    return shown


def on_the_size(package: Package) -> Iterator[str]:
    if resident.resident_part(package).skills:
        bare = replace(package, skills=tuple(replace(skill, description="") for skill in package.skills))
        yield (
            "Skills are counted as Claude Code lists them. Codex may list them without descriptions, "
            f"and the package then adds about {resident.resident_tokens(bare):,} tokens."
        )
    if count := sum(skill.listed == "never" for skill in package.skills):
        yield f"Only a user can start {count} of the skills, so they are not counted. OpenCode lists them all the same."


def before_the_trials(inputs: GateInputs, tasks: TaskFile) -> list[str]:
    package = inputs.package
    notes = list(_on_the_tasks(inputs, tasks))
    notes += _on_the_agent(inputs) if inputs.command else _on_the_loop(package, tasks)
    if SHAM_ARM in inputs.arms:
        real, sham = resident.resident_tokens(package), resident.resident_tokens(inputs.arms[SHAM_ARM])
        if abs(sham - real) > SHAM_TOLERANCE * real:
            notes.append(f"The sham could not be made within 2%: {sham} tokens against {real}.")
    return notes


def _on_the_tasks(inputs: GateInputs, tasks: TaskFile) -> Iterator[str]:
    package, answers = inputs.package, inputs.answers
    tools = {tool.name for server in package.servers for tool in server.tools}
    is_live = inputs.settings.live_tools and any(server.launch for server in package.servers)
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
    if count := sum(bool(task.review) for task in tasks.tasks):
        yield f"{count} of the tasks are still marked for review."
    manual = [skill.name for skill in package.skills if skill.listed == "never"]
    if count := sum(not any(task.starts_skill(name) for task in tasks.tasks) for name in manual):
        yield f"Only a user can start {count} of the skills, with /NAME, and no prompt opens that way."
    if answers and any(not inputs.sources.isdisjoint(path.parents) for path in answers.named):
        yield (
            "A check uses a file inside a skill. Trials get that file only if SKILL.md names it. "
            "If it holds expected answers, move it out of the skill's folder."
        )
    elif answers and answers.lie_among_the_work():
        yield (
            "A check's file lies inside the workspace. It is left out of the copy, but the files beside it are not. "
            "Keep the task file and all expected answers in a folder of their own."
        )


def _on_the_loop(package: Package, tasks: TaskFile) -> Iterator[str]:
    if count := sum(map(_needs_scripts, package.skills)):
        yield (
            f"Scripts are needed by {count} of the package's skills, and the built-in loop runs none. "
            "Use --agent to measure them whole."
        )
    if any(leaf.command for task in tasks.tasks for leaf in task.leaves):
        yield "The model can write files. A `command` check that runs them does so with your rights."


def _needs_scripts(skill: Skill) -> bool:
    named = (name for name in skill.files if name.rpartition("/")[2] in skill.body)
    return any(name.endswith(SCRIPT_ENDINGS) for name in named) or bool(_RUNS_SCRIPT.search(skill.body))


def _on_the_agent(inputs: GateInputs) -> Iterator[str]:
    package, command = inputs.package, inputs.command or [""]
    own = {part.file_name for part in package.resident_instructions}
    beside = set()
    for workspace in inputs.hidden:
        unrelated = unrelated_instructions(workspace, inputs.arms.values())
        beside |= {name for name, text in unrelated.items() if not any(f"@{gated}" in text for gated in own)}
    if beside and own & {"AGENTS.md", "CLAUDE.md"}:
        yield (
            f"The workspace has a {' and a '.join(sorted(beside))} of its own, which every arm keeps. "
            "A harness that reads that file instead will not see the package's instructions."
        )
    program = Path(command[0]).name
    if program == "pi" and package.skills and "--approve" not in command:
        yield "Pi ignores a project's skills unless it is given --approve."
    if program in ("codex", "opencode", "gemini") and package.servers:
        yield f"The package's servers are put in .mcp.json, and {program} takes its servers from its own settings."


def on_the_outcome(results: GateResults) -> Iterator[str]:
    tested = results.arms[results.tested_arm]
    if results.driven_by_run_outs:
        counts = ", ".join(f"{arm.ran_out} {name}" for name, arm in results.arms.items())
        yield f"Run-outs drive this verdict ({counts}): the trials that kept within budget do not give it."
    if tested.trials and tested.reached == 0:
        yield "The package never reached the model: no request held any of it. See that the harness loads it."
    elif tested.trials and tested.loaded == 0:
        yield "No trial loaded a skill or called a tool of the package, so only its resident text was measured."
    elif results.package and results.verdict != "helps" and results.budget != "enforced" and not tested.loaded:
        yield "Whether the package reached the model is unknown, as the agent's calls did not pass the proxy."
    if tested.history and not tested.history.package_in_context:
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
    if results.settings.versus and tested.trials and not any(arm.outgrew for arm in results.arms.values()):
        yield "No trial outgrew the budget, so the strategies were never at work. Lower --budget, or use longer tasks."
    if count := sum(trial.fell_back for trial in results.trials):
        yield f"In {count} of the trials the proxy sent a request as the agent wrote it, and not as the strategy did."
    unpriced = sum(trial.cost_usd is None and trial.result != "error" for trial in results.trials)
    if results.settings.agent and unpriced:
        yield f"The cost of {unpriced} of the trials is unknown, so --max-spend may not have seen all of it."
