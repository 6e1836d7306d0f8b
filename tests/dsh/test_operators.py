"""Each operator changes the request and the results, from real DSH through real searx to its engines."""

from datetime import date, timedelta

from testbed.dsh import configured
from testbed.model import search
from testbed.searx import age_in_days

WORDS = "list function"


def test_every_operator(plugged, real_searx):
    ten_days_ago = date.today() - timedelta(10)
    real_searx.corrections["lsitq"] = "list"
    with plugged.sdk([configured(endpoint=real_searx.url, sessionPlanning=False)]) as sdk:

        def ask(operator, words=WORDS):
            """What the model was shown, and what the engines were asked."""
            real_searx.upstream.requests.clear()
            [result] = sdk.run(search(f"{words} {operator}")).results
            assert result.urls, result.text
            return result, real_searx.upstream.requests

        plain, asked = ask("")
        assert max(map(age_in_days, plain.urls)) > 11
        assert {it.params["q"] for it in asked} == {WORDS}

        recent, asked = ask(f"after:{ten_days_ago}")
        assert max(map(age_in_days, recent.urls)) < 10
        assert {(it.params["q"], it.params["time_range"]) for it in asked} == {(WORDS, "month")}

        older, _ = ask(f"before:{ten_days_ago}")
        assert min(map(age_in_days, older.urls)) > 10

        _, asked = ask("lang:de")
        assert {(it.params["q"], it.params["language"][:2]) for it in asked} == {(WORDS, "de")}

        files, asked = ask("filetype:pdf")
        assert all(url.endswith(".pdf") for url in files.urls)
        assert {it.params["q"] for it in asked} == {f"{WORDS} filetype:pdf"}

        for operator, engine, fact in (
            ("category:news", "news", ""),
            ("!science", "science", "10.5555/12345678"),
            ("category:code", "it", "1.2.3"),
        ):
            found, asked = ask(operator)
            assert all(url.startswith(f"https://{engine}.example/") for url in found.urls)
            assert {it.path for it in asked} == {f"/{engine}"}
            assert fact in found.text

        shown, numbers = [*plain.urls], set()
        for page in (2, 3):
            later, asked = ask(f"page:{page}")
            shown += later.urls
            numbers |= {it.params["pageno"] for it in asked}
        assert len(set(shown)) == 24
        assert "2" in numbers

        corrected, _ = ask("", "lsitq")
        assert 'its correction "list" was searched' in corrected.text
