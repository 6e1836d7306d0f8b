"""How often a real list is called off-topic: for its own query, mistyped, and for another query."""

import random
import re
import string
from collections.abc import Callable, Iterator

from opencc import OpenCC

from benchmarks.relevance.judged import JudgedSet, Page
from dsh_sounder.models import Hit, Query
from dsh_sounder.query.topic import is_off_topic
from dsh_sounder.text.tokens import FILLER

_CHINESE_FILLER = "为什么|怎么样|怎么办|是不是|有没有|什么|怎么|怎样|如何|哪些|哪个|哪里|多少|[的是吗呢]"
_traditional = OpenCC("s2tw").convert

Case = tuple[str, str, list[Page]]  # its kind, the query and the results


def verdicts(judged: JudgedSet, half: int = 1) -> dict[str, list[bool]]:
    """By kind of case: whether each was called off-topic. Constants are chosen on half 0 alone."""
    names = list(judged.queries)[half::2]
    found: dict[str, list[bool]] = {}
    for name, other in zip(names, names[7:] + names[:7], strict=True):
        cases = _english if judged.name.startswith("en") else _chinese
        for kind, text, pages in cases(judged, name, other, random.Random(name)):
            hits = [Hit(page["url"], page["title"], page["content"], engines=("e",)) for page in pages]
            found.setdefault(kind, []).append(is_off_topic(Query(text, text), hits))
    return found


def _english(judged: JudgedSet, name: str, other: str, chance: random.Random) -> Iterator[Case]:
    """The short query is the question's two longest words, chosen without a look at the results."""
    own, others = judged.runs["real"][name], judged.runs["real"][other]
    words = re.findall("[a-z]{3,}", judged.queries[name].lower())
    words = [word for word in dict.fromkeys(words) if word not in FILLER]
    yield "own: whole query", judged.queries[name], own
    yield "other: whole query", judged.queries[name], others
    if len(words) < 2:
        return
    first, second = sorted(sorted(words, key=len)[-2:], key=words.index)
    slipped = f"{first} {_slip(second, chance)}"
    yield "own: short query", f"{first} {second}", own
    yield "misspelt: slip in the first word", f"{_slip(first, chance)} {second}", own
    yield "misspelt: slip in the second word", slipped, own
    yield "misspelt: one word, with a slip", _slip(max(first, second, key=len), chance), own
    middle = len(second) // 2
    yield "misspelt: a word split", f"{first} {second[:middle]} {second[middle:]}", own
    yield "misspelt: a word that the pages split", f"{first} {second}", _changed(own, _splitting(second))
    yield "other: short query", f"{first} {second}", others
    yield "other: short query with a slip", slipped, others


def _chinese(judged: JudgedSet, name: str, other: str, chance: random.Random) -> Iterator[Case]:
    """The short query is the first four characters that are no question word, as two words."""
    own, others = judged.runs["real"][name], judged.runs["real"][other]
    yield "own: whole query", judged.queries[name], own
    yield "other: whole query", judged.queries[name], others
    if not (run := re.search("[一-鿿]{4}", re.sub(_CHINESE_FILLER, " ", judged.queries[name]))):
        return
    short = f"{run[0][:2]} {run[0][2:]}"
    place = chance.choice([0, 1, 3, 4])
    wrong = chance.choice(re.findall("[一-鿿]", "".join(judged.queries.values())))
    slipped = short[:place] + wrong + short[place + 1 :]
    yield "own: short query", short, own
    yield "misspelt: a wrong character", slipped, own
    yield "misspelt: a wrong character, no space", slipped.replace(" ", ""), own
    yield "misspelt: traditional query", _traditional(short), own
    yield "misspelt: traditional pages", short, _changed(own, _traditional)
    yield "other: short query", short, others
    yield "other: short query with a slip", slipped, others


def _slip(word: str, chance: random.Random) -> str:
    """One letter left out, added, changed, or swapped with the next."""
    at, letter = chance.randrange(len(word) - 1), chance.choice(string.ascii_lowercase)
    one, two = word[at : at + 2]
    slips = [slip for slip in (two, one + letter + two, letter + two, two + one) if slip != one + two]
    return word[:at] + chance.choice(slips) + word[at + 2 :]


def _splitting(word: str) -> Callable[[str], str]:
    return lambda text: re.sub(f"(?i)({word[:2]})({word[2:4]})", r"\1-\2", text)


def _changed(pages: list[Page], change: Callable[[str], str]) -> list[Page]:
    return [page | {key: change(page[key]) for key in ("title", "content")} for page in pages]
