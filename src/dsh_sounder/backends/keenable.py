"""Keenable, which is open without a key: https://docs.keenable.ai/api-reference"""

from dsh_sounder.backends.json_api import Fields, JsonBackend
from dsh_sounder.backends.query_limits import Syntax
from dsh_sounder.backends.template import Template
from dsh_sounder.models import Query


class Keenable(JsonBackend):
    def path(self, query: Query, *, keyed: bool) -> str | None:
        return None if keyed else "/v1/search/public"


BACKEND = Keenable(
    "Keenable",
    "https://api.keenable.ai/v1/search",
    "KEENABLE_API_KEY",
    key_optional=True,
    paid=True,
    key_url="https://keenable.ai/console",
    per_second=10,
    max_results=50,
    request=Template(
        {
            "query": "{query}",
            "max_results": "{count}",
            "site": "{site}",
            "published_after": "{firstDay}",
            "published_before": "{lastDay}",
        }
    ),
    key_header=("X-API-Key", ""),
    headers={"X-Keenable-Title": "dsh-sounder"},  # required without a key
    syntax=Syntax(max_sites=1),
    fields=Fields(snippet=("snippet", "description"), date="published_at"),
)
