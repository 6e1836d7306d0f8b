"""One request to SearXNG: through its JSON API or, where that is switched off, for its results page."""

from collections.abc import Mapping

import httpx2

from dsh_sounder.backends.connection import Connection
from dsh_sounder.backends.locales import language_by_script
from dsh_sounder.backends.searxng import failures
from dsh_sounder.backends.searxng.instance import Instance
from dsh_sounder.backends.searxng.reply import Outcome, complaint, read_reply
from dsh_sounder.messages import say
from dsh_sounder.net.failures import NotTls
from dsh_sounder.net.http import Response

LONGEST_GET_BYTES = 1000  # three times that once percent-encoded; servers refuse lines from 4 kB
_LANGUAGES = {"zh": "zh-CN", "ja": "ja-JP", "ko": "ko-KR"}


async def search(parameters: dict[str, str], connection: Connection) -> Outcome:
    with Instance.edit(connection.memory) as instance:
        as_json, rechecking = instance.try_json(), bool(instance.html_until)
    response = await _search(parameters | {"format": "json"} if as_json else parameters, connection)
    if as_json and response.status in (403, 429) and not complaint(response.json()):
        if response.status == 403 or rechecking:
            outcome = _read(await _search(parameters, connection), parameters["q"], connection)
            with Instance.edit(connection.memory) as instance:
                instance.json = False
                instance.avoid_json()
            return outcome
        # The limiter speaks first, and would hide for ever that JSON is off. The next search reads the page.
        with Instance.edit(connection.memory) as instance:
            if not instance.json:
                instance.avoid_json()
    return _read(response, parameters["q"], connection)


async def config(connection: Connection) -> Response:
    url = _bare(connection.endpoint)
    path = url.path.removesuffix(connection.settings.api_path) + "/config"
    return await _send(connection, url.copy_with(path=path))


async def _search(parameters: dict[str, str], connection: Connection) -> Response:
    parameters = parameters | {"locale": "en"}  # for the engines' error texts and the page's labels
    url, query = _bare(connection.endpoint), parameters["q"]
    if len(query.encode()) > LONGEST_GET_BYTES:
        return await _send(connection, url, query, form=parameters)
    response = await _send(connection, url, query, params=parameters)
    target = response.location
    moved = target and (target.scheme, target.netloc, target.params.get("q")) == (
        url.scheme,
        url.netloc,
        query,
    )
    if target and moved and not _sends_secrets(connection):
        return await _send(connection, target, query)
    return response


async def _send(
    connection: Connection,
    url: httpx2.URL,
    query: str = "",
    *,
    params: Mapping[str, str] | None = None,
    form: Mapping[str, str] | None = None,
) -> Response:
    # These pass the limiter's checks. Unlike `language`, Accept-Language gives way to an instance's default.
    headers = {
        "Accept": "application/json, text/html;q=0.9",
        "Accept-Language": _LANGUAGES.get(language_by_script(query) or "", "*"),
    }
    if connection.key:
        headers["Authorization"] = f"Bearer {connection.key}"
    try:
        return await connection.send(
            "POST" if form else "GET", url, params=params, form=form, headers=headers
        )
    except NotTls as error:
        if not (_sends_secrets(connection) or _bare(connection.endpoint).query):
            error.fix = say("searxng.write_http")
        raise


def _sends_secrets(connection: Connection) -> bool:
    return bool(connection.key or connection.headers or connection.secrets)


def _bare(url: httpx2.URL) -> httpx2.URL:
    """The address without its own choice of engines, which would add to that of the request."""
    kept = [
        (name, value)
        for name, value in url.params.multi_items()
        if name not in ("engines", "categories") and not name.startswith("category_")
    ]
    return url.copy_with(params=tuple(kept)) if url.query else url


def _read(response: Response, query: str, connection: Connection) -> Outcome:
    if response.status != 200:
        raise failures.http_failure(response, sent_token=bool(connection.key))
    body = response.json()
    if body is None:
        from dsh_sounder.backends.searxng.markup import as_json

        body = as_json(response.text)
    elif isinstance(body.get("results"), list):
        with Instance.edit(connection.memory) as instance:
            instance.json, instance.html_until = True, 0
    if not body or not isinstance(body.get("results"), list):
        raise failures.unreadable(response)
    return read_reply(body, query, response.headers.get("server-timing", ""))
