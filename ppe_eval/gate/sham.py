"""A package of the same shape and length that says nothing useful. It tells content from mere length."""

import re
from collections.abc import Callable
from dataclasses import replace
from itertools import cycle, islice

from ppe_eval.context.context import definition_tokens
from ppe_eval.gate.package import Instructions, McpTool, Package, Server, Skill
from ppe_eval.gate.package.disk import as_text
from ppe_eval.gate.resident import instruction_section, offers, resident_tokens, skill_text
from ppe_eval.trace.tokens import count_tokens

# Plain description, with no order and no word of software. Each word is one token.
_SUBJECTS = ("A slow river", "The old road", "A stone wall", "The morning fog", "A narrow path", "The winter sun")
_VERBS = ("lies near", "runs past", "bends around", "stays behind", "reaches toward")
_PLACES = ("the hill", "a quiet farm", "the low fields", "an empty barn", "the lake", "a small village", "the trees")
_NAMES = ("river", "road", "stone", "wall", "hill", "farm", "lake", "sun", "fog", "barn")
_SENTENCES = islice(zip(cycle(_SUBJECTS), cycle(_VERBS), cycle(_PLACES)), len(_SUBJECTS) * len(_VERBS) * len(_PLACES))
_WORDS = re.findall(r" \w+|\.", "".join(f" {subject} {verb} {place}." for subject, verb, place in _SENTENCES))


def filler(tokens: int) -> str:
    """It never ends on a full stop, which would merge with what follows."""
    return re.sub(r"\.$", " too", "".join(islice(cycle(_WORDS), max(tokens, 0))).lstrip())


SHAM_REPLY = filler(16)


def make_sham(package: Package) -> Package:
    sham = Package(
        tuple(map(_sham_instructions, package.instructions)),
        tuple(map(_sham_skill, package.skills)),
        tuple(_sham_servers(package)),
        is_sham=True,
    )
    if not sham.servers:
        return sham
    # The last tool makes up for what the others could not match.
    *servers, last = sham.servers

    def ending_with(description: str) -> Package:
        tools = (*last.tools[:-1], replace(last.tools[-1], description=description))
        return replace(sham, servers=(*servers, replace(last, tools=tools)))

    return ending_with(_fit(resident_tokens(package), lambda text: resident_tokens(ending_with(text))))


def _fit(target: int, measure: Callable[[str], int]) -> str:
    """The filler whose measure comes closest to `target`. Tokens can merge where it meets other text."""
    estimate = target - measure("")
    errors = {}
    for size in (estimate, estimate + 1, estimate - 1, estimate + 2):
        errors[size] = abs(measure(filler(size)) - target)
        if not errors[size]:
            break
    return filler(min(errors, key=errors.__getitem__))


def _sham_instructions(real: Instructions) -> Instructions:
    def measure(text: str) -> int:
        return count_tokens(instruction_section(replace(real, text=text)))

    return replace(real, text=_fit(measure(real.text), measure))


def _sham_skill(real: Skill) -> Skill:
    """The name and description stay, so that it is loaded as often."""

    def body(text: str) -> str:
        return f"{real.opening}\n\n{text}".strip()

    def measure(text: str) -> int:
        return count_tokens(skill_text(replace(real, body=body(text))))

    files = {name: filler(count_tokens(as_text(data) or "")).encode() for name, data in real.files.items()}
    return replace(real, body=body(_fit(count_tokens(skill_text(real)), measure)), files=files, executables=frozenset())


def _sham_servers(package: Package) -> list[Server]:
    """As many tools, under other names: a name alone can tell a model what to do."""
    tools: dict[str, list[McpTool]] = {server.name: [] for server in package.servers}
    owed = 0
    for number, offer in enumerate(offers(package)):
        owed += definition_tokens((offer.tool.definition(offer.name),))
        sham = McpTool(f"{_NAMES[number % len(_NAMES)]}{number // len(_NAMES) or ''}", "", {})
        sham = replace(sham, description=filler(owed - definition_tokens((sham.definition(),))))
        owed -= definition_tokens((sham.definition(),))
        tools[offer.server.name].append(sham)
    return [
        Server(f"items{number or ''}", tuple(tools[server.name]), filler(count_tokens(server.instructions)))
        for number, server in enumerate(package.servers)
    ]
