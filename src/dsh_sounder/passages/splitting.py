"""A page's Markdown to the passages that are worth considering."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import accumulate, groupby

from dsh_sounder.passages.passage import Passage
from dsh_sounder.passages.scoring import merits
from dsh_sounder.text.cleaning import cut_at_word, one_line
from dsh_sounder.text.markdown import Block, blocks, fenced, plain
from dsh_sounder.text.tokens import keywords, tokens

MAX_TEXT_CHARS = 300_000

# Sizes are in UTF-8 bytes, which measure content about equally in English and in Chinese.
_PASSAGE_BYTES = 240
_SENTENCE_BYTES = 2 * _PASSAGE_BYTES
_BLOCK_BYTES = 5 * _PASSAGE_BYTES
# However large the budget, selection among 20 pages must stay quick.
_SHORTLIST_CHARS = 40_000
_FEW_WORDS = 5  # sharing fewer with a snippet may be chance
# Chinese pages often use ASCII marks, with no space after them.
_SENTENCE = re.compile(r""".+?(?:[。！？；][”’」）]? ?|[.!?]["”’)]? |[!?;](?=[^ -~])|$)""")


def passages_of(markdown: str, terms: str, snippet: str) -> list[Passage]:
    """In the page's order. None where the snippet is the better text, as with a login or consent wall."""
    wanted, quoted = set(keywords(terms)), set(keywords(snippet))
    passages = []
    for number, (piece, is_block) in enumerate(_pieces(markdown[:MAX_TEXT_CHARS])):
        counts = Counter(tokens(piece))
        shared = len(quoted & counts.keys()) / max(min(len(quoted), len(counts)), _FEW_WORDS)
        matches = {word: counts[word] for word in sorted(wanted & counts.keys())}
        passages.append(Passage(number, piece, frozenset(counts), matches, shared, is_block))

    words = set[str]().union(*(passage.words for passage in passages))
    # A page in another language than the query's is recognised by its snippet.
    expected = len(wanted & words) > len(wanted) / 4 or len(quoted & words) > len(quoted) / 2
    if not expected or len(markdown) <= len(snippet):
        return []
    return _shortlist(passages, _SHORTLIST_CHARS)


def _shortlist(passages: list[Passage], chars: int) -> list[Passage]:
    [merit] = merits([passages])
    best = sorted(passages, key=lambda passage: -merit[passage.number])
    totals = accumulate(len(passage.text) for passage in best)
    kept = [passage for passage, total in zip(best, totals, strict=True) if total <= chars]
    return sorted(kept, key=lambda passage: passage.number)


def _pieces(markdown: str) -> Iterator[tuple[str, bool]]:
    """Each passage's text, and whether it is a block."""
    for has_lines, group in groupby(blocks(markdown), _has_lines):
        if has_lines:
            yield from ((piece, True) for block in group for piece in _lines(block))
        else:
            paragraphs = (it.body if it.kind == "code" else plain(it.text) for it in group)
            yield from ((piece, False) for piece in _prose(paragraphs))


def _has_lines(block: Block) -> bool:
    return block.kind == "table" or (block.kind == "code" and "\n" in block.body)


def _lines(block: Block) -> Iterator[str]:
    """A long block in several pieces, each with the table's header. Tables too are fenced, to be inert."""
    header, body = (plain(block.opening), plain(block.body)) if block.kind == "table" else ("", block.body)
    header = header if _size(header) < _BLOCK_BYTES else ""
    piece: list[str] = []
    size = 0
    for line in body.split("\n"):
        if piece and size + _size(line) > _BLOCK_BYTES:
            yield fenced(header + "\n".join(piece))
            piece, size = [], 0
        piece.append(line)
        size += _size(line) + 1
    yield fenced((header + "\n".join(piece)).rstrip())


def _prose(paragraphs: Iterable[str]) -> Iterator[str]:
    """Whole sentences. A heading or a short list item stays with what follows it."""
    piece = ""
    for paragraph in filter(None, map(one_line, paragraphs)):
        for sentence in _sentences(paragraph + " "):
            if _size(piece) >= _PASSAGE_BYTES // 4 and _size(piece + sentence) > _PASSAGE_BYTES:
                yield piece
                piece = ""
            piece += sentence
        if _size(piece) >= _PASSAGE_BYTES // 2:
            yield piece
            piece = ""
    if piece:
        yield piece


def _sentences(paragraph: str) -> Iterator[str]:
    """One that runs on is cut between words."""
    for sentence in _SENTENCE.findall(paragraph):
        start = 0
        while (size := _size(head := sentence[start : start + _SENTENCE_BYTES + 1])) > _SENTENCE_BYTES:
            end = len(cut_at_word(head, len(head) * _PASSAGE_BYTES // size))
            end += head[end] == " "
            yield head[:end]
            start += end
        yield head


def _size(text: str) -> int:
    return len(text.encode())
