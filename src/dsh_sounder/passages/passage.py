"""The values that pass from splitting to selection, and on to the result."""

from msgspec import Struct


class Passage(Struct, frozen=True):
    """A sentence or a few, or some lines of code or of a table.

    A sentence keeps its trailing space, so that neighbours join as they stood.
    """

    number: int  # its place in the page
    text: str
    words: frozenset[str]
    matches: dict[str, int]  # how often it has each of the query's words
    quoted: float  # from 0 to 1: how far it is the text that the engine's snippet quotes
    is_block: bool = False  # `text` is fenced, and needs its lines


class Excerpt(Struct, frozen=True):
    """What is shown of one result."""

    snippet: str  # one line
    blocks: str = ""  # inert Markdown: the page's address, then its chosen code and tables
