"""Reading `site:` and `-site:` as people and models type them."""

import re

from dsh_sounder.text.urls import scope_of

_SITE = "(?:site|ｓｉｔｅ)[:：]"
_MENTION = re.compile(_SITE, re.IGNORECASE)

# The rest is compiled on first use.
_LABEL = "[a-z0-9_ａ-ｚ０-９-]+"
# An ASCII name ends where Chinese text begins, so it is tried first. The last form is `gov` or `.museum`.
_DOMAIN = rf"(?:{_LABEL}[.。．])+{_LABEL}|(?:[\w-]+\.)+\w+|(?:[a-z]{{2,3}}|(?<=\.)[a-z]+)(?![a-z0-9-])"
_SCOPE = rf"(?:https?://)?\*?\.?(?:{_DOMAIN})\.?(?::\d+)?(?:/[^\s,，、|()（）\"“”]*)?"
# After a space it may be prose, as in "static site: next.js or astro", so only a plain domain counts.
_GAP = r" (?=\S{1,254}\.(?:com|org|net|edu|gov|io|dev|cn|jp|tw|hk|uk|de|example)(?![a-z0-9]))"
_OPERATOR = (
    r'"[^"]*"|“[^“”]*”'  # a quoted phrase is passed over
    rf"|(?<![a-z0-9_./=-])(?P<minus>[-－−]|(?-i:NOT) )?{_SITE}(?:{_GAP})?(?P<quote>[\"“'])?"
    rf"(?P<scopes>{_SCOPE}(?:[,，、|](?=[a-z0-9-]+\.[a-z]){_SCOPE})*)(?(quote)[\"”']?)"
)
# NUL marks where an operator stood. The words and brackets that only joined operators go with them.
_JOINED = r"\0(?: ?(?:(?i:or|and)|或者?|[|,，、;；]+)? ?\0)*"
_LEFTOVERS = rf"(?:\b(?:OR|AND) )?(?:[(（] ?{_JOINED} ?[)）]|{_JOINED})(?:[,，、;；。]| (?:OR|AND)\b)?"


def read_operators(text: str) -> tuple[str, tuple[str, ...], tuple[str, ...]]:
    """The other words, the scopes after `site:` and those after `-site:`. A scope is a domain and a path."""
    if not _MENTION.search(text):
        return text, (), ()
    wanted: list[str] = []
    unwanted: list[str] = []

    def take(match: re.Match[str]) -> str:
        if not match["scopes"]:
            return match[0]
        try:
            scopes = [scope_of(typed) for typed in re.split("[,，、|]", match["scopes"])]
        except ValueError:
            return match[0]
        (unwanted if match["minus"] else wanted).extend(scopes)
        return "\0"

    marked = re.sub(_OPERATOR, take, " ".join(text.replace("\0", " ").split()), flags=re.IGNORECASE)
    if not (wanted or unwanted):
        return text, (), ()
    terms = " ".join(re.sub(_LEFTOVERS, " ", marked).split())
    return terms, tuple(dict.fromkeys(wanted)), tuple(dict.fromkeys(unwanted))
