"""Spending one budget on the best passages of all pages."""

import heapq
import math
from collections import defaultdict
from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from dsh_sounder.models import Hit, Query
from dsh_sounder.passages.page import Passage
from dsh_sounder.passages.scoring import merits
from dsh_sounder.text.cleaning import share, shorten

_GAP = " … "
# Not all of its merit, because the one word in which two passages differ may be the answer.
_LOST_BY_REPEATING = 0.9


def with_passages(
    picks: Sequence[tuple[Query, Hit]], pages: Mapping[int, Sequence[Passage]], max_chars: int
) -> list[Hit]:
    """`pages` holds the passages of the picks that were read, by index. The others keep their snippets."""
    hits = [hit for _, hit in picks]
    lengths = [len(hit.snippet) for hit in hits]
    for index, page in pages.items():
        lengths[index] = sum(len(passage.text) for passage in page)
    limits = share(lengths, max_chars)
    kept = {
        index: shorten(hit.snippet, limits[index]) for index, hit in enumerate(hits) if index not in pages
    }
    chosen = _choose(pages, _values(picks, pages), limits, max_chars - sum(map(len, kept.values())))
    snippets = kept | {index: _joined(texts) for index, texts in chosen.items()}
    return [replace(hit, snippet=snippets[index]) for index, hit in enumerate(hits)]


def _values(
    picks: Sequence[tuple[Query, Hit]], pages: Mapping[int, Sequence[Passage]]
) -> dict[int, dict[int, float]]:
    """Merit, discounted by the page's rank among those of its own query, so that siblings stand equal."""
    by_query = defaultdict(list)
    for index in sorted(pages):
        by_query[picks[index][0].terms].append(index)
    values = {}
    for indexes in by_query.values():
        for rank, merit in enumerate(merits([pages[index] for index in indexes])):
            values[indexes[rank]] = {number: value / math.sqrt(1 + rank) for number, value in merit.items()}
    return values


def _choose(
    pages: Mapping[int, Sequence[Passage]],
    values: Mapping[int, Mapping[int, float]],
    limits: Sequence[int],
    budget: int,
) -> dict[int, dict[int, str]]:
    """Each page's best passage, then whichever adds most to what has been said."""
    chosen: dict[int, dict[int, str]] = {}
    said: set[str] = set()
    queue = []
    for index, page in pages.items():
        first, *others = sorted((-values[index][found.number], index, found.number, found) for found in page)
        best = first[-1]
        text = shorten(best.text, limits[index])
        chosen[index] = {best.number: text}
        budget -= len(text)
        said |= best.words
        if text == best.text:  # otherwise its own end matters more than any other passage
            queue += others
    heapq.heapify(queue)

    # A value only falls as more is said, so only the head of the queue needs another look.
    while queue:
        assumed, index, number, passage = heapq.heappop(queue)
        adjoins = number - 1 in chosen[index] or number + 1 in chosen[index]
        cost = len(passage.text) + (0 if adjoins else len(_GAP))
        if cost > budget:
            continue
        repeated = len(passage.words & said) / (len(passage.words) or 1)
        value = values[index][number] * (1 - _LOST_BY_REPEATING * repeated**2)
        if value < -assumed:
            heapq.heappush(queue, (-value, index, number, passage))
        else:
            chosen[index][number] = passage.text
            budget -= cost
            said |= passage.words
    return chosen


def _joined(texts: Mapping[int, str]) -> str:
    runs: list[str] = []
    for number in sorted(texts):
        runs.append((runs.pop() if number - 1 in texts else "") + texts[number])
    return _GAP.join(run.strip() for run in runs)
