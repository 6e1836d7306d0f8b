"""One query's lists in, its pages in order out, with what the caller must know about them."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from dsh_sounder.messages import Message
from dsh_sounder.models import Hit, Listing
from dsh_sounder.ranking.fusion import fuse


class Ranking(NamedTuple):
    hits: list[Hit]
    notes: tuple[Message, ...] = ()


def rank(listings: Sequence[Listing], engine_weights: Mapping[str, float]) -> Ranking:
    return Ranking(fuse(listings, engine_weights))
