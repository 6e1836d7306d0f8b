"""Which of a query's keywords a hit holds. Searching its text for each is far cheaper than tokenising it."""

from dsh_sounder.models import Hit
from dsh_sounder.text.tokens import fold, keywords
from dsh_sounder.text.urls import decoded

_MAX_QUERY_CHARACTERS = 400
_MAX_KEYWORDS = 32
# Long extracts would hold more keywords by length alone.
_TITLE_CHARACTERS = 150
_SNIPPET_CHARACTERS = 400
_URL_CHARACTERS = 200
_ONLY_ASCII_WORDS = bytes(byte if bytes([byte]).isalnum() else ord(" ") for byte in range(256))


class Matcher:
    def __init__(self, terms: str) -> None:
        self.keywords = keywords(terms[:_MAX_QUERY_CHARACTERS])[:_MAX_KEYWORDS]
        self._words = [(word, _needle(word)) for word in self.keywords if word.isascii()]
        self._others = [word for word in self.keywords if not word.isascii()]

    def found_in(self, hit: Hit) -> list[str]:
        # An address's query string is left out, because sign-in and spam pages echo the search there.
        address = hit.url.partition("://")[2].partition("?")[0][:_URL_CHARACTERS]
        return self.found_in_text(f"{opening(hit)} {decoded(address)}")

    def found_in_text(self, text: str) -> list[str]:
        folded = fold(f" {text} ")
        found = [word for word in self._others if word in folded]
        if self._words:
            spaced = folded.encode("ascii", "replace").translate(_ONLY_ASCII_WORDS).decode()
            found += [word for word, needle in self._words if needle in spaced]
        return found


def opening(hit: Hit) -> str:
    return f"{hit.title[:_TITLE_CHARACTERS]} {hit.snippet[:_SNIPPET_CHARACTERS]}"


def _needle(word: str) -> str:
    """A stem matches the start of a word. One or two letters would match too much that way."""
    return f" {word} " if len(word) < 3 else f" {word}"
