"""What each way of failing means on a SearXNG instance, and what to do about it."""

from dsh_sounder.backends.connection import redirected
from dsh_sounder.errors import BackendError, BadKey, BadRequest, RateLimited, Unavailable
from dsh_sounder.net.http import Response
from dsh_sounder.text.cleaning import as_text, one_line, shorten

_PASS_IP = "add this computer's address to `pass_ip` under [botdetection.ip_lists] in its limiter.toml"
_LOG_IN = "Write the login as https://user:password@host in `endpoint`, or send it in `headers`."


def http_failure(response: Response) -> BackendError:
    status = response.status
    if target := response.location:
        if target.netloc == response.url.netloc and response.url.path.rpartition("/")[0] + "/" == target.path:
            return RateLimited(
                "redirected to its home page, as its limiter does with clients that are not browsers",
                f"Switch off `link_token`, or {_PASS_IP}.",
            )
        return redirected(target)
    if status == 400:
        detail = shorten(one_line(as_text((response.json() or {}).get("error"))), 200) or "no reason given"
        return BadRequest(
            f"rejected the request (HTTP 400: {detail})",
            "Check `language`, `timeRange` and `safeSearch`, and whether the server wants https://.",
        )
    if status == 401:
        return BadKey("wants a login, or refused the one it got (HTTP 401)", _LOG_IN)
    if status == 403:
        return Unavailable(
            "refused both the JSON API and the results page (HTTP 403)",
            "Add `json` to `search.formats` in its settings.yml and restart it. If that is done, "
            f"check the access rules of any proxy in front of it, and the limiter: {_PASS_IP}.",
        )
    if status == 404:
        return Unavailable(
            "was not found (HTTP 404)",
            "Check the path prefix in `endpoint`, and `apiPath` (normally /search).",
        )
    if status == 407:
        return Unavailable("is behind a proxy that wants a login (HTTP 407)", "Write the login into `proxy`.")
    if status == 429:
        return RateLimited("was stopped by its limiter (HTTP 429)", f"Switch the limiter off, or {_PASS_IP}.")
    if status >= 500:
        return Unavailable(
            f"had a server error (HTTP {status})",
            "Try again. If it lasts, read the instance's log or restart it.",
        )
    return Unavailable(
        f"gave an unexpected answer (HTTP {status})", "Check that `endpoint` is a SearXNG instance."
    )


def unreadable(response: Response) -> Unavailable:
    if response.text.lstrip().startswith("<"):
        return Unavailable(
            "sent a web page that holds no search results, probably a login page",
            f"Check that `endpoint` is a SearXNG instance. {_LOG_IN}",
        )
    problem = "broken JSON" if response.json() is None else "JSON with no `results` list"
    return Unavailable(
        f"sent {problem}", "Check that `endpoint` is SearXNG, and that no proxy alters its replies."
    )


def engines_failed(failed: dict[str, str]) -> Unavailable:
    return Unavailable(
        f"could not search, because its engines failed: {listed(failed)}",
        "Try again in a minute, or enable engines that work from that server (see its /stats page).",
    )


def no_engine_ran() -> Unavailable:
    return Unavailable(
        "ran none of its engines: they are suspended after errors, or none is enabled",
        "Try again in a minute, and check `engines`, `categories` and its /stats page.",
    )


def listed(failed: dict[str, str]) -> str:
    named = [f"{name} ({reason})" for name, reason in sorted(failed.items())]
    return ", ".join(named[:8]) + (f" and {len(named) - 8} more" if len(named) > 8 else "")
