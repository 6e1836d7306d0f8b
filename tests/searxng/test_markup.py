"""The results page, for instances with JSON off."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dsh_sounder import SearchError, search
from dsh_sounder.backends.searxng.markup import as_json
from dsh_sounder.backends.searxng.reply import read_reply
from testbed import faults

PAPER = """<div id="urls"><article class="result result-paper"><h3><a href="https://a.example/">Lists</a></h3>
<div class="attributes"><div><span>Author:</span> <span>A, B, C, D</span></div>
<div><span>DOI:</span> <span><a href="https://doi.example/10.5/x">10.5/x</a></span></div></div>
<p class="content">On <b>List&lt;int&gt;</b><p class="altlink"><a href="https://a.example/a.pdf">PDF</a></p>
</article></div>
<div id="corrections"><input type="hidden" name="q" value="no"><input type="submit" value="lists"></div>"""
PIECES = ["<div>", "</div>", "<![", "<!--", "<a href>", "<h3>", "&#xd800;", "<", ">", '"', "x", PAPER]


def test_a_paper_keeps_its_facts_and_the_page_its_correction():
    outcome = read_reply(as_json(PAPER.replace("</b>", "</b></p>")), "lsits", "")
    (hit,) = outcome.hits
    assert (hit.url, hit.title, hit.snippet) == ("https://a.example/", "Lists", "On List<int>")
    assert hit.facts == "Authors: A, B, C et al. | DOI: 10.5/x | PDF: https://a.example/a.pdf"
    assert outcome.correction == "lists"


@pytest.mark.parametrize("tags", [("<div>", 50_000), ("<div>", 500), ("<a ", 19_000), ("<![x", 9)], ids=str)
def test_a_hostile_page_is_refused(searxng, tags):
    searxng.fault = faults.status(200, tags[0] * tags[1] + "<p>")
    with pytest.raises(SearchError, match="holds no search results"):
        search("list", endpoint=searxng.url)


@given(st.lists(st.sampled_from(PIECES)).map("".join))
def test_any_page_is_read_or_refused(markup):
    if body := as_json(markup):
        assert {hit.url for hit in read_reply(body, "list", "").hits} <= {"https://a.example/"}
