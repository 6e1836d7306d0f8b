import json
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from dsh_sounder.cli import commands
from testbed import data, faults
from testbed.fake_searxng import Engine, FakeSearxng
from testbed.services_proxy import certificates


@pytest.fixture
def closed_port():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{reserved.getsockname()[1]}"


def test_real_searx_is_found_healthy(real_searx):
    command = [Path(sys.executable).with_name("dsh-sounder"), "doctor", "--endpoint", real_searx.url]
    done = subprocess.run(command, capture_output=True, encoding="utf-8")
    assert (done.returncode, done.stderr) == (0, "")
    assert "  ok    engines   The API asks alpha, bravo, charlie.\n" in done.stdout
    assert "JSON is on" in done.stdout
    assert " results in " in done.stdout
    assert done.stdout.endswith("All is well.\n")


@pytest.mark.parametrize(
    ("fault", "cause", "fix"),
    [
        (faults.status(400), "HTTP 400", "`language`"),
        (faults.status(401), "wants a login", "`headers`"),
        (faults.status(403), "HTTP 403", "`search.formats`"),
        (faults.status(404), "HTTP 404", "path prefix"),
        (faults.status(429), "limiter", "`pass_ip`"),
        (faults.status(503), "HTTP 503", "log"),
        (faults.redirect("/"), "limiter", "`link_token`"),
        (faults.redirect("https://login.example/sso"), "https://login.example/sso", "`endpoint`"),
        (faults.login_page, "login page", "`headers`"),
        (faults.broken_json, "broken JSON", "proxy"),
        (faults.endless, "more than 8 MB", "`endpoint`"),
        (faults.gzip_bomb, "more than 8 MB", "`endpoint`"),
        (faults.reset, "closed the connection", "server's log"),
    ],
)
def test_each_fault_is_named_with_its_fix(doctor, searxng, fault, cause, fix):
    searxng.fault = fault
    report = doctor(endpoint=searxng.url)
    [finding] = [it for it in report.findings if it["status"] == "fail"]
    assert cause in finding["message"]
    assert fix in finding["fix"]


@pytest.mark.parametrize("fault", [faults.silence, faults.stall, faults.trickle])
def test_a_server_that_never_finishes_is_asked_once(doctor, searxng, fault):
    searxng.fault = fault
    assert "timed out" in doctor(endpoint=searxng.url, searchTimeoutMs=200).said("fail", "search")
    assert len(searxng.requests) <= 1


def test_wrong_addresses(doctor, searxng, closed_port):
    assert "refused the connection" in doctor(endpoint=closed_port).said("fail")
    assert "write http://" in doctor(endpoint=searxng.url.replace("http:", "https:")).said("fail")
    assert "path prefix" in doctor(endpoint=f"{searxng.url}/searx").said("fail")
    assert "does not resolve" in doctor(endpoint="http://search.example", proxy="direct").said("fail")


def test_the_proxy_route_is_shown(doctor, searxng, closed_port, monkeypatch):
    for name in ("http_proxy", "HTTP_PROXY"):
        monkeypatch.setenv(name, f"http://{closed_port}")
    remote = doctor(endpoint="http://search.example")
    assert f"proxy http://{closed_port}, from the environment" in remote.said("ok", "route")
    assert "Check that the proxy is running" in remote.said("fail")
    local = doctor(endpoint=searxng.url)
    assert (local.exit_code, local.said("ok", "route")[:6]) == (0, "Direct")
    monkeypatch.setenv("http_proxy", "ftp://proxy.example")
    assert "not an HTTP or SOCKS5 address" in doctor(endpoint="http://search.example").said("fail")


def test_a_private_certificate_authority(doctor, tmp_path):
    authority, context = certificates()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    with FakeSearxng(tls=context) as server:
        assert "`caFile`" in doctor(endpoint=server.url).said("fail", "search")
        assert "readable PEM" in doctor(endpoint=server.url, caFile=str(tmp_path / "no.pem")).said("fail")
        assert "trusted" in doctor(endpoint=server.url, caFile=str(tmp_path / "ca.pem")).said("ok", "tls")


def test_a_login_over_plain_http_is_pointed_out(doctor, searxng):
    report = doctor(endpoint="http://me:hunter22@search.example", proxy=searxng.url)
    assert "unencrypted" in report.said("warn", "tls")


def test_json_is_checked_afresh_each_time(doctor, searxng):
    searxng.json = False
    report = doctor(endpoint=searxng.url)
    assert report.exit_code == 0
    assert "`search.formats`" in report.said("warn", "json")
    searxng.json = True
    assert doctor(endpoint=searxng.url).said("warn") == ""


def test_the_limiter_is_reported_before_it_bites(doctor, searxng):
    searxng.limiter, searxng.prefix = True, "/searx"
    assert "`pass_ip`" in doctor(endpoint=f"{searxng.url}/searx/").said("warn", "limiter")


def test_a_recorded_config_page_is_understood(doctor, searxng):
    recorded = json.loads((data.require("searxng-replies") / "config-limiter-on.json").read_bytes())
    searxng._config = lambda: json.loads(recorded["body"])
    report = doctor(endpoint=searxng.url)
    assert "limiter is on" in report.said("warn")
    assert "asks alpha." in report.said("ok", "engines")


def test_a_hidden_config_page_is_no_fault(doctor, searxng):
    searxng._config = lambda: {"engines": 7}
    report = doctor(endpoint=searxng.url)
    assert (report.exit_code, report.said("warn")) == (0, "")
    assert "/config" in report.said("note")


def test_engines_enabled_only_in_the_browser(doctor, searxng):
    searxng.engines = [
        Engine("google"),
        Engine("baidu", enabled=False),
        Engine("flickr", categories=["images"]),
    ]
    report = doctor(endpoint=searxng.url)
    assert "The API asks google." in report.said("ok")
    for words in ("Not asked: baidu.", "cookie", "`disabled: false`"):
        assert words in report.said("note", "engines")


@pytest.mark.parametrize(
    "choice",
    [
        {"engines": "baidu"},
        {"engines": "nope, flickr"},
        {"categories": "images"},
        {"engines": "baidu", "categories": "general"},
    ],
)
def test_the_engines_listed_are_those_that_ran(doctor, searxng, choice):
    searxng.engines = [
        Engine("google"),
        Engine("baidu", enabled=False),
        Engine("flickr", categories=["images"]),
    ]
    report = doctor(endpoint=searxng.url, **choice)
    ran = ", ".join(engine.name for engine in searxng.selected(searxng.searches[0].params))
    assert f"The API asks {ran}." in report.said("ok", "engines")


def test_misspelled_names_get_the_right_spelling(doctor, searxng):
    searxng.engines = [Engine("google"), Engine("duckduckgo")]
    warnings = doctor(endpoint=searxng.url, engines="gogle, duc, zzz", categories="generl").said("warn")
    for words in (
        "`gogle`",
        "Write `google`",
        "Write `duckduckgo`",
        "has: duckduckgo, google",
        "Write `general`",
    ):
        assert words in warnings


def test_engine_health(doctor, searxng):
    searxng.engines = [Engine("google", failure="CAPTCHA"), Engine("bing")]
    partly = doctor(endpoint=searxng.url)
    assert partly.exit_code == 0
    assert "google (CAPTCHA)" in partly.said("warn", "health")
    searxng.engines[1].failure = "too many requests"
    assert "bing (too many requests), google (CAPTCHA)" in doctor(endpoint=searxng.url).said("fail")
    searxng.engines = [Engine("google", enabled=False)]
    assert "No engine is enabled" in doctor(endpoint=searxng.url).said("fail")


def test_a_time_range_that_no_engine_supports(doctor, searxng):
    searxng.engines[0].time_range_support = False
    assert "supports `timeRange`" in doctor(endpoint=searxng.url, timeRange="week").said("warn")


def test_empty_and_junk_results_are_not_called_healthy(doctor, searxng):
    searxng.engines[0].results = []
    assert "0 results" in doctor(endpoint=searxng.url).said("warn", "search")
    searxng.engines[0].results = [{"url": f"https://mail{n}.example/", "title": "Sign in"} for n in range(10)]
    assert "about something else" in doctor(endpoint=searxng.url).said("warn", "search")


def test_a_broken_backend_beside_a_working_one_is_a_warning(doctor, searxng, closed_port):
    report = doctor(backends=[{"endpoint": closed_port}, {"endpoint": searxng.url}])
    assert report.exit_code == 0
    assert "refused the connection" in report.said("warn")


def test_the_text_form_shows_the_fix_and_no_escape_codes_from_the_server(searxng):
    searxng.engines = [Engine("evil\x1b[2Jname\nline", failure="CAPTCHA")]
    done = CliRunner().invoke(commands, ["doctor", "--endpoint", searxng.url], color=True)
    assert done.exit_code == 1
    assert "Fix: Try again" in done.stdout
    assert "The API asks evil[2Jname line." in done.stdout
    assert "Searches would fail" in done.stdout
