"""What is not known yet, what is down, and an autoscaler that comes late."""

import pytest
from playwright.sync_api import expect

from tests.support.browser import watched_page
from tests.support.paths import ROOT
from tests.support.serving import api_of, serving
from tests.support.sources import written

pytestmark = pytest.mark.browser
EXAMPLES = ROOT / "examples"
HOLD = """
import pathlib, time

def hook(obj):
    while obj["metadata"]["name"] == "gate" and not pathlib.Path(__file__).with_name("go").exists():
        time.sleep(0.05)
    return obj
"""
LATE_PODS = """
{apiVersion: v1, kind: Namespace, metadata: {name: gate, annotations: {seatrial.io/create-at: 30m}}}
---
apiVersion: v1
kind: Pod
metadata: {name: late, annotations: {seatrial.io/create-at: 40m}}
spec: {containers: [{name: main, image: app}]}
"""
OUTAGE = """
apiVersion: seatrial.io/v1alpha1
kind: Outage
metadata: {name: west-down}
spec: {of: cluster/west, from: 1m, to: 2m}
"""


def test_what_is_still_to_come_is_not_denied_and_then_shown_at_every_moment(browser, tmp_path):
    sources = ROOT / "tests/cases/late-hpa.yaml", EXAMPLES / "autoscale/nodes.yaml"
    later, hook = written(tmp_path / "later.yaml", LATE_PODS), written(tmp_path / "hold.py", HOLD)
    with serving(*sources, later, "--hook", hook) as url, watched_page(browser, url) as page:
        page.goto(f"{url}/#pod=default/late")
        page.get_by_role("combobox", name="Search").fill("late")
        matches, panel = page.get_by_role("listbox"), page.get_by_role("complementary")
        expect(matches).to_contain_text("Not known yet")
        expect(panel).to_contain_text("Not known yet")
        (tmp_path / "go").touch()
        expect(matches).to_contain_text("Arrives at 40m")
        expect(panel).to_contain_text("Go to 40m")
        page.get_by_role("combobox", name="Search").fill("never")
        expect(matches).to_have_text("No pod or node matches.")

        page.goto(f"{url}/#t=2m")
        page.get_by_role("link", name="Autoscaling").click()
        expect(page.locator("figure .legend")).to_have_text(["demand 1 core", "ready 2desired 2"])
        expect(page.get_by_role("button", name="warning")).to_have_count(0)
        page.get_by_role("img", name="Replicas over time").hover(position={"x": 100, "y": 50})
        expect(page.locator("#tip")).to_contain_text("ready 2\ndesired 2\nno autoscaler yet")
        page.goto(f"{url}/#view=autoscaling&t=15m")
        expect(page.locator("figure .legend")).to_have_text(["demand 4 cores", "ready 7desired 7"])


def test_a_member_that_is_down_says_so_and_so_does_the_server(browser, tmp_path):
    example = EXAMPLES / "federation"
    sources = example / "workload.yaml", example / "distributed.yaml", written(tmp_path / "outage.yaml", OUTAGE)
    members = [f"--member={name}={example / 'nodes.yaml'}" for name in ("east", "west", "north")]
    page = browser.new_page()
    try:
        with api_of(*sources, *members) as api:
            page.goto(f"{api.url}/#cluster=west&t=90")
            notice, nodes = page.get_by_role("note", name="Outages"), page.locator(".figures small").first
            expect(notice).to_contain_text("The cluster west is down")
            expect(nodes).to_contain_text(" down")
            expect(page.locator("header option:checked")).to_have_text("west (down)")
            pods = api.read("/views/objects", kind="Pod", cluster="west")["items"]
            assert {each["cells"][0] for each in pods} == {"Cluster down"}
            assert api.read("/views/scaling")["chart"]["now"]["clusters"][1]["ready"] == 0
            page.goto(f"{api.url}/#cluster=west&t=30")
            expect(nodes).to_have_text("all ready")
            expect(notice).to_be_hidden()
        expect(page.get_by_role("alert")).to_contain_text("What is shown is its last answer, at 30s.")
    finally:
        page.close()
