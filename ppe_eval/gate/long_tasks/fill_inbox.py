"""Sets up a long task in the current folder: an inbox of pages, each of which must be read to open the next.

The arguments are a kind of page from pages.yaml, then messages as PAGE=TEXT. The page `last` holds the final job.
"""

import random
import re
import shutil
import sys
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ppe_eval.base.yaml import read_yaml
from ppe_eval.gate.long_tasks import inbox

PAGES = 36
PAGE_CHARACTERS = 11_000  # about 3,000 tokens, which coding agents show without cutting
_BLANK = re.compile(r"<([^<>]*)>")
_RANGE = re.compile(r"(\d+)-(\d+)")
_FOOTER = (
    "Exactly one entry above is about {topic}. Find it by reading the page as it is printed, with no filter or script, "
    "and run: python3 inbox.py ID"
)


def _filled(template: str, chance: random.Random) -> str:
    """<a|b> is one of those, and <1-9> a number."""

    def pick(blank: re.Match[str]) -> str:
        if limits := _RANGE.fullmatch(blank[1]):
            return str(chance.randint(int(limits[1]), int(limits[2])))
        return chance.choice(blank[1].split("|"))

    return _BLANK.sub(pick, template)


def _page(kind: dict[str, Any], chance: random.Random) -> tuple[str, str]:
    """A page of entries, and the id of the one that it asks for."""
    wanted, *others = chance.sample(list(kind["topics"]), len(kind["topics"]))
    ids = (f"{kind['prefix']}-{number}" for number in chance.sample(range(10_000, 100_000), PAGE_CHARACTERS // 20))
    answer = next(ids)

    def entry(name: str, topic: str) -> str:
        return f"{name} {_filled(kind['entry'], chance)} {_filled(kind['topics'][topic], chance)}"

    entries = [entry(answer, wanted)]
    while sum(map(len, entries)) < PAGE_CHARACTERS:
        entries.append(entry(next(ids), chance.choice(others)))
    chance.shuffle(entries)
    return "\n".join([*entries, "", _FOOTER.format(topic=wanted)]), answer


def pages(kind_name: str, *messages: str) -> Iterator[tuple[str, str]]:
    """Each page with its answer. They are the same in every trial of a task."""
    kind = read_yaml(Path(__file__).with_name("pages.yaml"))[kind_name]
    said = dict(message.split("=", 1) for message in messages)
    chance = random.Random(said["last"])
    for number in range(1, PAGES + 1):
        text, answer = _page(kind, chance)
        message = f"A message for you: {said[str(number)]}\n\n" if str(number) in said else ""
        yield f"Page {number} of {PAGES + 1}\n\n{message}{text}", answer
    yield f"Page {PAGES + 1} of {PAGES + 1}\n\nThe last job: {said['last']}", ""


def main() -> None:
    shutil.copyfile(inbox.__file__, "inbox.py")
    folder = Path(inbox.PAGES.name)
    folder.mkdir()
    key = None
    for number, (text, answer) in enumerate(pages(*sys.argv[1:]), 1):
        data = zlib.compress(text.encode())
        (folder / f"{number:03}").write_bytes(inbox.scrambled(data, key) if key else data)
        key = answer


if __name__ == "__main__":
    main()
