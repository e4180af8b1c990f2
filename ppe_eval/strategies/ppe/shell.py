"""What a shell command does to files: which it prints as they are, and which it may have changed."""

import re
from collections.abc import Iterator
from typing import NamedTuple

LONGEST_COMMAND = 20_000  # characters that are looked at
LONGEST_PROGRAM = 2_000

_QUOTED = r""" <<-?\s*['"]?(?P<end>\w+)['"]?[\s\S]*?(?:\n\s*(?P=end)\b|\Z) | "(?:[^"\\]|\\[\s\S])*+"? | '[^']*+'? """
_QUOTED_TEXT = re.compile(_QUOTED, re.VERBOSE)
_SIMPLE_COMMAND = re.compile(rf"""(?: [^;&|\n'"<]++ | (?<=>)& | {_QUOTED} | < )++""", re.VERBOSE)
_PREAMBLE = re.compile(r"(?:[\s(){}!]|(?:do|then|else|if|time|env|sudo|npx|bunx|timeout \w+|\w+=\S*)(?:\s|$))*+")
_REDIRECT = re.compile(r""">>?\s*['"]?(?!&|/dev/)([^\s'"]+)""")
_HARMLESS = re.compile(
    r"""(?:cd|echo|printf|cat|bat|nl|head|tail|less|wc|ls|tree|stat|file|find|fd|[ef]?grep|rg|ag|awk|sed|jq|cut|tr
          |sort|uniq|diff|cmp|test|\[|which|mkdir|chmod|git|gh|pytest|jest|vitest|tsc|mypy|eslint|ruff|golangci-lint
          |go\ (?:test|vet|build|doc)|cargo\ (?:test|check)|\S+\ (?:\S+\ ){0,4}?(?:py|vi)?test)(?:\s|$)""",
    re.VERBOSE,
)
# These change the files that they name, and if they name none, any file.
_REWRITES = re.compile(
    r"""^git\ (?:-C\ \S+\ |--\S+\ |-c\ \S+\ )*
            (?:(?:checkout|switch)(?!\ -[bBcC]\ \S+\s*(?:2>&1\s*)?$)|restore(?!\ --staged\ (?!--worktree))
              |stash(?!\ list|\ show|\ drop)|reset\ .*--(?:hard|merge|keep)|pull|merge|rebase|cherry-pick|revert
              |apply|am)
            (?:\s|$)
      | ^gh\ pr\ (?:checkout|merge) | ^(?:patch|apply_patch|pre-commit|unzip|tar\ -?\w*x\w*|jj|hg|svn)(?:\s|$)
      | \b(?:sed|perl)\ (?:-\w+\ )*(?:-\w*i|--in-place)""",
    re.VERBOSE,
)
_FORMATS = re.compile(
    r"""\ --(?:fix|write|apply)\b | :fix\b
      | (?<![-\w/.])(?:\w*fmt|gofumpt|goimports|[\w-]*format|prettier|black|isort|autopep8|yapf)(?![\w/.=-])
        (?!.*(?:--check|--diff|\ -[ld]\b|:check))""",
    re.VERBOSE,
)
_ONLY_PRINT = ("grep ", "rg ", "echo ", "ls ", "cat ", "git log", "git diff", "git add", "git commit", "gh pr view")
_MOVES = re.compile(r"(?:git )?(?:rm|mv|cp|rsync|ln|tee|truncate)\s")
_FILE_NAME = re.compile(r"(?<![\w./*-])[\w./~@+\[\]-]*[\w\]]\.[A-Za-z]\w*(?![\w/*])")
_INPUT_FILE = re.compile(r"\.(?:patch|diff|zip|tar|gz|tgz|toml|json|ya?ml|txt|log)$")  # named as input, not as target

_PATH = r"""['"]?(?P<path>[\w./~@+\[\]$-]*[\w\]])['"]?"""
_RANGE = r"""sed\ -n\ ['"]?(?P<first>\d{1,7}),(?P<last>\d{1,7}|\$)p['"]?"""
_HEAD = r"head\ -(?:n\ ?)?(?P<last>\d{1,7})"
_PRINTS = [
    re.compile(pattern, re.VERBOSE)
    for pattern in (
        rf"{_RANGE}\ {_PATH}",
        rf"{_HEAD}\ {_PATH}",
        *(rf"(?P<tool>cat|cat\ -n|nl\ -ba)\ {_PATH}{cut}" for cut in ("", rf"\ ?\|\ ?{_RANGE}", rf"\ ?\|\ ?{_HEAD}")),
    )
]
_JOINT = re.compile(r"&&|[;\n]")
_FOLDER = re.compile(rf"cd {_PATH}")


class Print(NamedTuple):
    """Lines of one file that a command prints."""

    path: str
    first_line: int
    last_line: int | None  # None for the end of the file
    numbered: bool


class Changes(NamedTuple):
    """The files that a shell command may have changed."""

    anything: bool
    naming: str  # the files named in this text
    places: list[str]  # and those at or under these paths or globs
    formatters: list[str]  # that were run on the whole project
    formatting: str  # the files named in this text were only formatted


def prints_of(command: str) -> list[Print]:
    """What the command prints, in order. Nothing, if it also prints anything but files' own lines."""
    prints, folder = [], ""
    for part in filter(None, map(str.strip, _JOINT.split(command.replace(" 2>/dev/null", "")))):
        if moved := _FOLDER.fullmatch(part):
            folder = f"{moved['path']}/"
            continue
        found = next((match.groupdict() for pattern in _PRINTS if (match := pattern.fullmatch(part))), None)
        if found is None:
            return []
        path, last = found["path"], found.get("last", "$")
        path = path if path.startswith(("/", "~")) else folder + path
        numbered = found.get("tool", "cat") != "cat"
        prints.append(Print(path, int(found.get("first", 1)), None if last == "$" else int(last), numbered))
    return prints


def changes_by(command: str) -> Changes:
    """A program that is not known to be harmless is taken to change the files that it names."""
    anything, naming, places, formatters, formatting = len(command) > LONGEST_COMMAND, [], [], [], []
    for whole, bare in _simple_commands(command[:LONGEST_COMMAND]):
        if ">" in bare:
            naming += _REDIRECT.findall(whole[:LONGEST_PROGRAM])
        if bare.startswith(_ONLY_PRINT):
            continue
        if _MOVES.match(bare):
            places += [word.strip("'\"") for word in whole.split()[1:] if word[0] != "-"]
        elif _REWRITES.search(bare, 0, LONGEST_PROGRAM):
            anything |= not _names_its_targets(bare)
            naming.append(whole)
        elif _FORMATS.search(bare, 0, LONGEST_PROGRAM):
            formatters += [] if _names_its_targets(bare) else [bare.removesuffix(" 2>&1")]
            formatting.append(whole)
        elif not _HARMLESS.match(bare):
            naming.append(whole)
    return Changes(anything, "\n".join(naming), places, formatters, "\n".join(formatting))


def _names_its_targets(program: str) -> bool:
    names = _FILE_NAME.findall(program[:LONGEST_PROGRAM])
    return "*" not in program and " . " not in f"{program} " and not all(map(_INPUT_FILE.search, names))


def _simple_commands(command: str) -> Iterator[tuple[str, str]]:
    """Each program with its arguments: whole, and without what is quoted, such as a commit message."""
    for match in _SIMPLE_COMMAND.finditer(command):
        preamble = _PREAMBLE.match(match[0])
        if whole := match[0][preamble.end() if preamble else 0 :].strip():
            yield whole, _QUOTED_TEXT.sub("''", whole)
