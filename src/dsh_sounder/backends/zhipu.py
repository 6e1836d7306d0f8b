"""Zhipu's Web Search API (智谱): https://docs.bigmodel.cn/cn/guide/tools/web-search"""

from dsh_sounder.backends.dates import BEIJING
from dsh_sounder.backends.json_api import Fields, JsonBackend
from dsh_sounder.backends.paths import Json
from dsh_sounder.backends.query_limits import Fitted, Syntax
from dsh_sounder.errors import BadKey, OutOfCredit, RateLimited, Unavailable


def request(fitted: Fitted) -> Json:
    recent = fitted.query.time_range or fitted.period.covering_range()
    return {
        "search_query": fitted.text,
        "search_engine": "search_std",  # the cheapest
        "search_intent": False,  # or a model decides whether to search at all
        "count": fitted.count,
        "search_domain_filter": "".join(fitted.sites),
        "search_recency_filter": recent and f"one{recent.title()}",
    }


BACKEND = JsonBackend(
    "Zhipu",
    "https://open.bigmodel.cn/api/paas/v4/web_search",
    "ZHIPU_API_KEY",
    label_zh="智谱",
    paid=True,
    key_url="https://bigmodel.cn/usercenter/proj-mgmt/apikeys",
    max_results=50,
    max_query=70,
    supports=("sites", "time_range"),
    request=request,
    syntax=Syntax(max_sites=1),
    results="search_result",
    envelope="created",
    fields=Fields(url="link", snippet=("content",), date="publish_date", zone=BEIJING),
    refusals={
        **dict.fromkeys(("1000", "1001", "1002", "1003"), BadKey),
        "1113": OutOfCredit,
        **dict.fromkeys(("1302", "1701"), RateLimited),
        **dict.fromkeys(("1702", "1703"), Unavailable),
    },
)
