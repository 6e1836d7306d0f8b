"""The language and region in which to search."""

import re
from typing import NamedTuple

from dsh_sounder.models import Query

# Kana comes first, because Japanese has Han characters too.
_SCRIPTS = {"ja": "[\u3041-\u30fa]", "ko": "[\uac00-\ud7a3]", "zh": "[\u4e00-\u9fff]"}
_USUAL_REGION = {"en": "US", "ja": "JP", "ko": "KR", "zh": "CN", "zh-Hans": "CN", "zh-Hant": "TW"}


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

    @property
    def tag(self) -> str:
        return "-".join(filter(None, self))


def language_by_script(text: str) -> str | None:
    """Chinese, Japanese or Korean. Other scripts serve too many languages to tell."""
    return next((code for code, script in _SCRIPTS.items() if re.search(script, text)), None)


def locale_of(query: Query, unset: str = "auto") -> Locale:
    """Empty for no preference. Where no language is set, `unset` stands for it.

    Most services default to the American market, so the script decides. One for which a language is a strict
    filter passes `all`.
    """
    tag: str | None = query.language or unset
    if tag == "auto":
        tag = language_by_script(query.terms)
        tag = "zh-Hant" if tag == "zh" and _is_traditional(query.terms) else tag
    if not tag or tag == "all":
        return Locale()
    language, *subtags = tag.split("-")
    region = next((subtag for subtag in subtags if len(subtag) == 2), "")
    return Locale(language, region or _USUAL_REGION.get(tag, ""))


def _is_traditional(text: str) -> bool:
    """More of its characters are in Big5, the traditional set, than in GB2312, the simplified one."""
    han = "".join(re.findall(_SCRIPTS["zh"], text))
    return len(han.encode("big5", "ignore")) > len(han.encode("gb2312", "ignore"))
