"""Engines to put behind the stand-in SearXNG. Each gives a query's list; junk holds no judged page."""

import random
import re
from collections import defaultdict
from collections.abc import Callable

from benchmarks.relevance.judged import JudgedSet, Page
from dsh_sounder.text.tokens import fold, keywords, tokens

Lists = Callable[[str], list[Page]]  # from a query's id
LENGTH = 10

_SIGN_IN = (
    ("Sign in to your account", "Use your email or phone to sign in. No account? Create one."),
    ("Log in", "Enter your password to continue to your mail, calendar and files."),
    ("登录 - 邮箱", "请输入账号和密码。忘记密码？立即注册，或使用手机扫码登录。"),
    ("Anmelden", "Melden Sie sich mit Ihrem Konto an, um fortzufahren."),
)


def recorded(judged: JudgedSet, engine: str) -> Lists:
    return judged.runs[engine].__getitem__


def sign_in_pages(query: str) -> list[Page]:
    return [
        {"url": f"https://portal{rank}.example/login", "title": title, "content": content}
        for rank, (title, content) in enumerate(random.Random(query).choices(_SIGN_IN, k=LENGTH))
    ]


def first_word_only(judged: JudgedSet) -> Lists:
    """Pages that hold the query's first keyword, and were not found for the query."""
    holders = defaultdict(list)
    for page in judged.pages:
        for token in set(tokens(f"{page['title']} {page['content']}")):
            holders[token].append(page)

    def lists(query: str) -> list[Page]:
        first = keywords(judged.queries[query])[0]
        pages = [page for page in holders[first] if page["url"] not in judged.grades[query]]
        return random.Random(query).sample(pages, min(LENGTH, len(pages)))

    return lists


def other_language(other: JudgedSet) -> Lists:
    """The real answer to some query of the other set."""
    answers = list(other.runs["real"].values())
    return lambda query: random.Random(query).choice(answers)


def echoing(judged: JudgedSet) -> Lists:
    """Spam that repeats the query."""
    return lambda query: [
        {
            "url": f"https://farm{rank}.example/page",
            "title": judged.queries[query],
            "content": f"{judged.queries[query]} - best prices, free download, click here.",
        }
        for rank in range(LENGTH)
    ]


def paraphrasing(judged: JudgedSet) -> Lists:
    """The real engine, with each keyword cut from each result two times in three."""

    def lists(query: str) -> list[Page]:
        chance, pages = random.Random(query), []
        for page in judged.runs["real"][query]:
            cut = [word for word in keywords(judged.queries[query]) if chance.random() < 2 / 3]
            pattern = "|".join(rf"\b{word}[a-z]*" if word.isascii() else word for word in cut) or "^$"
            pages.append(page | {key: re.sub(pattern, " ", fold(page[key])) for key in ("title", "content")})
        return pages

    return lists


def without(lists: Lists, others: Lists) -> Lists:
    def rest(query: str) -> list[Page]:
        taken = {page["url"] for page in others(query)}
        return [page for page in lists(query) if page["url"] not in taken]

    return rest
