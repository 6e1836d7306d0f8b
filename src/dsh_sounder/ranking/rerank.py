"""A second opinion from a `POST /rerank` service, as llama.cpp, vLLM, Jina and SiliconFlow offer it."""

import asyncio
import math

import httpx2

from dsh_sounder.errors import BackendError, BadKey, BadRequest, RateLimited, Unavailable
from dsh_sounder.models import Hit, Query
from dsh_sounder.net.http import Http, Response
from dsh_sounder.net.routes import login_header, shown
from dsh_sounder.settings import Settings
from dsh_sounder.text.cleaning import one_line

DEADLINE_SECONDS = 3.0
CANDIDATES = 20
# Even in Chinese, a query and a document then fit the 512 tokens of a small model.
_QUERY_CHARACTERS = 120
_DOCUMENT_CHARACTERS = 380
_ENGINES_SAY = 0.75  # beside the reranker's 1
_CHECK = "Check `rerank.endpoint` and `rerank.model`."


class Reranker:
    def __init__(self, settings: Settings, transport: httpx2.AsyncBaseTransport | None = None) -> None:
        assert settings.rerank
        self._model = settings.rerank.model
        self._address = httpx2.URL(settings.rerank.endpoint)
        self._urls = _locate(self._address.copy_with(userinfo=b""))
        self._seconds = min(DEADLINE_SECONDS, settings.search_timeout_ms / 1000)
        self._http = Http(settings, transport=transport)

    async def rerank(self, query: Query, hits: list[Hit], key: str | None) -> list[Hit]:
        """Raises a BackendError when the service fails or is late."""
        head = hits[:CANDIDATES]
        if len(head) < 2:
            return hits
        try:
            scores = _read_scores(await self._ask(query, head, key), len(head))
        except BackendError as error:
            error.where = f"The reranker at {shown(self._urls[0])}"
            raise
        return [head[index] for index in _blend(scores)] + hits[CANDIDATES:]

    async def aclose(self) -> None:
        await self._http.aclose()

    async def _ask(self, query: Query, hits: list[Hit], key: str | None) -> Response:
        body = {
            **({"model": self._model} if self._model else {}),
            "query": one_line(query.terms)[:_QUERY_CHARACTERS],
            "documents": [_document(hit) for hit in hits],
            "top_n": len(hits),
        }
        headers = {"authorization": f"Bearer {key}"} if key else login_header(self._address)
        try:
            async with asyncio.timeout(self._seconds):
                for url in self._urls:
                    response = await self._http.send("POST", url, body=body, headers=headers)
                    if response.status not in (404, 405):
                        self._urls = [url]
                        break
        except TimeoutError:
            raise Unavailable(
                f"did not answer within {self._seconds:g} s", "Use a smaller model or a nearer service."
            ) from None
        return response


def _locate(address: httpx2.URL) -> list[httpx2.URL]:
    """The URLs to try. On a bare origin, local servers answer at the first and hosted ones at the second."""
    path = address.path.rstrip("/")
    if "rerank" in path.rpartition("/")[2]:
        return [address.copy_with(path=path)]
    return [address.copy_with(path=f"{base}/rerank") for base in ([path] if path else ["", "/v1"])]


def _document(hit: Hit) -> str:
    heading = hit.title[: _DOCUMENT_CHARACTERS // 2] or hit.page.partition("/")[0]
    return one_line(f"{heading}: {hit.snippet[:_DOCUMENT_CHARACTERS]}")[:_DOCUMENT_CHARACTERS]


def _read_scores(response: Response, count: int) -> list[float]:
    """The service's own words are never repeated: they may quote the key."""
    status = response.status
    if status in (401, 403):
        raise BadKey(f"refused the request (HTTP {status})", "Check the key that `rerank.apiKeyEnv` names.")
    if status == 429:
        raise RateLimited("is limiting requests (HTTP 429)")
    if status != 200:
        raise (BadRequest if status < 500 else Unavailable)(f"answered HTTP {status}", _CHECK)
    body = response.json() or {}
    try:
        rows = body.get("results") or body["data"]
        scores = {row["index"]: float(row.get("relevance_score", row.get("score"))) for row in rows}
    except (AttributeError, KeyError, OverflowError, TypeError, ValueError):
        scores = {}
    if not scores or not scores.keys() <= set(range(count)) or not all(map(math.isfinite, scores.values())):
        raise Unavailable("sent a reply that is not a list of scores", _CHECK)
    lowest = min(scores.values())
    return [scores.get(index, lowest - 1) for index in range(count)]


def _blend(scores: list[float]) -> list[int]:
    """The reranker's first choice leads. For the rest its ranks and the engines' are added up.

    Together they do better than either alone. Ranks need no knowledge of a service's scale.
    """
    ranks = [sum(other >= score for other in scores) for score in scores]
    first = scores.index(max(scores))
    return sorted(range(len(scores)), key=lambda index: (index != first, ranks[index] + _ENGINES_SAY * index))
