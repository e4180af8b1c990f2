"""The named entries of the listings in which harnesses tell a model of its skills, agents and servers."""

import re
from collections.abc import Iterator

from ppe_eval.importers.values import between

_ITEM = re.compile(r"^- (\S{1,200}?)(?:: |:?$)", re.MULTILINE)


def bulleted(text: str) -> Iterator[tuple[str, str]]:
    """The name and the whole text of each `- NAME: description`. A name can hold colons."""
    items = list(_ITEM.finditer(text))
    ends = [*(item.start() for item in items[1:]), len(text)]
    return ((item[1], text[item.start() : end].strip()) for item, end in zip(items, ends, strict=False))


def tagged_skills(text: str) -> Iterator[tuple[str, str]]:
    """The same for each `<skill>` under `<available_skills>`, as the Agent Skills standard lists them."""
    skills = between(text, "<available_skills>", "</available_skills>").split("<skill>")[1:]
    return ((between(skill, "<name>", "</name>"), f"<skill>{skill}".strip()) for skill in skills)


def files(text: str, opening: str, name_ends: str, closing: str) -> Iterator[tuple[str, str]]:
    """The path and the text of each file that is quoted as OPENING path NAME_ENDS text CLOSING."""
    for quoted in text.split(opening)[1:]:
        path, _, rest = quoted.partition(name_ends)
        yield path, rest.partition(closing)[0].strip()
