"""Finding pods and moments among names as long as GKE's and EKS's."""

import re
from urllib.parse import quote

import pytest
from playwright.sync_api import expect

from seatrial import Simulation
from tests.support.browser import watched_page
from tests.support.long_names import EKS, GKE, HUGE, NODES, PREEMPTOR, REUSED, STUCK, VICTIM, WEB, long_names
from tests.support.serving import api_of

pytestmark = pytest.mark.browser
IS_CUT = "(all) => all.filter((each) => each.scrollWidth > each.clientWidth + 1).map((each) => each.textContent)"
NOTE_WRITTEN = """
const written = (window.written = new Map());
const { fillText } = CanvasRenderingContext2D.prototype;
CanvasRenderingContext2D.prototype.fillText = function (text, x, y) {
  if (text.includes("…") && !this.font.startsWith("600")) written.set(`${this.canvas.width} ${x} ${y}`, text);
  fillText.call(this, text, x, y);
};
"""


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    return long_names(tmp_path_factory.mktemp("long"))


@pytest.fixture(scope="module")
def server(source):
    with api_of(source) as api:
        yield api


def reading(page):
    return page.locator(".now b")


def test_links_take_every_form_of_moment_and_stop_at_the_end(page, url):
    forms = {
        "7500": "1m40s",
        "1m15s": "1m15s",
        "10.25": "10.25s",
        "1m2.000000001s": "1m2.000000001s",
        quote("2026-03-01 10:00:20.5 UTC"): "20.5s",
        "2026-03-01T11:00:30+01:00": "30s",
        "10:00:40": "40s",
    }
    for form, moment in forms.items():
        page.goto(f"{url}/#t={form}")
        expect(reading(page)).to_have_text(moment)
        expect(page.get_by_role("slider", name="Moment")).to_have_attribute("aria-valuemax", "100")
    expect(page.locator(".now small")).to_have_text("2026-03-01 10:00:40 UTC")


def test_a_victim_and_its_preemptor_link_to_each_other_and_to_the_moment(page, url):
    page.goto(f"{url}/#t=45")
    page.get_by_role("link", name="1 preempted").click()
    page.get_by_role("link", name=f"default/{VICTIM}").click()
    fate = page.get_by_role("region", name="Fate")
    expect(fate).to_have_text(f"Preempted at 10.25s on {GKE[0]} by default/{PREEMPTOR}.")
    fate.get_by_role("link", name=PREEMPTOR).click()
    expect(page.locator(".subject h2")).to_have_text(PREEMPTOR)
    page.get_by_role("region", name="Preempted").get_by_role("link", name=VICTIM).click()
    fate.get_by_role("link", name="10.25s").click()
    expect(page.locator(".subject .pill")).to_have_text("Terminating")


def test_pods_are_listed_and_searched_by_state(page, url):
    page.goto(f"{url}/#view=objects&t=55")
    states = {"Pending": [VICTIM, HUGE], "Preempted": [VICTIM], "Short": [VICTIM, STUCK, HUGE], "Displaced": [VICTIM]}
    for state, names in states.items():
        page.get_by_role("group", name="State").get_by_role("button", name=state).click()
        expect(page.locator("td:first-child")).to_have_text([f"default/{name}" for name in names])
    page.get_by_role("combobox", name="Search").fill("short stuck")
    expect(page.get_by_role("listbox").get_by_role("option")).to_have_text([re.compile(STUCK + EKS[-1])])
    page.get_by_role("link", name="List all short pods").click()
    expect(page.get_by_role("table")).to_contain_text(f"node {EKS[-1]} is down")
    page.keyboard.press("[")
    expect(page.get_by_text("No pod is short at this moment.")).to_be_visible()


def test_a_reused_name_points_to_the_life_of_the_moment(page, url):
    panel = page.get_by_role("complementary")
    page.goto(f"{url}/#pod=default/{REUSED}&t=5")
    panel.get_by_role("link", name="Go to 20s").click()
    expect(panel).to_contain_text("Created20s")
    page.goto(f"{url}/#pod=default/{REUSED}&t=35")
    expect(panel).to_contain_text("Another pod of this name arrives at 1m.")
    expect(page.locator(".subject .pill")).to_have_text("Deleted")
    page.goto(f"{url}/#t=65")
    panel.get_by_role("link", name=re.compile(f"{REUSED}.*20s")).click()
    expect(reading(page)).to_have_text("20s")
    expect(panel).to_contain_text("Created20s")


def test_a_pending_reason_and_a_tooltip_follow_the_clock(page, url, api):
    page.goto(f"{url}/#pod=default/{HUGE}&t=49")
    decision = page.get_by_role("region", name="Decision")
    expect(decision).to_contain_text("0/10 nodes are available: 10 Insufficient cpu.")
    api.clock(time=71, playing=True, speed=0.01)
    expect(decision).to_contain_text("0/11 nodes are available")
    expect(page.get_by_role("button", name="Pause")).to_be_visible()

    page.goto(f"{url}/#t=55")
    expect(reading(page)).to_have_text("55s")
    tiles = page.get_by_role("application")
    tiles.focus()
    for _ in NODES:
        page.keyboard.press("ArrowRight")
    expect(page.locator("#tip")).to_contain_text(f"{EKS[-1]}\nNot ready")
    page.keyboard.press("[")
    expect(page.locator("#tip")).to_contain_text(f"{EKS[-1]}\nReady")


@pytest.mark.parametrize("width", [1280, 390])
def test_no_name_is_cut_where_it_differs(page, url, width):
    page.add_init_script(NOTE_WRITTEN)
    page.set_viewport_size({"width": width, "height": 800})
    views = {"t=45": ".listing .named", f"pod=default/{WEB[0]}": ".score .named", "view=objects": "td"}
    for link, names in views.items():
        page.goto(f"{url}/#{link}")
        expect(page.locator(names).first).to_be_visible()
        assert page.locator(names).evaluate_all(IS_CUT) == []
        assert page.locator("html").evaluate("html => html.scrollWidth") == width
    assert len(set(page.evaluate("[...written.values()]"))) >= len(NODES)
    page.get_by_role("combobox", name="Search").fill("compute.internal")
    expect(page.locator(".found .named")).to_have_text(EKS)
    assert page.locator(".found .named").evaluate_all(IS_CUT) == []


def test_the_reports_list_is_narrowed_and_its_links_are_followed(browser, source, tmp_path):
    url = written_report(source, tmp_path)
    with watched_page(browser, url, viewport={"width": 390, "height": 800}) as page:
        page.goto(url)
        shown = page.locator("#pods tbody tr:visible td:first-child")
        page.get_by_role("button", name="preempted 1").click()
        expect(shown).to_have_text([f"default/{VICTIM}"])
        page.get_by_role("link", name=PREEMPTOR).click()
        expect(page.locator("tr[aria-current] td").first).to_have_text(f"default/{PREEMPTOR}")
        page.get_by_label("Find a pod").fill("short 17-101")
        expect(shown).to_have_text([f"default/{STUCK}"])
        assert page.locator("html").evaluate("html => html.scrollWidth") == 390


def written_report(source, folder):
    Simulation([source]).run().write(folder)
    return (folder / "report.html").as_uri()
