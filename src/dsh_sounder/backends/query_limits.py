"""Fitting a query to what a service accepts. Site filters are enforced on the results as well."""

import re
from typing import NamedTuple

from dsh_sounder.models import Query
from dsh_sounder.text.cleaning import cut_at_word

# Kana comes first, because Japanese has Han characters too.
_SCRIPTS = {"ja": "[\u3041-\u30fa]", "ko": "[\uac00-\ud7a3]", "zh": "[\u4e00-\u9fff]"}
_USUAL_REGION = {"en": "US", "ja": "JP", "ko": "KR", "zh": "CN", "zh-Hans": "CN", "zh-Hant": "TW"}
# Tavily advises no more, and Bocha's older limit is the same.
_MAX_EXCLUDED = 20


class Locale(NamedTuple):
    language: str = ""
    region: str = ""

    @property
    def traditional(self) -> bool:
        return self.language == "zh" and self.region in ("TW", "HK", "MO")

    @property
    def google_code(self) -> str:
        """The language alone, except that Chinese is `zh-cn` or `zh-tw`."""
        return {"zh": "zh-tw" if self.traditional else "zh-cn"}.get(self.language, self.language)


class Scoped(NamedTuple):
    text: str
    sites: list[str]
    excluded_sites: list[str]


def locale_of(tag: str | None, text: str) -> Locale:
    """Empty for no preference. `auto` goes by the script of `text`."""
    if tag == "auto":
        tag = next((code for code, script in _SCRIPTS.items() if re.search(script, text)), None)
    if not tag or tag == "all":
        return Locale()
    language, *subtags = tag.split("-")
    region = next((subtag for subtag in subtags if len(subtag) == 2), "")
    return Locale(language, region or _USUAL_REGION.get(tag, ""))


def with_operators(query: Query, max_chars: int, max_words: int | None = None) -> str:
    """For a service that reads `site:`. A query that is too long loses words before it loses its sites."""
    max_words = max_words or max_chars
    if len(query.text) <= max_chars and len(query.text.split()) <= max_words:
        return query.text
    operators = " OR ".join(f"site:{site}" for site in query.sites)
    if len(operators) > max_chars * 3 // 4 or len(operators.split()) > max_words * 3 // 4:
        operators = ""
    words = query.terms.split()[: max_words - len(operators.split())]
    return f"{cut_at_word(' '.join(words), max_chars - len(operators) - 1)} {operators}".strip()


def with_site_lists(query: Query, max_chars: int, max_sites: int) -> Scoped:
    """For a service with its own domain filters, which refuse a bare suffix such as `gov`."""
    excluded = [site for site in query.excluded_sites if "." in site][:_MAX_EXCLUDED]
    # Part of the list would hide the other sites, so it is sent whole or not at all.
    if len(query.sites) > max_sites or not all("." in site for site in query.sites):
        return Scoped(with_operators(query, max_chars), [], excluded)
    return Scoped(cut_at_word(query.terms or query.text, max_chars), list(query.sites), excluded)
