"""Moving through a replay in the page."""

import re

import pytest
from playwright.sync_api import expect

from seatrial import Simulation
from tests.support.browser import watched_page

pytestmark = pytest.mark.browser


@pytest.fixture
def server(shop_server):
    return shop_server


@pytest.fixture(scope="module")
def replay(shop):
    return Simulation([shop]).run()


def opened(page, link):
    page.goto(link)
    slider = page.get_by_role("slider", name="Moment")
    expect(slider).to_have_attribute("aria-valuemax", re.compile(r"^120\."))
    return slider


def now(slider):
    return float(slider.get_attribute("aria-valuenow"))


def test_scrubbing_back_and_forth_shows_the_replay_at_that_moment(page, url, replay):
    slider = opened(page, url)
    frame = slider.bounding_box()

    def point(part):
        return frame["x"] + 36 + part * (frame["width"] - 44), frame["y"] + 30

    page.mouse.move(*point(0))
    for part, tens in [(0.71, "8"), (0.21, "2"), (0.54, "6")]:
        page.mouse.down()
        page.mouse.move(*point(part), steps=3)
        page.mouse.up()
        expect(slider).to_have_attribute("aria-valuenow", re.compile(rf"^{tens}[45]\b"))
        rows = replay.allocation_at(now(slider), resources="pods")
        expect(page.locator(".figures b").nth(0)).to_have_text(str(len(rows)))
        expect(page.locator(".figures b").nth(1)).to_have_text(str(sum(row["requested"] for row in rows)))


def test_step_and_play_by_keyboard(page, url):
    slider = opened(page, f"{url}/#t=30")
    expect(slider).to_have_attribute("aria-valuenow", "30")
    page.keyboard.press("ArrowRight")
    expect(slider).to_have_attribute("aria-valuenow", re.compile(r"^30\.\d"))
    page.keyboard.press("ArrowLeft")
    expect(slider).to_have_attribute("aria-valuenow", re.compile(r"^29\.\d"))
    page.get_by_label("Speed").select_option("3600")
    page.keyboard.press("Tab")
    page.keyboard.press("Space")
    expect(slider).to_have_attribute("aria-valuenow", re.compile(r"^120\."))
    expect(page.get_by_role("button", name="Play")).to_be_visible()
    page.keyboard.press("[")
    expect(slider).to_have_attribute("aria-valuenow", "0")


def test_a_link_reopens_the_same_pod_and_moment(page, browser, url, api, replay):
    late = next(row for row in replay.pods if row["scheduled"] and row["scheduled"] > row["created"] + 5)
    slider = opened(page, url)
    page.keyboard.press("/")
    page.keyboard.type(late["name"])
    expect(page.get_by_role("listbox")).to_contain_text("Arrives at")
    page.keyboard.press("Enter")
    decision = page.get_by_role("region", name="Decision")
    expect(decision).to_contain_text(re.compile("Has no node|Waits for room"))
    assert now(slider) == late["created"]
    link, said = page.url, decision.inner_text()

    page.keyboard.press("]")
    expect(decision).to_contain_text(f"Went to {late['node']}")
    expect(page.get_by_role("region", name="Attempts")).to_contain_text(f"Placed on {late['node']}.")

    with watched_page(browser, url) as other:
        expect(opened(other, link)).to_have_attribute("aria-valuenow", str(late["created"]))
        expect(other.locator(".subject h2")).to_have_text(late["name"])
        expect(other.get_by_role("region", name="Decision")).to_have_text(said, use_inner_text=True)


def test_a_narrow_window_never_scrolls_sideways(page, url):
    page.set_viewport_size({"width": 380, "height": 700})
    views = {
        "t=75": ".listing",
        "pod=batch/train-41-chfzv": ".attempts",
        "view=objects": "td",
        "view=scheduler": ".score",
    }
    for link, content in views.items():
        page.goto(f"{url}/#{link}")
        expect(page.locator(content).first).to_be_visible()
        assert page.locator("html").evaluate("html => html.scrollWidth") == 380


def test_a_long_moment_does_not_widen_a_narrow_window(page, url):
    page.set_viewport_size({"width": 380, "height": 700})
    opened(page, f"{url}/#t=75")
    width = "(now) => { now.textContent = '149d23h59m'; return document.documentElement.scrollWidth; }"
    assert page.locator(".now b").evaluate(width) == 380


def test_a_pods_panel_tells_nothing_of_a_later_moment(page, url):
    opened(page, f"{url}/#pod=batch/etl-37-gtmps&t=120")
    panel = page.get_by_role("complementary")
    expect(panel).to_contain_text("The pod was deleted at 82")
    page.goto(f"{url}/#pod=batch/etl-37-gtmps&t=1m")
    expect(page.locator(".subject .pill")).to_have_text("Running")
    assert "deleted" not in panel.inner_text()
    expect(page.get_by_role("region", name="Attempts")).to_be_visible()
    assert "deleted" not in panel.inner_text()


def test_the_clocks_readings_name_the_moment_of_each_step(page, url, replay):
    slider = opened(page, f"{url}/#t=52")
    expect(slider).to_have_attribute("aria-valuenow", "52")
    for _ in range(8):
        before = slider.get_attribute("aria-valuenow")
        page.keyboard.press("ArrowRight")
        expect(slider).not_to_have_attribute("aria-valuenow", before)
        for text in page.locator(".now b, .now small").all_inner_texts():
            rows = replay.allocation_at(text, resources="pods")
            assert rows[0]["time"] == now(slider)
        expect(page.locator(".figures b").nth(1)).to_have_text(str(sum(row["requested"] for row in rows)))
