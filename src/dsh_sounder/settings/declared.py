"""Every setting, declared once. The form, the bridge's schema and docs/settings.md come from this."""

from typing import Annotated, Literal

from msgspec import Meta

from dsh_sounder.errors import SettingsError
from dsh_sounder.models import SafeSearch, TimeRange
from dsh_sounder.settings import normalize
from dsh_sounder.settings.section import Section, option
from dsh_sounder.version import __version__

# A service's name here is also the name of its module under backends/.
BackendName = Literal["auto", "searxng", "tavily", "brave", "bocha", "serper", "exa", "keyless", "none"]

_Count = Annotated[int, Meta(ge=1, le=10**9)]
_CountOrZero = Annotated[int, Meta(ge=0, le=10**9)]
_Weight = Annotated[float, Meta(ge=0, le=1000)]

_ADDRESS = "an address such as http://127.0.0.1:8888"
_COUNT = "a whole number, 1 or more"
_DOMAINS = "a list of domains such as example.com"
_KEY_NAMES = "the name of a credential, such as TAVILY_API_KEY"
_NAMES = "a list of names, or names separated by commas"
_SWITCH = "true or false"
_TIME = "a whole number of milliseconds"

# At the top level these describe the network, so every entry of `backends` inherits them.
NETWORK_SETTINGS = ("user_agent", "proxy", "ca_file")


class BackendSettings(Section):
    backend: BackendName = option(
        "auto",
        "The search service. `auto` is `searxng` when there is any sign of one, otherwise `keyless`.",
        "one of " + ", ".join(BackendName.__args__),  # type: ignore[attr-defined]
        normalize.word,
    )
    endpoint: str | None = option(
        None,
        "The service's address. For SearXNG the default is `$SEARXNG_BASE_URL`, else `http://127.0.0.1:8888`.",
        _ADDRESS,
        normalize.address,
        aliases=("baseURL",),
    )
    api_path: str = option("/search", "SearXNG's search path.", "a path such as /search", normalize.api_path)
    api_key_env: tuple[str, ...] = option(
        (),
        "The name of the credential that holds the key, or several names. Never the key itself.",
        _KEY_NAMES,
        normalize.credential_names,
    )
    engines: tuple[str, ...] = option((), "The SearXNG engines to ask.", _NAMES, normalize.lower_names)
    categories: tuple[str, ...] = option((), "The SearXNG categories to ask.", _NAMES, normalize.lower_names)
    headers: dict[str, str] = option(
        {},
        "Extra request headers. `${NAME}` in a value is resolved as a credential.",
        "a mapping of header names to values",
        normalize.headers,
    )
    user_agent: str = option(
        f"dsh-sounder/{__version__}", "The `User-Agent` header.", "text on one line", normalize.header_value
    )
    proxy: str | None = option(
        None,
        "An HTTP or SOCKS5 proxy, or `direct`. By default the environment and the system decide.",
        "an address such as http://127.0.0.1:7890 or socks5://127.0.0.1:1080, or `direct`",
        normalize.proxy,
    )
    ca_file: str | None = option(
        None, "A PEM file of extra certificate authorities to trust.", "a file's path", normalize.file_path
    )
    requests_per_second: Annotated[float, Meta(ge=0.001, le=10**6)] | None = option(
        None, "Spaces out the requests to this backend.", "a number above 0", normalize.number
    )
    max_in_flight: _Count | None = option(
        None,
        "Requests at once to this backend. By default, what its service allows.",
        _COUNT,
        normalize.number,
    )
    monthly_limit: _CountOrZero | None = option(
        None, "A hard cap on calls in a calendar month (UTC).", "a whole number, 0 or more", normalize.number
    )
    weight: _Weight = option(
        1.0, "This backend's say when lists are fused.", "a number from 0 to 1000", normalize.number
    )
    hedge: bool | None = option(
        None,
        "May start while an earlier backend is merely late. By default only free backends do.",
        _SWITCH,
        normalize.switch,
    )

    def _check(self) -> None:
        for name in ("endpoint", "headers", "api_key_env"):
            if self.backend == "keyless" and getattr(self, name):
                raise SettingsError(
                    self.options[name].key,
                    "does not go with `backend: keyless`, which asks public services. "
                    "Name its service instead, as with --backend searxng, or remove it.",
                )


class RerankSettings(Section):
    endpoint: str = option("", "The address of the `/rerank` service.", _ADDRESS, normalize.address)
    model: str | None = option(None, "The model that it should use.", "a model's name")
    api_key_env: tuple[str, ...] = option(
        (), "The name of the credential that holds its key.", _KEY_NAMES, normalize.credential_names
    )

    def _check(self) -> None:
        if not self.endpoint:
            raise SettingsError("endpoint", f"is missing. It must be {_ADDRESS}.")


def _backend_list(value: object) -> tuple[BackendSettings, ...]:
    entries = []
    for index, entry in enumerate(value if isinstance(value, list | tuple) else normalize.names(value)):
        try:
            entries.append(BackendSettings.parse({"backend": entry} if isinstance(entry, str) else entry))
        except SettingsError as error:
            known_above = error.field in (found.key for found in Settings.options.values())
            misplaced = known_above and str(error.problem).startswith("is unknown")
            problem = "applies to the whole search. Move it to the top level." if misplaced else error.problem
            raise SettingsError(f"[{index}].{error.field}".rstrip("."), problem) from None
    return tuple(entries)


class Settings(BackendSettings):
    """One backend's settings may stand at the top level; several go in `backends`."""

    backends: tuple[BackendSettings, ...] = option(
        (), "Several backends, in order of preference.", "a list of backends", _backend_list
    )
    strategy: Literal["failover", "merge"] = option(
        "failover",
        "`failover` takes the first good answer; `merge` asks every backend and fuses the lists.",
        "failover or merge",
        normalize.word,
    )
    max_results: _Count = option(
        8,
        "Sources for one query. The smallest of this, 20 and the caller's bound holds.",
        _COUNT,
        normalize.number,
    )
    search_timeout_ms: _Count = option(
        15000,
        "The time for one backend search, from connecting to the last byte.",
        _TIME,
        normalize.milliseconds,
        aliases=("timeoutMs",),
    )
    language: str | None = option(
        None, "The language to search in.", "a language tag such as zh-CN or en, or `all`", normalize.language
    )
    time_range: TimeRange | None = option(
        None,
        "Only pages this recent. Undated pages are kept.",
        "day, week, month or year",
        normalize.time_range,
    )
    safe_search: SafeSearch | None = option(
        None,
        "0 is off, 1 moderate and 2 strict.",
        "0 (off), 1 (moderate) or 2 (strict)",
        normalize.safe_search,
    )
    session_planning: Literal["auto"] | bool = option(
        "auto",
        "Whether the session's model rewrites queries. `auto` asks it only where that can help.",
        "auto, true or false",
        normalize.planning,
    )
    max_queries: Annotated[int, Meta(ge=1, le=20)] = option(
        3,
        "The most searches for one query, counting the original.",
        "a whole number from 1 to 20",
        normalize.number,
    )
    plan_max_tokens: _Count = option(512, "The output limit of the planning call.", _COUNT, normalize.number)
    plan_timeout_ms: _Count = option(
        20000, "The time limit of the planning call.", _TIME, normalize.milliseconds
    )
    no_route: Literal["raw", "official", "error"] = option(
        "raw",
        "What happens when planning or every backend fails. Only `official` ever calls DSH's paid search.",
        "raw, official or error",
        normalize.word,
    )
    provider_id: str = option(
        "sounder", "Another provider id to register beside `sounder`.", "a provider's id"
    )
    official_provider_id: str = option(
        "deepseek-official", "The provider that `noRoute: official` calls.", "a provider's id"
    )
    cache_ttl_ms: _CountOrZero = option(
        300000, "How long results are kept, in memory. 0 turns the cache off.", _TIME, normalize.milliseconds
    )
    allow_domains: tuple[str, ...] = option(
        (), "Keep only results from these domains and their subdomains.", _DOMAINS, normalize.domains
    )
    block_domains: tuple[str, ...] = option(
        (), "Drop results from these domains and their subdomains.", _DOMAINS, normalize.domains
    )
    engine_weights: dict[str, _Weight] = option(
        {},
        "The say of each SearXNG engine when lists are fused. The rest count 1.",
        "a mapping of engine names to numbers from 0 to 1000",
        normalize.weights,
    )
    passages: Annotated[int, Meta(ge=0, le=20)] = option(
        0,
        "How many result pages to read for passages that answer the query. This contacts those sites.",
        "a whole number from 0 to 20",
        normalize.number,
    )
    page_timeout_ms: _Count = option(6000, "The time for reading one page.", _TIME, normalize.milliseconds)
    prefetch: Annotated[int, Meta(ge=0, le=20)] = option(
        0,
        "With our reader as `web_fetch`, how many top results to read in the background.",
        "a whole number from 0 to 20",
        normalize.number,
    )
    hint: bool = option(
        True, "In DSH, tell the model the operators, `read` and today's date.", _SWITCH, normalize.switch
    )
    max_chars: _Count = option(8000, "The text budget of one tool call.", _COUNT, normalize.number)
    private_hosts: tuple[str, ...] = option(
        (), "Hosts on private addresses whose pages may be read.", _DOMAINS, normalize.domains
    )
    rerank: RerankSettings | None = option(
        None,
        "A `/rerank` service that reorders the results.",
        "a mapping with `endpoint`, `model` and `apiKeyEnv`",
        normalize.unless_empty(RerankSettings.parse),
    )
    debug: bool = option(False, "Log queries, counts and stage timings to stderr.", _SWITCH, normalize.switch)

    def _check(self) -> None:
        super()._check()
        for name, found in BackendSettings.options.items():
            if self.backends and name not in NETWORK_SETTINGS and getattr(self, name) != found.default:
                raise SettingsError(found.key, "stands beside `backends`. Move it into one of the entries.")
        if self.official_provider_id in ("sounder", self.provider_id):
            raise SettingsError("officialProviderId", "names this plugin itself. Use deepseek-official.")
