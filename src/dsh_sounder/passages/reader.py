"""The pipeline's present entry to passages, until it calls the reader itself."""

from collections.abc import Sequence

from msgspec.structs import replace

from dsh_sounder.models import Hit, Query
from dsh_sounder.pages.reader import Reader
from dsh_sounder.passages.selection import excerpts
from dsh_sounder.passages.splitting import passages_of
from dsh_sounder.settings import Settings


class PageReader(Reader):
    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self._count = settings.passages

    async def enrich(self, picks: Sequence[tuple[Query, Hit]], max_chars: int) -> list[Hit]:
        read = await self.read_results(picks[: self._count], passages_of)
        shown = excerpts(picks, read.found, max_chars)
        return [replace(hit, snippet=shown[hit.page].snippet) for _, hit in picks]
