"""How likely a passage is to hold the answer."""

from collections.abc import Sequence

from dsh_sounder.passages.passage import Passage
from dsh_sounder.text.bm25 import bm25

# An answer follows the heading or question that matches, and seldom repeats its words.
_CARRIED = 0.7
# As parts of the best match: the worth of opening the page, and of being what the engine quoted.
_OPENING, _QUOTED = 0.3, 0.5


def merits(pages: Sequence[Sequence[Passage]]) -> list[dict[int, float]]:
    """For each of one query's pages, the merit of each passage by its number."""
    matches = _matches(pages)
    best = max((match for page in matches for match in page), default=0) or 1
    found = []
    for page, page_matches in zip(pages, matches, strict=True):
        merit, relevance, previous = {}, 0.0, 0
        for passage, match in zip(page, page_matches, strict=True):
            relevance = max(match / best, relevance * _CARRIED ** (passage.number - previous))
            previous = passage.number
            merit[passage.number] = relevance + _OPENING / (1 + passage.number) + _QUOTED * passage.quoted**2
        found.append(merit)
    return found


def _matches(pages: Sequence[Sequence[Passage]]) -> list[list[float]]:
    passages = [passage for page in pages for passage in page]
    scores = iter(bm25([it.matches for it in passages], [len(it.words) for it in passages]))
    return [[next(scores) for _ in page] for page in pages]
