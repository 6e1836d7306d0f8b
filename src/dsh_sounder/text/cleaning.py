"""Turning what services send into plain, valid, bounded text."""

import html
import re
from collections.abc import Iterable, Sequence
from datetime import date, datetime

# Controls, lone surrogates, direction overrides and invisible tag characters.
_UNSAFE = re.compile(
    "[\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f\ud800-\udfff\u202a-\u202e\u2066-\u2069"
    "\ufeff\ufffe\uffff\U000e0000-\U000e007f]"
)
_HIGHLIGHT = re.compile(r"</?(?:b|strong|em|i|mark|span|p|br)(?:\s[^<>]{0,200})?/?>", re.IGNORECASE)
_SENTENCE_END = re.compile(r"[。！？；]|[.!?](?=\s)")


def as_text(value: object) -> str:
    """A JSON field that should be a string; anything else counts as absent."""
    return value if isinstance(value, str) else ""


def one_line(text: str) -> str:
    """Valid Unicode with single spaces, safe to print in a terminal."""
    return " ".join((text if text.isprintable() else _UNSAFE.sub("", text)).split())


def without_highlights(markup: str) -> str:
    """For services whose snippets are HTML. Only formatting tags go, so that `List<int>` survives."""
    return html.unescape(_HIGHLIGHT.sub("", markup))


def shorten(text: str, limit: int) -> str:
    """At most `limit` characters, cut at a sentence end, or failing that at a word."""
    if len(text) <= limit:
        return text
    if limit < 2:
        return ""
    ends = [match.end() for match in _SENTENCE_END.finditer(text, limit // 3, limit + 1)]
    if fitting := [end for end in ends if end <= limit]:
        return text[: fitting[-1]]
    return cut_at_word(text, limit - 1) + "…"


def cut_at_word(text: str, limit: int) -> str:
    """At most `limit` characters, ending at a space if there is one in their second half."""
    if len(text) <= limit:
        return text
    space = text.rfind(" ", limit // 2, limit + 1)
    return text[: limit if space < 0 else space]


def share(lengths: Sequence[int], budget: int) -> list[int]:
    """Limits that sum to at most `budget`: short texts stay whole, and long ones split the rest evenly."""
    limits = [0] * len(lengths)
    budget = max(budget, 0)
    for done, index in enumerate(sorted(range(len(lengths)), key=lengths.__getitem__)):
        limits[index] = min(lengths[index], budget // (len(lengths) - done))
        budget -= limits[index]
    return limits


def redact(text: str, secrets: Iterable[str]) -> str:
    """Removes each secret, also where JSON, a URL or HTML has escaped some of its characters."""
    for secret in sorted(secrets, key=len, reverse=True):
        if len(secret) >= 4:  # anything shorter would blank out ordinary words
            text = re.sub("".join(map(_any_spelling, secret)), "***", text)
    return text


def _any_spelling(character: str) -> str:
    if character.isascii() and character.isalnum():
        return character
    code = ord(character)
    percent = "".join(f"%(?:25)?{byte:02x}" for byte in character.encode(errors="replace"))
    in_html = f"&#x0*{code:x};|&#0*{code};" + (f"|{html.escape(character)}" if character in '&<>"' else "")
    return rf"(?i:{in_html}|{percent}|\\{{1,2}}u{code:04x}|\\{{0,3}}{re.escape(character)})"


def iso_date(value: object) -> str | None:
    """ISO 8601 or RFC 2822 as ISO 8601, or None when it is neither."""
    text = as_text(value).strip()
    if not text:
        return None
    try:
        return (date if len(text) <= len("2000-01-01") else datetime).fromisoformat(text).isoformat()
    except ValueError:
        from email.utils import parsedate_to_datetime
    try:
        return parsedate_to_datetime(text).isoformat()
    except (ValueError, OverflowError):
        return None
