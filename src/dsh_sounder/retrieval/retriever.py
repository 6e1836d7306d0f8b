"""One query in, the listed backends' lists out."""

import time
from dataclasses import dataclass

from dsh_sounder.concurrency import Tasks
from dsh_sounder.debug import debug
from dsh_sounder.errors import AllBackendsFailed, BackendError, SearchError, Unreachable
from dsh_sounder.host import Host
from dsh_sounder.messages import joined
from dsh_sounder.models import Listing, Query
from dsh_sounder.retrieval.cache import Cache, SharedFlights, size_of
from dsh_sounder.retrieval.client import BackendClient
from dsh_sounder.retrieval.pacing import Priority
from dsh_sounder.retrieval.race import Race
from dsh_sounder.retrieval.state import State
from dsh_sounder.settings import Settings
from dsh_sounder.settings.credentials import Credentials, resolve_credentials
from dsh_sounder.settings.resolve import resolve_backends

PROBE_GRACE_SECONDS = 0.3  # lets a one-shot run see that a backend has recovered


@dataclass(frozen=True, slots=True)
class Retrieved:
    listings: tuple[Listing, ...]
    answers: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    tips: tuple[str, ...] = ()
    good: bool = True  # neither empty nor off-topic
    expires: float = 0

    @property
    def count(self) -> int:
        return sum(len(listing.hits) for listing in self.listings)

    @property
    def size(self) -> int:
        return size_of((hit for listing in self.listings for hit in listing.hits), self.answers)


class Retriever:
    def __init__(self, settings: Settings, host: Host, state: State) -> None:
        self._settings = settings
        self._requests, self._probes = Tasks(), Tasks()
        timeout = settings.search_timeout_ms / 1000
        self._backends = [
            BackendClient(entry, timeout, state, self._probes) for entry in resolve_backends(settings, host)
        ]
        self.names = ", ".join(backend.where for backend in self._backends)
        self._cache: Cache[Retrieved] = Cache()
        self._flights: SharedFlights[Retrieved] = SharedFlights(self._requests)

    async def unlock(self, host: Host) -> tuple[Credentials, ...]:
        return tuple([await resolve_credentials(backend.entry, host) for backend in self._backends])

    def can_search(self, access: tuple[Credentials, ...]) -> bool:
        pairs = zip(self._backends, access, strict=True)
        return any(not (it.missing or backend.meter.exhausted) for backend, it in pairs)

    async def retrieve(self, query: Query, access: tuple[Credentials, ...], priority: Priority) -> Retrieved:
        key = query, access
        if found := self._cache.get(key):
            return found
        found = await self._flights.join(key, lambda: self._race(query, access, priority))
        self._cache.put(key, found)
        return found

    async def aclose(self) -> None:
        await self._requests.aclose()
        await self._probes.aclose(PROBE_GRACE_SECONDS)
        for backend in self._backends:
            await backend.aclose()

    async def _race(self, query: Query, access: tuple[Credentials, ...], priority: Priority) -> Retrieved:
        started = time.perf_counter()
        candidates = list(zip(self._backends, access, strict=True))
        race = Race(query, priority, [it for it in candidates if not it[1].missing], self._requests)
        await race.run(merge=self._settings.strategy == "merge")
        errors = [backend.missing(it) for backend, it in candidates if it.missing] + race.errors
        if not race.answers:
            raise self._failure(errors)
        found = self._gather(query, race, errors)
        debug(
            "retrieve %r: %d hits in %.0f ms", query.text, found.count, (time.perf_counter() - started) * 1e3
        )
        return found

    def _gather(self, query: Query, race: Race, errors: list[BackendError]) -> Retrieved:
        good = [answer for answer in race.answers if answer.good]
        used = good[:1] if good and self._settings.strategy == "failover" else race.answers
        used = sorted(used, key=lambda answer: self._backends.index(answer.backend))
        notes = [str(note) for answer in used for note in answer.reply.notes]
        tips = [str(tip) for answer in used for tip in answer.reply.tips]
        if any(answer.reply.hits for answer in used) and not any(answer.hits for answer in used):
            notes.append("Results came back, but none is a web page that passes the site and time filters.")
        # That some keyless source is blocked is normal, and nothing that the user can mend.
        quiet = {backend.where for backend in self._backends if good and backend.entry.keyless}
        notes += [str(error) for error in errors if error.where not in quiet]
        notes += [
            f"{it.where} was too slow, and is left out." for it in race.stragglers if it.where not in quiet
        ]
        notes += [f"{it.where} is resting after a failure." for it in race.skipped if it.where not in quiet]
        if keyless := [answer.backend.entry.backend.label for answer in used if answer.backend.entry.keyless]:
            tips.append(
                f"Searched with {' and '.join(keyless)}, a free public service. To use your own, "
                "set `backend` on DSH's Plugins page, or pass --backend or --endpoint to dsh-sounder."
            )
        # A poor result is kept only if it is the last word: all were asked, and nothing failed.
        last_word = not (errors or race.skipped or race.spared or any(answer.reply.notes for answer in used))
        keep = (good or last_word) and not race.stragglers
        return Retrieved(
            tuple(Listing(query, answer.hits, answer.backend.entry.settings.weight) for answer in used),
            tuple(text for answer in used for text in answer.reply.answers),
            tuple(notes),
            tuple(tips),
            bool(good),
            time.time() + self._settings.cache_ttl_ms / 1000 if keep and self._settings.cache_ttl_ms else 0,
        )

    def _failure(self, errors: list[BackendError]) -> SearchError:
        if not errors:
            return SearchError("No search was made, because `backend` is `none`. Set it to a search service.")
        if len(errors) == 1:
            return errors[0]
        if not all(backend.entry.keyless for backend in self._backends):
            return AllBackendsFailed(joined(["Every search backend failed:"]), errors)
        offline = all(isinstance(error, Unreachable) for error in errors)
        cause = (
            "No network: none could be reached. Check the connection and the proxy"
            if offline
            else "Try again"
        )
        return AllBackendsFailed(
            joined(
                [f"The free search services all failed. {cause}, or set `backend` to a service of your own."]
            ),
            errors,
        )
