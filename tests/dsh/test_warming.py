"""The backend's connection is opened while the model writes its query, and the query is not sent ahead."""

import ssl

import trustme

from testbed.dsh import configured
from testbed.fake_searxng import FakeSearxng
from testbed.model import search
from testbed.server import wait_for


def test_an_idle_https_backend_is_warmed_once_with_nothing_private(plugged, tmp_path):
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(pem := tmp_path / "ca.pem")
    with FakeSearxng(tls=context) as server:
        patch = configured(endpoint=server.url, caFile=str(pem), headers={"X-Team": "a"})
        steps = search("asyncio"), lambda: wait_for(lambda: len(server.requests) == 2), search("heapq")
        run = plugged.headless(*steps, patches=[patch])

    assert all(result.urls for result in run.results)
    [head] = [request for request in server.requests if request.method == "HEAD"]
    assert (head.path, head.params, "X-Team" in head.headers) == ("/", {}, False)
    assert server.queries == ["asyncio", "heapq"]
