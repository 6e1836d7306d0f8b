"""Junk is named, and good results are safe whatever the query's spelling."""

import pytest

from dsh_sounder import search
from dsh_sounder.models import Hit, Listing, Query
from dsh_sounder.query.topic import is_off_topic
from dsh_sounder.ranking.rank import rank
from testbed.fake_searxng import Engine, FakeSearxng

KITTEN = "幼猫 疫苗 时间"


def hits(site, title, count, engine=None):
    engines = (engine,) if engine else ()
    return tuple(Hit(f"https://{site}.example/{n}", f"{title} ({n})", engines=engines) for n in range(count))


def ranked(terms, *lists, correction=""):
    found, notes = rank([Listing(Query(terms, terms), each, correction=correction) for each in lists], {})
    return [hit.url[8:].partition(".")[0] for hit in found], " ".join(map(str, notes))


SPELLINGS = [
    ("python asycnio", "Python asyncio tutorial"),
    ("python asynco", "Python asyncio tutorial"),
    ("dockr", "Docker overview"),
    ("nodejs", "Node.js downloads"),
    ("node js", "NodeJS downloads"),
    ("chat gpt", "ChatGPT pricing"),
    ("gpt4o", "Hello GPT-4o"),
    ("gpt 4o", "Hello gpt4o"),
    ("win11", "Windows 11 requirements"),
    ("k8s", "Kubernetes documentation"),
    ("helm kubernetes", "Helm for K8s"),
    ("软件 开发", "軟件開發入門"),
    ("機器學習", "机器学习入门"),
    ("幼猫 役苗", "幼猫疫苗接种"),
    ("купить квартиру", "Купим квартиры в Москве"),
    ("прививки котенку", "Прививка для котёнка"),
    ("zahnarzt behandlungen", "Behandlung beim Zahnarzt"),
]


@pytest.mark.parametrize(("query", "title"), SPELLINGS)
def test_another_spelling_keeps_the_results_and_costs_no_second_search(query, title):
    results = [{"url": hit.url, "title": hit.title} for hit in hits("good", title, 6)]
    with FakeSearxng(results=results) as first, FakeSearxng() as second:
        result = search(query, backends=[{"endpoint": first.url}, {"endpoint": second.url}])
    assert (len(result.sources), result.content, second.queries) == (6, None, [])


@pytest.mark.parametrize("query", [query for query, _ in SPELLINGS])
def test_allowing_for_spelling_lets_no_junk_pass(query):
    assert is_off_topic(Query(query, query), hits("junk", "Sign in to your account 登录邮箱 Вход в почту", 8))


def test_the_engines_correction_counts_unless_it_gives_up_on_the_query():
    query, found = Query("", "nietzsche zaratoostra"), hits("good", "Nietzsche: Zarathustra", 6)
    assert is_off_topic(query, found) and not is_off_topic(query, found, "nietzsche zarathustra")
    assert ranked(query.terms, found, correction="nietzsche zarathustra") == (["good"] * 6, "")
    assert is_off_topic(Query("", "岚峰 星露谷 钓鱼攻略"), hits("junk", "岚的意思", 6), "岚")


def test_an_engine_that_corrects_a_slip_is_not_pushed_out_by_one_that_repeats_it():
    literal, corrected = hits("a", "python asycnio error", 6, "a"), hits("b", "Python asyncio", 6, "b")
    assert ranked("python asycnio", sum(zip(literal, corrected, strict=True), ())) == (["a", "b"] * 6, "")


@pytest.mark.parametrize("engines", [["a"], ["a", "b"]])
def test_results_that_do_not_match_are_kept_and_named(engines):
    junk = sum((hits(engine, "岚字的意思、拼音和组词", 5, engine) for engine in engines), ())
    order, notes = ranked("岚峰 星露谷 钓鱼攻略", junk)
    assert len(order) == len(junk) and "do not match the query" in notes


def test_the_caller_reads_the_notes(searxng):
    def engine(name, title, count):
        return Engine(name, results=[{"url": it.url, "title": it.title} for it in hits(name, title, count)])

    searxng.engines = [engine("junk", "Sign in to your account", 10)]
    result = search(KITTEN, endpoint=searxng.url)
    assert len(result.sources) == 8 and "These results do not match" in result.content
    searxng.engines.append(engine("good", "幼猫疫苗时间表", 3))
    result = search(KITTEN, endpoint=searxng.url)
    assert len(result.sources) == 3 and "left out (10)" in result.content


@pytest.mark.parametrize("one_reply", [True, False])
@pytest.mark.parametrize(
    ("good", "junk_kept", "said"), [(2, 10, "Only 2 of"), (3, 0, "left out (10)"), (10, 0, "")]
)
def test_junk_fills_slots_only_behind_too_few_good_hits(one_reply, good, junk_kept, said):
    lists = hits("junk", "Sign in to your account", 10, "a"), hits("good", "幼猫疫苗时间表", good, "b")
    order, notes = ranked(KITTEN, *([sum(lists, ())] if one_reply else lists))
    assert order == ["good"] * good + ["junk"] * junk_kept
    assert said in notes and bool(said) == bool(notes)


def test_a_doubted_list_is_not_lost_to_one_spam_hit():
    order, _ = ranked("kitten vaccine", hits("doubted", "Feline shots", 6), hits("spam", "kitten vaccine", 1))
    assert order == ["spam"] + ["doubted"] * 6


@pytest.mark.parametrize("title", ["Cats and their shots", "流感疫苗"])
def test_a_list_that_is_hardly_better_pushes_nothing_out(title):
    order, _ = ranked(KITTEN, hits("doubted", "小动物打针", 6), hits("other", title, 4))
    assert order.count("doubted") == 6
