"""The last stage: text from the web becomes bounded, valid and inert."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice

from dsh_sounder.finding import Finding
from dsh_sounder.models import Hit, SearchResult, Source
from dsh_sounder.text.cleaning import iso_date, one_line, share, shorten

LONGEST_TITLE = 200
LONGEST_ANSWER = 1500
LONGEST_NOTE = 900

# DSH puts text into Markdown unescaped. Look-alikes disarm it, and unlike backslashes they also read well on
# DSH's cards and in a terminal. Plain `List<int>` and `a[0]` are harmless, and stay.
_LINK = re.compile(r"\](?=\()")
_ACTIVE_TAG = re.compile(r"<(?=[a-z][\w+.-]*:(?!:)|[^\s<>@]+@|[a-z][\w-]*[\s/][^<>]*=|[!?])", re.IGNORECASE)
_PLAIN_BRACKETS = re.compile(r"\[[^\[\]\\<>]*\]")
_DISARMED_BRACKETS = str.maketrans("[]", "［］")


class Layout:
    """Shares one tool call's `max_chars`. Notes always stand, since they tell of failures."""

    def __init__(
        self,
        findings: Sequence[Finding],
        picks: Sequence[Sequence[Hit]],
        tips_given: set[str],
        max_chars: int,
    ) -> None:
        self._picks = picks
        self._hits = [hit for hits in picks for hit in hits]
        shown = {hit.page for hit in self._hits}
        self._truncated = [any(hit.page not in shown for hit in finding.hits) for finding in findings]
        self._contents = [
            _content(finding.answers, notes, max_chars // (3 * len(findings)))
            for finding, notes in zip(findings, _notes(findings, tips_given), strict=True)
        ]
        left = max_chars - sum(map(len, self._contents))
        self._titles = _fit([hit.title for hit in self._hits], left // 2, LONGEST_TITLE)
        self.snippet_budget = max(0, left - sum(map(len, self._titles)))

    def results(self, snippets_by_page: Mapping[str, str]) -> list[SearchResult]:
        budget = self.snippet_budget
        snippets = _fit([snippets_by_page[hit.page] for hit in self._hits], budget, budget)
        sources = map(_source, self._hits, self._titles, snippets)
        return [
            SearchResult(tuple(islice(sources, len(hits))), truncated, content or None)
            for hits, truncated, content in zip(self._picks, self._truncated, self._contents, strict=True)
        ]


def inert(text: str) -> str:
    return _ACTIVE_TAG.sub("＜", _LINK.sub("］", text))


def error_text(error: Exception) -> str:
    """An error may quote a service, so a model gets it as carefully as a result."""
    return inert("\n".join(map(one_line, str(error).split("\n"))))


def _fit(texts: Sequence[str], budget: int, longest: int) -> list[str]:
    lines = [one_line(text[: 2 * longest + 1000]) for text in texts]
    limits = share([min(len(line), longest) for line in lines], budget)
    return [shorten(line, limit) for line, limit in zip(lines, limits, strict=True)]


def _notes(findings: Sequence[Finding], tips_given: set[str]) -> Iterator[list[str]]:
    """A note is said once in a tool call, and a tip once in a run."""
    said: set[str] = set()
    for finding in findings:
        notes = [note for note in dict.fromkeys(finding.notes) if note not in said]
        notes += [tip for tip in dict.fromkeys(finding.tips) if tip not in tips_given]
        said.update(finding.notes)
        tips_given.update(finding.tips)
        if finding.failure:
            notes.insert(0, f"This query failed. {finding.failure}")
        elif finding.empty and (notes or not all(it.empty for it in findings)):  # else DSH says it itself
            notes.insert(0, "No results found.")
        yield notes


def _content(answers: Sequence[str], notes: Sequence[str], answer_budget: int) -> str:
    # Each line starts with our own word, so that none can open a heading, a list or a code block.
    fitted = _fit(list(dict.fromkeys(answers))[:5], answer_budget, LONGEST_ANSWER)
    lines = [f"Answer: {answer}" for answer in fitted if answer]
    lines += [f"Note: {shorten(one_line(note), LONGEST_NOTE)}" for note in notes]
    return inert("\n".join(lines))


def _source(hit: Hit, title: str, snippet: str) -> Source:
    return Source(hit.url, _link_label(title) or None, inert(snippet) or None, iso_date(hit.published))


def _link_label(title: str) -> str:
    """Nothing in a label may close the link early, or swallow its closing bracket."""
    label = inert(title).replace("`", "'")
    if "\\[" in label or re.search(r"[\[\]]", _PLAIN_BRACKETS.sub("", label)):
        label = label.translate(_DISARMED_BRACKETS)
    return label[:-1] + "＼" if label.endswith("\\") else label
