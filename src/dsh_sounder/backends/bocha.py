"""Bocha (博查): https://open.bochaai.com"""

from dsh_sounder.backends.dates import BEIJING
from dsh_sounder.backends.json_api import Fields, JsonBackend
from dsh_sounder.backends.paths import Json, text_at
from dsh_sounder.backends.query_limits import Fitted, Syntax
from dsh_sounder.errors import OutOfCredit
from dsh_sounder.models import Hit


def request(fitted: Fitted) -> Json:
    query = fitted.query
    recent = query.time_range and f"one{query.time_range.title()}"
    return {
        "query": fitted.text,
        "count": fitted.count,
        "summary": True,
        "include": "|".join(fitted.sites),
        "exclude": "|".join(fitted.excluded_sites),
        "freshness": fitted.period.joined("..") if query.after or query.before else recent,
    }


class Bocha(JsonBackend):
    def hit(self, item: Json) -> Hit:
        """Despite its name and its Z, `dateLastCrawled` is the time of publication, in Beijing time."""
        crawled = text_at(item, "dateLastCrawled").removesuffix("Z")
        return super().hit(item | {"datePublished": item.get("datePublished") or crawled})


BACKEND = Bocha(
    "Bocha",
    "https://api.bocha.cn/v1/web-search",
    "BOCHA_API_KEY",
    label_zh="博查",
    paid=True,
    key_url="https://open.bochaai.com",
    max_results=50,
    supports=("sites", "time_range", "after", "before"),
    former_endpoints=("https://api.bochaai.com/v1/web-search",),
    request=request,
    syntax=Syntax(max_sites=100, max_excluded=20),
    results="data.webPages.value",
    envelope="code",
    fields=Fields(title="name", snippet=("snippet", "summary"), date="datePublished", zone=BEIJING),
    refusals={403: OutOfCredit},
)
