"""Turning a service's refusal into one of the shared errors, in its own words and with a next step."""

import re
import string
from collections.abc import Callable
from typing import Any, NamedTuple

from dsh_sounder.backends.connection import redirected
from dsh_sounder.errors import BackendError, BadKey, BadRequest, OutOfCredit, RateLimited, Unavailable
from dsh_sounder.net.http import Response
from dsh_sounder.net.retry_after import as_seconds, retry_after
from dsh_sounder.text.cleaning import as_text, one_line

TRY_LATER = "Try again later."  # a keyless source has no settings to mend

_MAX_DETAIL = 300
_USUAL_WAIT = 1.0
_TOKEN_CHARACTERS = string.ascii_letters + string.digits + string.punctuation
_BY_STATUS = {400: BadRequest, 401: BadKey, 402: OutOfCredit, 403: BadKey, 422: BadRequest, 429: RateLimited}
_WORDING = {
    BadKey: ("refused the key", "Save it again, or make a new one."),
    OutOfCredit: ("has no credit left for this key", "Add credit, or list another key in `apiKeyEnv`."),
    RateLimited: ("is limiting requests", "Try again shortly, or space them out with `requestsPerSecond`."),
    BadRequest: (
        "rejected the request",
        "Try plainer words, without quotes or operators, and check `language` and `safeSearch`.",
    ),
    Unavailable: ("failed", "Try again later. If it lasts, check `endpoint` and `proxy`."),
}


class Refusal(NamedTuple):
    status: int  # the one in the body, where a 200 carries an error
    code: str = ""
    detail: str = ""
    wait: float | None = None


# A service's own rules. None leaves the choice to the HTTP status.
Classify = Callable[[Refusal], type[BackendError] | None]


def check(response: Response, body: dict[str, Any] | None, classify: Classify, *, paid: bool) -> None:
    """Raises unless the reply is a success. `body` is its JSON object, if it has one."""
    if target := response.location:
        error = redirected(target)
        raise error if paid else Unavailable(error.problem, TRY_LATER)
    if not (refusal := _read(response, body or {})):
        return
    kind = classify(refusal) or _BY_STATUS.get(refusal.status, Unavailable)
    # A 403 that is not the API's own comes from a firewall, and says nothing about the key.
    blocked = refusal.status == 403 and body is None
    if blocked or (not paid and kind in (BadKey, OutOfCredit)):
        kind = Unavailable
    problem, fix = _WORDING[kind]
    said = f": {_bounded(refusal.detail)}" if refusal.detail else ""
    wait = _USUAL_WAIT if paid and refusal.wait is None else refusal.wait
    raise kind(
        f"{problem} (HTTP {refusal.status}{said})",
        fix if paid else TRY_LATER,
        retry_after=wait if kind is RateLimited else None,
    )


def _read(response: Response, body: dict[str, Any]) -> Refusal | None:
    error = body.get("error") or body.get("detail")
    inner_status = str(body.get("code") or body.get("statusCode") or 200)
    status = response.status
    if status == 200 and re.fullmatch("[45][0-9][0-9]", inner_status):
        status = int(inner_status)
    if status == 200 and inner_status == "200" and not error:
        return None
    fields = error if isinstance(error, dict) else {**body, "error": error}
    texts = (as_text(fields.get(name)) for name in ("error", "detail", "message", "msg"))
    wait = as_seconds(fields.get("retry_after_seconds"))
    return Refusal(
        status,
        as_text(fields.get("code")),
        " ".join([next(filter(None, texts), ""), *_invalid_fields(fields.get("meta"))]).strip(),
        retry_after(response.headers) if wait is None else wait,
    )


def _invalid_fields(meta: object) -> list[str]:
    """Brave says only "unable to validate", and lists the culprits apart."""
    match meta:
        case {"errors": [{"loc": [*_, str(name)], "msg": str(problem)}, *_]}:
            return [f"{name}: {problem}"]
    return []


def _bounded(detail: str) -> str:
    """Never cut inside a token: half of an echoed key would not be recognised as a secret."""
    text = one_line(detail).rstrip(".")
    return text if len(text) <= _MAX_DETAIL else text[:_MAX_DETAIL].rstrip(_TOKEN_CHARACTERS) + "…"
