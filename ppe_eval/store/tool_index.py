"""Finds the tools that a task needs in a large catalogue."""

import heapq
import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ppe_eval.base.words import STOP_WORDS
from ppe_eval.store.embeddings import DEFAULT_MODEL, load_embedder
from ppe_eval.store.fulltext import TextTable, name_words, phrase, words_of
from ppe_eval.store.vocabulary import tool_synonyms

SYNONYM_WORTH = 0.8
MEANING_WORTH = 2.0  # of the embeddings' score, against that of the words
STEP_WORTH = 0.5  # of a tool's best score for one step, against its score for the whole task
SERVER_WORTH = 0.5  # of the best scores on its server: a task seldom needs only one of a server's tools
STEP_WINNER_BONUS = 0.2
FILE_STEP_BONUS = 1.0
FILE_STEP_CONTEXT = 0.3  # of a tool's score for the whole task, when it is weighed for a file step
DESCRIPTION_CHARACTERS = 200  # of each tool, for its embedding
MAX_TASK_CHARACTERS = 4000
MAX_STEPS = 16
_DOCUMENTS = {"docx": "word document", "pdf": "pdf", "pptx": "powerpoint presentation", "xlsx": "excel spreadsheet"}
_FORMATS = _DOCUMENTS | {"jpg": "image", "md": "markdown", "png": "image", "py": "python", "txt": "text"}
_DATA = re.compile(r"[!-~]{200,}")
_URL = re.compile(r"https?://(?:www\.)?([^/\s]+)\S*")
_PATH = re.compile(r"(?<![\w:/])[~.]?/[\w/.-]*\w")
_STEP_END = re.compile(r"[.?!;,:](?:\s+|$)|\n|\b(?:and|then)\b")
_WRITING = re.compile(r"\b(?:sav|writ|creat|generat|export|stor)", re.IGNORECASE)
Scores = Mapping[int, float]


class Tool(NamedTuple):
    name: str
    description: str
    server: str  # "" if unknown


class ToolIndex:
    """Tools are identified by their position, as two servers can use one name."""

    def __init__(self, tools: Sequence[Tool], embeddings: bool | str = False) -> None:
        self._tools = tools
        names = [name_words(tool.name) for tool in tools]
        self._name_lengths = [max(len(words), 1) for words in names]
        self._names = TextTable(" ".join(words) for words in names)
        self._descriptions = TextTable(tool.description for tool in tools)
        self._embedder = None
        if embeddings and tools:
            self._embedder = load_embedder(DEFAULT_MODEL if embeddings is True else embeddings)
            self._vectors = self._embedder.embed(
                [
                    f"{tool.server} {' '.join(words)}: {tool.description.strip()[:DESCRIPTION_CHARACTERS]}"
                    for tool, words in zip(tools, names, strict=True)
                ]
            )

    def named(self, query: str) -> list[int]:
        """The tools that the query names. A name that is a plain word counts in backticks, or among other names."""
        words = [word.strip(".:/") for word in re.findall(r"[\w./:-]+", query.lower())]
        places = {word: place for place, word in enumerate(dict.fromkeys([query.strip().lower(), *words]))}
        found = {row: tool.name for row, tool in enumerate(self._tools) if tool.name.lower() in places}
        if 2 * len(found) < len(set(words) - STOP_WORDS):
            found = {row: name for row, name in found.items() if len(name_words(name)) > 1 or f"`{name}`" in query}
        return sorted(found, key=lambda row: places[found[row].lower()])

    def search(self, query: str, k: int) -> list[int]:
        """Those named, then the best for the task, one of each name."""
        found = self.named(query)
        names = {self._tools[row].name for row in found}
        scores = self._for_task(query)
        for row in sorted(scores, key=lambda row: (-scores[row], row)):
            if self._tools[row].name not in names:
                names.add(self._tools[row].name)
                found.append(row)
        return found[:k]

    def _for_task(self, task: str) -> Scores:
        steps = [self._for_text(step) for step in _steps(task)]
        best_step = {row: max(step.get(row, 0) for step in steps) for row in {row for step in steps for row in step}}
        overall = _mixed(self._for_text(_gist(task)), best_step, STEP_WORTH)
        overall = _mixed(overall, self._by_server(overall), SERVER_WORTH)
        # Each step gets its own best tool, however much more the other steps have to say.
        final = dict(overall)
        file_steps = [self._for_text(step) for step in _file_steps(task)]
        for scores, context, bonus in [
            *((step, 1.0, STEP_WINNER_BONUS) for step in steps),
            *((step, FILE_STEP_CONTEXT, FILE_STEP_BONUS) for step in file_steps),
        ]:
            if scores:
                mixed = _mixed(scores, overall, context)
                winner = max(scores, key=mixed.__getitem__)
                final[winner] = final.get(winner, 0) + bonus
        return final

    def _for_text(self, text: str) -> Scores:
        return _mixed(_mixed(self._by_words(text)), self._by_meaning(text), MEANING_WORTH)

    def _by_words(self, text: str) -> Scores:
        """BM25 on names and descriptions, raised by the share of a tool's name that the text accounts for."""
        scores: dict[int, float] = defaultdict(float)
        name_found: dict[int, float] = defaultdict(float)
        for word in words_of(text):
            best: dict[int, tuple[float, float]] = {}
            for form, worth in [(word, 1.0), *((other, SYNONYM_WORTH) for other in tool_synonyms(word))]:
                in_name = self._names.scores(phrase(form))
                for row, score in (Counter(in_name) + Counter(self._descriptions.scores(phrase(form)))).items():
                    old_score, old_share = best.get(row, (0, 0))
                    best[row] = max(old_score, worth * score), max(old_share, worth * (row in in_name))
            for row, (value, share) in best.items():
                scores[row] += value
                name_found[row] += share / self._name_lengths[row]
        return {row: score * (1 + min(name_found[row], 1)) for row, score in scores.items()}

    def _by_meaning(self, text: str) -> Scores:
        if self._embedder is None or not text.strip():
            return {}
        similarities: list[float] = (self._vectors @ self._embedder.embed([text])[0]).tolist()
        typical = sorted(similarities)[(len(similarities) - 1) // 2]
        return _mixed({row: value - typical for row, value in enumerate(similarities) if value > typical})

    def _by_server(self, scores: Scores) -> Scores:
        """For each tool, the mean of the three best scores on its server."""
        servers = defaultdict(list)
        for row, tool in enumerate(self._tools):
            servers[tool.server or row].append(row)
        means: dict[int, float] = {}
        for rows in servers.values():
            if total := sum(best := heapq.nlargest(3, (scores.get(row, 0) for row in rows))):
                means |= dict.fromkeys(rows, total / len(best))
        return means


def _mixed(first: Scores, second: Scores | None = None, worth: float = 0.0) -> Scores:
    """`first + worth * second`, scaled so that the best is 1."""
    total = dict(first)
    for row, score in (second or {}).items():
        total[row] = total.get(row, 0) + worth * score
    best = max(total.values(), default=1)
    return {row: score / best for row, score in total.items()}


def _gist(task: str) -> str:
    """The task with each path and URL replaced by its kind, as their own words match tools only by chance."""
    return _PATH.sub(lambda path: _kind(path[0]), _without_urls(task))


def _steps(task: str) -> list[str]:
    return [step for step in _STEP_END.split(_gist(task)) if re.search(r"\w", step)][:MAX_STEPS]


def _file_steps(task: str) -> list[str]:
    """The reading, writing and listing that the task's paths call for, whether or not it says so."""
    text, found = _without_urls(task), []
    for path in _PATH.finditer(text):
        extension = _extension(path[0])
        writes = _WRITING.search(re.split(r"[.?!]\s", text[: path.start()])[-1])
        if extension in _DOCUMENTS:
            found.append(f"{'create' if writes else 'read'} {_DOCUMENTS[extension]}")
        else:
            found.append(f"{'write' if writes else 'read'} file" if extension else "list directory")
    return list(dict.fromkeys(found))


def _without_urls(task: str) -> str:
    return _DATA.sub(" ", _URL.sub(r"url \1", task))[:MAX_TASK_CHARACTERS]


def _extension(path: str) -> str:
    return path.rpartition("/")[2].partition(".")[2].rpartition(".")[2].lower()


def _kind(path: str) -> str:
    extension = _extension(path)
    return f"{extension} {_FORMATS.get(extension, '')} file" if extension else "directory"
