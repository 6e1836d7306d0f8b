"""The form in real Chromium, on one real `dsh web` that every test here shares."""

import re

import httpx2
import pytest
from playwright.sync_api import expect
from ruamel.yaml import YAML

from testbed import browser
from testbed.dsh import ROW, Dsh
from testbed.fake_searxng import FakeSearxng
from testbed.model import LAST_WORDS, ScriptedModel, search
from testbed.server import wait_for
from testbed.services import KEY, FakeTavily

pytestmark = pytest.mark.xdist_group("browser")

RESULTS = [
    {"url": "https://tides.example/tables", "title": "Tide tables", "content": "High and low tide."},
    {"url": "https://tides.example/x", "title": "Tide <img src=x onerror=alert(1)>", "content": "A tide."},
]


class Ui:
    def __init__(self, dsh, page):
        self.dsh, self.page = dsh, page
        self.patch = dsh.home / "profiles/web/cordis.patch.yml"
        self.form = page.locator(".sounder")
        self.edits = 0

    def open(self, config, more_rows=""):
        """Start from this hand-written config, once DSH has noticed it."""
        self.edits += 1
        self.patch.write_text(f"- id: {ROW}\n  config: {{maxQueries: {self.edits}, {config}}}\n{more_rows}")
        browser.new_session(self.page)
        browser.open_form(self.page)
        expect(self.field("Searches per query")).to_have_value(str(self.edits))

    def field(self, label):
        return self.form.get_by_label(label, exact=True)

    def service(self, number):
        return self.field(f"Service {number}")

    def press(self, name, within=None):
        (within or self.form).get_by_role("button", name=name, exact=True).click()

    def save(self):
        self.press("Save")
        expect(self.form.get_by_text("Saved.")).to_be_visible()

    def saved(self, row=ROW):
        (config,) = (found["config"] for found in YAML(typ="safe").load(self.patch) if found["id"] == row)
        return {key: value for key, value in config.items() if key != "maxQueries"}

    def credentials(self):
        return YAML(typ="safe").load(self.dsh.home / ".credentials.yaml").get("refs", {})

    def search(self, query):
        """One chat turn. Gives what the model was shown."""
        task = self.dsh.model.task(search(query))
        browser.chat(self.page, task.prompt)
        expect(self.page.get_by_text(LAST_WORDS)).to_be_visible()
        return task.results[0]


@pytest.fixture(scope="module")
def chromium():
    with browser.chromium() as launched:
        yield launched


def running(folder, chromium, prepare=lambda dsh: None):
    with ScriptedModel() as model:
        dsh = Dsh(folder, model)
        dsh.install("web")
        prepare(dsh)
        with browser.serve(dsh) as url, browser.open_dsh(chromium, url) as page:
            crashes = []
            page.on("pageerror", crashes.append)
            yield Ui(dsh, page)
            assert not crashes


@pytest.fixture(scope="module")
def ui(tmp_path_factory, chromium):
    yield from running(tmp_path_factory.mktemp("browser"), chromium)


@pytest.fixture
def tavily():
    with FakeTavily(results=RESULTS) as server:
        yield server


def test_a_new_address_reaches_the_next_search_and_dshs_own_card(ui, searxng):
    with FakeSearxng(results=RESULTS) as new:
        ui.open(f"baseURL: '{searxng.url}', timeoutMs: 9s")
        expect(ui.field("Search service")).to_have_value("searxng")
        assert not ui.search("first tide").is_error

        browser.open_form(ui.page)
        ui.field("Address").fill(f" 127.0.0.1：{new.port} ")
        ui.save()
        assert ui.saved() == {"backend": "searxng", "endpoint": new.url, "timeoutMs": "9s"}

        assert "Tide tables" in ui.search("second tide").text
        assert (set(searxng.queries), set(new.queries)) == ({"first tide"}, {"second tide"})
    browser.open_search_card(ui.page, "second tide")
    expect(ui.page.get_by_role("link", name="Tide tables")).to_have_attribute("href", RESULTS[0]["url"])


def test_another_service_starts_clean_and_its_key_goes_to_the_store(ui, tavily):
    ui.open("backend: searxng, endpoint: 'http://127.0.0.1:9', headers: {X-Team: a}, apiKeyEnv: OLD_KEY")
    ui.field("Search service").select_option("tavily")
    expect(ui.field("Address")).to_have_value("")
    ui.field("Address").fill(tavily.url)
    ui.field("API key").fill(f" {KEY} ")
    ui.field("Searches per query").fill("5")
    expect(ui.service(1)).to_contain_text("up to 20 paid calls")
    ui.field("Query planning").select_option("false")
    expect(ui.service(1)).to_contain_text("up to 4 paid calls")
    ui.save()

    assert ui.saved() == {"backend": "tavily", "endpoint": tavily.url, "sessionPlanning": False}
    assert ui.credentials()["TAVILY_API_KEY"] == KEY
    expect(ui.service(1).get_by_text("Configured", exact=True)).to_be_visible()
    expect(ui.field("API key")).to_have_value("")
    assert KEY not in ui.page.content()
    assert "Tide tables" in ui.search("tide").text

    browser.open_form(ui.page)
    ui.press("Remove key")
    ui.save()
    assert "TAVILY_API_KEY" not in ui.credentials()


def test_wrong_values_are_explained_at_their_fields_and_nothing_is_saved(ui):
    ui.open("backend: searxng, language: klingon")
    before = ui.patch.read_text()
    # The fold around a wrong value opens by itself.
    expect(ui.field("Search language")).to_have_accessible_description(re.compile("a language tag"))
    ui.field("Pages to read").fill("99")
    ui.press("Save")
    expect(ui.form).to_contain_text("Nothing was saved")
    expect(ui.field("Pages to read")).to_have_accessible_description("Must be a whole number from 0 to 20.")
    expect(ui.field("Search language")).to_have_attribute("aria-invalid", "true")
    assert ui.patch.read_text() == before


@pytest.mark.parametrize("config", ["debug: false", "backend: auto, endpoint: null"])
def test_a_save_never_turns_a_doubtful_config_into_public_search(ui, config):
    ui.open(config)
    ui.field("Pages to read").fill("2")
    ui.save()
    assert (ui.saved()["backend"], ui.saved()["passages"]) == ("searxng", 2)


def test_the_form_follows_dshs_language_and_theme(ui, chromium):
    ui.open("backend: searxng")
    options = {"locale": "zh-CN", "color_scheme": "dark", "storage_state": ui.page.context.storage_state()}
    with browser.open_dsh(chromium, ui.page.url, **options) as page:
        field = browser.open_form(page).get_by_label("读取的网页数")
        field.fill("很多")
        expect(field).to_have_accessible_description("应为 0–20 的整数。")
        assert brightness(field) < 100 < brightness(ui.field("Pages to read"))


def brightness(element):
    return int(re.search(r"\d+", element.evaluate("e => getComputedStyle(e).backgroundColor"))[0])


def test_services_are_added_ordered_and_removed(ui):
    address = "!!js \"'http://127.0.0.1:' + 9\""
    ui.open(f"backend: searxng, endpoint: {address}, engines: [bing], maxResult: 5")
    expect(ui.form.get_by_role("alert")).to_contain_text("Did you mean `maxResults`?")
    for number, name in ((2, "exa"), (3, "bocha")):
        ui.press("Add a service")
        ui.service(number).get_by_label("Search service").select_option(name)
    ui.press("Move up", ui.service(3))
    ui.press("Move down", ui.service(1))
    ui.press("Remove", ui.service(3))
    ui.field("With several services").select_option("merge")
    ui.save()

    config = YAML().load(ui.patch)[0]["config"]
    first, second = config.pop("backends")
    assert first == {"backend": "bocha"}
    assert (second["backend"], second["engines"]) == ("searxng", ["bing"])
    assert second["endpoint"].value == "'http://127.0.0.1:' + 9"
    assert config == {"backend": "auto", "strategy": "merge", "maxResult": 5, "maxQueries": ui.edits}


def test_a_login_in_the_address_is_used_but_not_written_to_the_file(ui, searxng):
    ui.open("backend: auto")
    ui.field("Address").fill(searxng.url.replace("//", "//me:hunter2@"))
    ui.save()
    assert not re.search("hunter2|bWU6aHVudGVyMg", ui.patch.read_text() + ui.page.content())
    assert ui.saved()["backend"] == "searxng"
    ui.press("Test")
    assert wait_for(lambda: searxng.searches)[0].headers["Authorization"] == "Basic bWU6aHVudGVyMg=="
    expect(ui.form).to_contain_text("The search worked, but found nothing")


def test_a_takeover_is_shown_and_undone_without_losing_the_fetch_provider(ui):
    taken = "- id: web\n  config: {searchProvider: deepseek-official, fetchProvider: deepseek-fetch-api}\n"
    ui.open("backend: searxng", taken)
    expect(ui.form.get_by_role("alert")).to_contain_text("deepseek-official")
    ui.press("Use Sounder")
    expect(ui.form.get_by_role("alert")).to_be_hidden()
    assert ui.saved("web") == {"searchProvider": "sounder", "fetchProvider": "deepseek-fetch-api"}


def test_the_test_button_tries_unsaved_values_and_counts_the_calls(ui, tavily):
    ui.open(f"backend: tavily, endpoint: '{tavily.url}', apiKeyEnv: TRIAL_KEY, noRoute: official")
    before = ui.patch.read_text()
    ui.field("Test query").fill("tide")
    ui.field("API key").fill("a-wrong-key")
    ui.press("Test")
    expect(ui.form.get_by_role("alert")).to_contain_text("The key is missing or was refused")
    assert not ui.dsh.model.calls("official")
    usage = ui.field("Usage this month")
    expect(usage).to_contain_text("Calls")
    counted = usage.inner_text()

    ui.field("API key").fill(KEY)
    ui.press("Test")
    expect(ui.form.get_by_role("link", name="Tide tables")).to_have_attribute("href", RESULTS[0]["url"])
    expect(ui.form).to_contain_text("onerror=alert(1)")
    expect(ui.form.locator("img")).to_have_count(0)
    expect(usage).not_to_have_text(counted, use_inner_text=True)
    assert ui.patch.read_text() == before
    assert "TRIAL_KEY" not in ui.credentials()


def test_the_route_needs_dshs_sign_in_and_origin(ui, searxng):
    route = str(httpx2.URL(ui.page.url).join("/api/dsh-sounder"))
    changes = {"backend": "searxng", "endpoint": searxng.url, "apiKeyEnv": None, "backends": None}
    body = {"method": "test", "params": {"query": "asyncio", "changes": changes, "secrets": {}}}
    assert httpx2.post(route, json=body).status_code == 401
    assert ui.page.request.post(route, data=body, headers={"origin": searxng.url}).status == 403
    assert ui.page.request.post(route, form={"a": "b"}).status == 415
    assert not searxng.requests
    assert ui.page.request.post(route, data=body).json()["value"]["sources"]


@pytest.fixture
def ui_without_python(tmp_path, chromium):
    yield from running(
        tmp_path, chromium, lambda dsh: dsh.env.update(DSH_SOUNDER_PYTHON=str(tmp_path / "no"))
    )


def test_without_a_worker_the_form_saves_all_but_possible_secrets(ui_without_python):
    ui = ui_without_python
    browser.open_form(ui.page)
    expect(ui.form.get_by_role("alert")).to_contain_text("DSH_SOUNDER_PYTHON")
    ui.field("Search service").select_option("tavily")
    ui.field("API key").fill(KEY)
    ui.field("Address").fill("http://me:hunter2@127.0.0.1:9")
    ui.press("Save")
    expect(ui.form).to_contain_text("Nothing was saved")
    expect(ui.field("Address")).to_have_accessible_description(re.compile("once the plugin is ready"))

    ui.field("Address").fill("http://127.0.0.1:9")
    ui.save()
    assert ui.saved() == {"backend": "tavily", "endpoint": "http://127.0.0.1:9"}
    assert ui.credentials()["TAVILY_API_KEY"] == KEY
