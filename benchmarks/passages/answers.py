"""How often a person's answer is in the text that a search returns."""

import gzip
import json
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from benchmarks.passages.stage import Result, snippets, stage
from benchmarks.relevance.trial import interval
from dsh_sounder.text.tokens import tokens
from testbed.sites import page

BUDGET = 1500
TARGET_GAIN = 0.05
_CHUNK = re.compile(r"(?s).{1,119}(?:[。！？!?\n]|$)|.{1,120}")


class Question(NamedTuple):
    text: str
    answers: list[str]
    pages: list[tuple[str, str]]  # titles and texts, in the engine's order


def holds_answer(texts: Sequence[str], answers: Sequence[str]) -> bool:
    """At least 60% of the character trigrams of one answer occur."""
    found = " ".join(map(_letters, texts))
    for answer in filter(None, map(_letters, answers)):
        trigrams = {answer[at : at + 3] for at in range(max(len(answer) - 2, 1))}
        if sum(trigram in found for trigram in trigrams) >= 0.6 * len(trigrams):
            return True
    return False


def _letters(text: str) -> str:
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", text).lower())


def best_windows(question: Question) -> list[str]:
    """Each page from its best BM25 chunk on: the stand-in for an engine's snippet."""
    pages = [_CHUNK.findall(text) or [""] for _, text in question.pages]
    counts = {chunk: Counter(tokens(chunk)) for chunks in pages for chunk in chunks}
    usual_length = sum(found.total() for found in counts.values()) / len(counts)
    holding = {word: sum(word in found for found in counts.values()) for word in tokens(question.text)}

    def bm25(chunk: str) -> float:
        found = counts[chunk]
        damping = 0.3 + 0.9 * found.total() / usual_length
        return sum(
            math.log((len(counts) + 1) / (held + 0.5)) * found[word] / (found[word] + damping)
            for word, held in holding.items()
        )

    return ["".join(chunks[chunks.index(max(chunks, key=bm25)) :]) for chunks in pages]


async def measure(questions: Sequence[Question]) -> dict[str, list[bool]]:
    rows: dict[str, list[bool]] = {}
    with stage() as web:
        async with web.sounder(maxChars=BUDGET) as plain, web.sounder(maxChars=BUDGET, passages=8) as reading:
            for question in questions:
                whole, windows = [text for _, text in question.pages], best_windows(question)
                returned = {}
                for name, sounder, quotes in (
                    ("best window", plain, windows),
                    ("page start", plain, whole),
                    ("passages", reading, [window[:120] for window in windows]),
                    ("passages, given page-start snippets", reading, [text[:120] for text in whole]),
                ):
                    shown = zip(question.pages, quotes, strict=True)
                    web.show(
                        [Result(page(*text.split("\n")), title, quote) for (title, text), quote in shown]
                    )
                    returned[name] = await snippets(sounder, question.text)
                    assert sum(map(len, returned[name])) <= BUDGET
                equal_share = BUDGET // len(windows)
                returned["best window, titles not counted"] = [window[:equal_share] for window in windows]
                returned["whole pages"] = whole
                for name, texts in returned.items():
                    rows.setdefault(name, []).append(holds_answer(texts, question.answers))
    return rows


def _questions(folder: Path) -> list[Question]:
    corpus = gzip.decompress((folder / "corpus.jsonl.gz").read_bytes())
    pages = {found["id"]: (found["title"], found["text"]) for found in map(json.loads, corpus.splitlines())}
    run = [line.split("\t") for line in (folder / "runs/baidu.tsv").read_text("utf-8").splitlines()[1:]]
    run.sort(key=lambda row: int(row[2]))
    return [
        Question(asked["text"], asked["answers"], [pages[row[1]] for row in run if row[0] == asked["id"]])
        for asked in map(json.loads, (folder / "queries.jsonl").read_bytes().splitlines())
        if asked["answers"]
    ]


def tabulate(rows: dict[str, list[bool]]) -> None:
    print("| Text returned | Answer present | Against best window |\n|---|---|---|")
    for name, row in rows.items():
        gains = [ours - theirs for ours, theirs in zip(row, rows["best window"], strict=True)]
        print(f"| {name} | {interval(row)} | {interval(gains, '+') if any(gains) else ''} |")


async def report(folder: Path) -> bool:
    questions = _questions(folder)
    print(f"\nAnswers, {len(questions)} questions, {BUDGET} characters (target: {TARGET_GAIN:+})")
    tabulate(rows := await measure(questions))
    return fmean(rows["passages"]) - fmean(rows["best window"]) >= TARGET_GAIN
