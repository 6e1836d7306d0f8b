"""Retake the pictures in docs/images: `python -m testbed.screenshots`.

DSH, the plugin and the browser are real. The model and the search service are the testbed's.
"""

import json
import tempfile
from pathlib import Path

from playwright.sync_api import Locator, Page, expect

from testbed import browser, isolation
from testbed.dsh import Dsh, configured
from testbed.fake_searxng import FakeSearxng
from testbed.model import LAST_WORDS, ScriptedModel, search

IMAGES = Path(__file__).parents[1] / "docs/images"
PROMPT = "How do I put a timeout on an asyncio task?"
QUERY = "asyncio task timeout"


def shoot(page: Page, name: str, first: Locator, last: Locator, width: int, margin: int) -> None:
    """From the top of `first` to the bottom of `last`, whose left edge the picture starts at."""
    page.mouse.move(0, 0)
    top, end = first.bounding_box()["y"] - margin, last.bounding_box()
    clip = {"x": end["x"] - 24, "y": top, "width": width + 48, "height": end["y"] + end["height"] + 4 - top}
    page.screenshot(path=IMAGES / name, clip=clip, animations="disabled")


def main(folder: Path) -> None:
    with isolation.for_script(folder), ScriptedModel() as model, FakeSearxng() as searxng:
        dsh = Dsh(folder, model)
        dsh.install("web", "--endpoint", searxng.url)
        dsh.env["BOCHA_API_KEY"] = "never-used"
        screen = {"viewport": {"width": 1140, "height": 1400}}
        with browser.serve(dsh) as url, browser.chromium() as chromium:
            page = browser.open_dsh(chromium, url, **screen)
            browser.chat(page, model.task(search(QUERY), prompt=PROMPT).prompt)
            page.get_by_text(LAST_WORDS).wait_for()
            browser.open_search_card(page, QUERY)
            page.wait_for_timeout(1000)  # the card unfolds
            card = page.locator("[data-web=search]")
            width = card.bounding_box()["width"]
            shoot(page, "search-card.png", page.get_by_text(PROMPT).last, card, width, 28)

            backends = [{"backend": "searxng", "endpoint": "http://127.0.0.1:8888"}, {"backend": "bocha"}]
            (dsh.home / "profiles/web/cordis.patch.yml").write_text(json.dumps(configured(backends=backends)))
            for language, locale, theme in (("en", "en-US", "light"), ("zh", "zh-CN", "dark")):
                page = browser.open_dsh(chromium, url, locale=locale, color_scheme=theme, **screen)
                form = browser.open_form(page)
                expect(form).to_contain_text("× 3" if language == "en" else "12 次")
                title = page.get_by_role("heading", name="Sounder").first
                last = form.locator(".sounder-field").last
                shoot(page, f"settings-{language}.png", title, last, form.bounding_box()["width"], 96)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
