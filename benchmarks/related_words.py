"""Regenerates the table of related words that recall uses. Needs the `embeddings` extra.

python -m benchmarks.related_words

The words are the embedding model's own vocabulary, and those common in the tuning half's logs. Each gets its nearest
neighbours under the model. No suite, question or task is read.
"""

import gzip
import json
import re
from collections import Counter
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download

from benchmarks.split import real_logs
from ppe_eval import importers
from ppe_eval.base.words import STOP_WORDS
from ppe_eval.store.embeddings import DEFAULT_MODEL, load_embedder
from ppe_eval.store.fulltext import in_memory
from ppe_eval.store.vocabulary import RELATED_WORDS, SIMILARITY_BANDS

NEIGHBOURS = 40
LEAST_SESSIONS = 4
WORD = re.compile(r"\b[A-Za-z][a-z]+\b|\b[A-Z]+\b")


def vocabulary():
    known = json.loads(Path(hf_hub_download(DEFAULT_MODEL, "tokenizer.json")).read_bytes())["model"]["vocab"]
    sessions = Counter()
    for trace in (trace for log in real_logs("tuning") for trace in importers.load(log)):
        sessions.update({word.lower() for event in trace.events for word in WORD.findall(event.text)})
    common = {word for word, count in sessions.items() if count >= LEAST_SESSIONS}
    return sorted(word for word in {*known, *common} - STOP_WORDS if re.fullmatch("[a-z]{3,14}", word))


def stems_of(words):
    database = in_memory()
    database.execute("CREATE VIRTUAL TABLE words USING fts5(word, tokenize='porter')")
    database.execute("CREATE VIRTUAL TABLE stems USING fts5vocab(words, instance)")
    database.executemany("INSERT INTO words VALUES (?)", zip(words))
    return [stem for (stem,) in database.execute("SELECT term FROM stems ORDER BY doc")]


def columns(row, words, stems, vectors):
    """A word's nearest neighbours, one for each stem, by band of similarity."""
    similarity = vectors @ vectors[row]
    near = np.flatnonzero(similarity >= SIMILARITY_BANDS[-1])
    by_stem = {stems[row]: row}  # search already matches other forms of a word
    for other in near[np.argsort(-similarity[near], kind="stable")]:
        by_stem.setdefault(stems[other], other)
        if len(by_stem) > NEIGHBOURS:
            break
    bands = {least: [] for least in SIMILARITY_BANDS}
    for other in list(by_stem.values())[1:]:
        bands[next(least for least in bands if similarity[other] >= least)].append(words[other])
    return [" ".join(sorted(band)) for band in bands.values()]


def main():
    words = vocabulary()
    stems, vectors = stems_of(words), load_embedder(DEFAULT_MODEL).embed(words)
    lines = ["\t".join([word, *columns(row, words, stems, vectors)]).rstrip() for row, word in enumerate(words)]
    RELATED_WORDS.write_bytes(gzip.compress("\n".join(lines).encode(), mtime=0))


if __name__ == "__main__":
    main()
