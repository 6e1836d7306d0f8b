"""Where to send a request, when `endpoint` may be a service's full address or a gateway's base."""

import httpx2


def candidates(endpoint: httpx2.URL, usual_path: str, path: str) -> list[httpx2.URL]:
    """The addresses that may serve `path`, the likeliest first. All are on the origin of `endpoint`.

    `usual_path` is the service's ordinary search, and `path` the one wanted now, such as its news search.
    """
    written = endpoint.path.rstrip("/")
    for known in (path, usual_path):
        if written.endswith(known):
            return [endpoint.copy_with(path=written.removesuffix(known) + path)]
    # A base may end in the first part of the path, such as /v1.
    starts = (path[:end] for end in range(len(path) - 1, -1, -1) if path[end] == "/")
    base = written.removesuffix(next(start for start in starts if written.endswith(start)))
    below = endpoint.copy_with(path=base + path)
    if path != usual_path:
        return [below]
    seems_full = base == written and "search" in written.rpartition("/")[2].lower()
    return [endpoint, below] if seems_full else [below, endpoint]
