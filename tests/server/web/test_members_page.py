"""The page of a server with members, autoscalers and a token."""

import re
from urllib.parse import quote

import pytest
from playwright.sync_api import expect

from tests.support.browser import watched_page
from tests.support.paths import ROOT
from tests.support.serving import serving

pytestmark = pytest.mark.browser
EXAMPLE = ROOT / "examples" / "federation"
TOKEN = "the-token/of+these=tests&0123456789"


@pytest.fixture(scope="module")
def url():
    sources = [EXAMPLE / f"{name}.yaml" for name in ("workload", "distributed", "rush")]
    members = [f"--member={name}={EXAMPLE / 'nodes.yaml'}" for name in ("east", "west", "north")]
    with serving(*sources, *members, env={"SEATRIAL_TOKEN": TOKEN}) as address:
        yield address


def test_the_token_leaves_the_address_and_is_still_used(browser, url):
    with watched_page(browser, url, refusals=(401,)) as page:
        page.goto(url)
        expect(page.get_by_role("alert")).to_contain_text("needs a token")
        page.goto(f"{url}/#token={quote(TOKEN, safe='')}&view=objects")
        expect(page.get_by_role("table")).to_be_visible()
        assert "token" not in page.url
        page.reload()
        expect(page.get_by_role("table")).to_be_visible()


def test_each_members_replicas_are_plotted_and_its_pods_shown(browser, url):
    with watched_page(browser, url) as page:
        page.goto(f"{url}/#token={quote(TOKEN, safe='')}&t=1800")
        page.get_by_role("link", name="Autoscaling").click()
        expect(page.locator("figure h3")).to_have_text(
            ["Load: CPU", "Replicas in all clusters", "east", "west", "north"]
        )
        expect(page.locator("figure").first).to_contain_text("demand 12.6 cores")
        expect(page.get_by_text("Outage", exact=True)).to_be_visible()
        legends = [page.locator("figure .legend").nth(index).inner_text() for index in (2, 4)]
        east, north = (re.search(r"ready (\d+)", legend)[1] for legend in legends)
        assert int(east) > int(north) > 1

        page.get_by_role("link", name="Cluster", exact=True).click()
        expect(page.locator(".figures b").nth(1)).to_have_text(east)
        page.get_by_role("combobox", name="Cluster").select_option("north")
        expect(page.locator(".figures b").nth(1)).to_have_text(north)

        expect(page.get_by_role("slider", name="Moment")).to_have_attribute("aria-valuemax", "3600")
        page.get_by_role("combobox", name="Cluster").select_option("hub")
        page.get_by_role("navigation", name="Kinds").get_by_role("button", name="Outage").click()
        page.get_by_role("button", name="Edit hub-down").click()
        text = page.get_by_role("dialog").get_by_label("YAML")
        text.fill(text.input_value().replace("to: 30m", "to: 45m"))
        page.keyboard.press("Control+Enter")
        expect(page.get_by_role("table")).to_contain_text("45m")
