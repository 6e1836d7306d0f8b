"""Splitting and selection, on any text and any budget."""

from hypothesis import given, settings
from hypothesis import strategies as st

from dsh_sounder.models import Hit, Query
from dsh_sounder.passages.page import Job, Page
from dsh_sounder.passages.selection import with_passages
from dsh_sounder.passages.splitting import passages_of
from dsh_sounder.text.cleaning import one_line

QUERY = Query("lamp", "lamp")
_BITS = [
    "lamp ",
    "Old harbour. ",
    "灯塔很高。",
    "x" * 500,
    "长" * 200,
    "many words " * 60,
    "😀" * 130,
    "\n",
    "?",
]
texts = st.lists(st.sampled_from(_BITS) | st.text(max_size=20), max_size=12).map("".join)


def split(text):
    return passages_of(text, Job(Page("", "", b""), QUERY.terms, "", 40_000, 1))


@settings(max_examples=60)
@given(texts)
def test_passages_are_short_and_lose_nothing(text):
    passages = split(text := f"lamp {text}")

    assert "".join(passage.text for passage in passages).strip() == one_line(" ".join(text.splitlines()))
    assert all(len(passage.text.encode()) <= 540 for passage in passages)


@settings(max_examples=60)
@given(st.lists(st.tuples(texts, texts), max_size=5), st.integers(0, 3000))
def test_the_snippets_fit_the_budget_and_the_hits_keep_their_order(results, budget):
    picks = [(QUERY, Hit(f"https://a.example/{at}", snippet=found[0])) for at, found in enumerate(results)]
    pages = {at: passages for at, (_, text) in enumerate(results) if (passages := split(text))}
    hits = with_passages(picks, pages, budget)

    assert [hit.url for hit in hits] == [hit.url for _, hit in picks]
    assert sum(len(hit.snippet) for hit in hits) <= budget
