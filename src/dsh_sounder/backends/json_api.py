"""What the JSON services share: the call, and a reading that never takes a failure for "nothing found"."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from dsh_sounder.backends.connection import Connection
from dsh_sounder.backends.http_errors import Classify, check
from dsh_sounder.errors import Unavailable
from dsh_sounder.models import Hit
from dsh_sounder.text.cleaning import as_text, one_line

Json = dict[str, Any]


async def call(
    connection: Connection,
    method: str,
    headers: Mapping[str, str],
    fields: Json,
    classify: Classify = lambda _: None,
) -> Json:
    """Fields that are None or empty are left out, because several services refuse them."""
    sent = {name: value for name, value in fields.items() if value not in (None, "", [])}
    params, body = (sent, None) if method == "GET" else (None, sent)
    headers = {"Accept": "application/json", **headers}
    response = await connection.send(method, params=params, body=body, headers=headers)
    reply = response.json()
    check(response, reply, classify, paid=bool(connection.key))
    if reply is None:
        raise _unreadable("a web page" if response.text.lstrip().startswith("<") else "broken JSON")
    return reply


def hits_at(reply: Json, path: str, read_hit: Callable[[Json], Hit], *, envelope: str) -> tuple[Hit, ...]:
    """The results under a dotted `path`. A malformed one is dropped alone.

    Services leave the list out when it is empty. `envelope` is a key that such a reply still has.
    """
    names = path.split(".")
    if reply and names[0] not in reply and envelope not in reply:
        raise _unreadable("JSON of another shape")
    found: Any = reply
    for name in names:
        if not isinstance(found, dict):
            raise _unreadable("JSON of another shape")
        if (found := found.get(name)) is None:
            if reply.get("message"):
                raise _unreadable("a message")
            return ()
    if not isinstance(found, list):
        raise _unreadable("JSON of another shape")
    hits = readable(found, read_hit)
    if found and not hits:
        raise _unreadable("a list without links")
    return hits


def readable(items: object, read_hit: Callable[[Json], Hit]) -> tuple[Hit, ...]:
    hits = (read_hit(item) for item in as_list(items) if isinstance(item, dict))
    return tuple(hit for hit in hits if hit.url)


def as_list(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def as_object(value: object) -> Json:
    return value if isinstance(value, dict) else {}


def joined(excerpts: Iterable[object]) -> str:
    """One snippet from several excerpts of a page, which often repeat each other."""
    kept: list[str] = []
    for excerpt in list(excerpts)[:10]:
        text = one_line(as_text(excerpt))
        if not any(text.strip(" .…") in earlier for earlier in kept):
            kept = [*(earlier for earlier in kept if earlier.strip(" .…") not in text), text]
    return " … ".join(kept)


def _unreadable(what: str) -> Unavailable:
    return Unavailable(
        f"sent {what} instead of search results",
        "Check that `endpoint` is this service's API, and that no proxy or login page stands in the way.",
    )
