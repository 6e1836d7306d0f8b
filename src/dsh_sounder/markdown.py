"""Results for DSH and MCP clients, which put them into Markdown unescaped.

What Markdown would act on goes into a code span, where it is inert and can still be copied exactly.
Plain `List<int>` and `a[0]` are harmless, and stay.
"""

import re

from dsh_sounder.models import SearchResult, Source
from dsh_sounder.text.cleaning import one_line

# The end of a link's label, an autolink, a tag that has attributes, and a comment.
_ACTIVE = re.compile(
    r"\]\(|<(?:[a-z][\w+.-]{0,40}:(?!:)|[^\s<>@]{1,80}@|[a-z][\w-]{0,40}[\s/][^<>=]{0,200}=|[!?])",
    re.IGNORECASE,
)
_WORD = re.compile(r"(?:<[^<>]{1,300}>|[^\s\u3000-\u303f\uff00-\uffef])+")  # a tag's spaces do not end one
# Escaped instead, so that not even a reader who knows no Markdown takes it for the source's own link.
_WEB_LINK = re.compile(r"\]\([a-z]{0,8}:?//", re.IGNORECASE)
_PLAIN_BRACKETS = re.compile(r"\[[^\[\]\\<>]*\]")


def for_markdown(result: SearchResult) -> SearchResult:
    remarks = (result.content or "").removesuffix(result.blocks)
    sources = tuple(
        Source(it.url, it.title and _link_label(it.title), it.snippet and inert(it.snippet), it.published_at)
        for it in result.sources
    )
    return SearchResult(sources, result.truncated, inert(remarks) + result.blocks or None)


def error_text(error: Exception) -> str:
    """An error may quote a service, so a model gets it as carefully as a result."""
    return inert("\n".join(map(one_line, str(error).split("\n"))))


def inert(text: str) -> str:
    return _quoted(text, r"[\\`]") if _ACTIVE.search(text) else text


def _link_label(title: str) -> str:
    """Nothing in a label may close the link early, or swallow its closing bracket."""
    if re.search(r"\\[\[\]]|\\$|`", title) or re.search(r"[\[\]]", _PLAIN_BRACKETS.sub("", title)):
        return _quoted(title, r"[\\`\[\]]")
    return inert(title)


def _quoted(text: str, special: str) -> str:
    """Words that hold an active mark become code spans. Elsewhere, what could break into one is escaped."""
    marks = {match.start() for match in _ACTIVE.finditer(text)}

    def quote(word: re.Match[str]) -> str:
        if marks.isdisjoint(range(*word.span())):
            return re.sub(special, r"\\\g<0>", word[0])
        if _WEB_LINK.search(word[0]):
            return re.sub(rf"{special}|[(<]", r"\\\g<0>", word[0])
        fence = "`" * (1 + max(map(len, re.findall("`+", word[0])), default=0))
        return f"{fence} {word[0]} {fence}" if len(fence) > 1 else f"`{word[0]}`"

    return _WORD.sub(quote, text)
