"""Each engine's list, recovered from the replies and judged against the query that it answers."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from dsh_sounder.models import Hit, Listing
from dsh_sounder.query.matching import Matcher, matcher_for, text_of
from dsh_sounder.query.topic import MAX_HITS, is_off_topic, misses
from dsh_sounder.ranking.trust import DISTRUST, Ballot, judge

_UNNAMED = ("",)  # a backend that names no engines is one engine
_DOUBTED = 0.5  # a list that mentions every keyword is trusted at least this far
_ENOUGH_HITS = 3  # an engine with fewer is not called junk on its own


def judged_ballots(listings: Sequence[Listing]) -> list[dict[str, Ballot]]:
    """For each listing, its engines' ballots with their trust, and marked if they are junk."""
    replies = [_ballots(listing.hits) for listing in listings]
    rivals: dict[str, list[tuple[Listing, Ballot]]] = defaultdict(list)
    for listing, ballots in zip(listings, replies, strict=True):
        rivals[listing.query.terms] += [(listing, ballot) for ballot in ballots.values()]
    for terms, group in rivals.items():
        _compare(group, matcher_for(terms))
    for listing, ballots in zip(listings, replies, strict=True):
        if is_off_topic(listing.query, listing.hits, listing.correction):
            for ballot in ballots.values():
                ballot.junk, ballot.trust = True, ballot.trust * DISTRUST
    return replies


def _ballots(hits: Iterable[Hit]) -> dict[str, Ballot]:
    ballots: dict[str, Ballot] = defaultdict(Ballot)
    for hit in hits:
        # SearXNG does not say which engine gave which position, so they share the votes equally.
        votes = [1 / position for position in hit.positions if position > 0]
        vote = sum(votes) / len(votes) if votes else 0.0
        for engine in hit.engines or _UNNAMED:
            ballot = ballots[engine]
            ballot.pages.setdefault(hit.page or hit.url, vote or 1 / (len(ballot.pages) + 1))
            if (hit.title or hit.snippet) and len(ballot.hits) < MAX_HITS:
                ballot.hits.append(hit)
    return ballots


def _compare(rivals: Sequence[tuple[Listing, Ballot]], matcher: Matcher) -> None:
    """Judges lists that answer the same words. One that falls behind is read again for other spellings."""
    ballots = [ballot for _, ballot in rivals]
    hits = {id(hit): hit for ballot in ballots for hit in ballot.hits}
    found = {key: matcher.found_in(text_of(hit)) for key, hit in hits.items()}
    for ballot in ballots:
        ballot.keywords = len(matcher.keywords)
        ballot.found = [found[id(hit)] for hit in ballot.hits]
    judge(ballots, matcher.keywords)
    doubted = [(listing, ballot) for listing, ballot in rivals if ballot.trust < _DOUBTED]
    as_typed = [ballot.found for _, ballot in doubted]
    for listing, ballot in doubted:
        ballot.found = matcher.found_loosely(ballot.hits, listing.correction)
    if as_typed != [ballot.found for _, ballot in doubted]:
        judge(ballots, matcher.keywords)
    for listing, ballot in doubted:
        if ballot.trust < _DOUBTED and len(ballot.hits) >= _ENOUGH_HITS:
            ballot.junk = misses(listing.query, ballot.hits, ballot.found)
