"""An engine that real searx loads: it passes every option on to `upstream`, and its results back."""

import json
from datetime import datetime
from urllib.parse import urlencode

paging = time_range_support = safesearch = language_support = True
about = {}
upstream = ""


def request(query, params):
    options = {name: params.get(name) or "" for name in ("pageno", "time_range", "language", "safesearch")}
    params["url"] = f"{upstream}?{urlencode({'q': query, **options})}"
    return params


def response(reply):
    results = json.loads(reply.text)
    for result in results:
        if published := result.pop("publishedDate", None):
            result["publishedDate"] = datetime.fromisoformat(published)
    return results
