"""The page over real control planes: a copy of a cluster, a cluster that is followed, and the real backend."""

import json
import subprocess

import pytest
from playwright.sync_api import expect

from tests.support.browser import watched_page
from tests.support.long_names import GKE
from tests.support.plane import Plane
from tests.support.programs import program
from tests.support.serving import api_of, sized_node, sized_pod

pytestmark = [pytest.mark.browser, pytest.mark.real]
FULL, FREE = GKE[:2]


@pytest.fixture(scope="module")
def plane():
    with Plane() as plane:
        for name in (FULL, FREE):
            plane.create(sized_node(name))
        plane.create(sized_pod("old", "4", spec={"nodeName": FULL}, namespace="default"))
        plane.create(sized_pod("waiting", namespace="default"))
        yield plane


def figures(page):
    """Nodes, pods on them and pending pods."""
    return page.locator(".figures > div:nth-child(-n + 3) b")


def test_an_imported_cluster_is_shown_and_changed_without_a_write_to_it(browser, plane):
    with api_of("--import", "--kubeconfig", plane.kubeconfig) as api, watched_page(browser, api.url) as page:
        page.goto(f"{api.url}/#pod=default/waiting")
        expect(page.get_by_role("region", name="Decision")).to_contain_text(f"Went to {FREE}")
        expect(page.get_by_role("region", name="Ruled out")).to_contain_text(FULL)
        expect(figures(page)).to_have_text(["2", "2", "0"])
        page.get_by_role("button", name="Create").click()
        page.get_by_role("dialog").get_by_label("YAML").fill(json.dumps(sized_pod("huge", "9")))
        page.keyboard.press("Control+Enter")
        expect(figures(page)).to_have_text(["2", "2", "1"])
        expect(page.get_by_role("button", name="Verdict: short")).to_be_visible()
    assert "nodeName" not in plane.get(sized_pod("waiting", namespace="default"))["spec"]


def test_a_followed_clusters_changes_appear_and_its_clock_cannot_be_moved(browser, plane):
    with api_of("--sync", "--kubeconfig", plane.kubeconfig) as api, watched_page(browser, api.url) as page:
        page.goto(f"{api.url}/#t=1h")
        expect(page.get_by_text("Following a cluster")).to_be_visible()
        expect(figures(page)).to_have_text(["2", "2", "0"])
        for name in ("Pause", "Step back", "Step forward"):
            expect(page.get_by_role("button", name=name)).to_be_disabled()
        plane.create(sized_pod("large", "4", namespace="default"))
        page.get_by_role("link", name="default/large").click()
        decision = page.get_by_role("region", name="Decision")
        expect(decision).to_contain_text("2 Insufficient cpu")
        plane.create(sized_node(GKE[2]))
        expect(decision).to_contain_text(f"Went to {GKE[2]}")
        expect(figures(page)).to_have_text(["3", "3", "0"])


def test_the_real_schedulers_scores_and_preemptions_are_shown(browser):
    with api_of("--backend", "real", "--scheduler-binary", program("kube-scheduler")) as api:
        command = [program("kubectl"), "--kubeconfig", api.read("/state")["kubeconfig"], "--cache-dir="]
        api.create(sized_node(FULL), sized_node(FREE))
        api.create(sized_pod("low", "3", spec={"terminationGracePeriodSeconds": 1}))
        with watched_page(browser, api.url) as page:
            page.goto(f"{api.url}/#pod=default/low")
            expect(page.get_by_text("Real control plane")).to_be_visible()
            expect(page.locator(".score .named")).to_have_count(2)
            expect(page.get_by_role("button", name="Step back")).to_be_disabled()
            node = api.placements()["low"]
            expect(page.locator(".score.chosen .named")).to_have_text(node)

            pinned = {"priority": 100, "nodeSelector": {"kubernetes.io/hostname": node}}
            manifest = json.dumps(sized_pod("high", "3", spec=pinned))
            subprocess.run([*command, "create", "--validate=false", "-f", "-"], input=manifest, text=True, check=True)
            page.get_by_role("region", name="Fate").get_by_role("link", name="default/high").click()
            expect(page.get_by_role("region", name="Decision")).to_contain_text(f"Went to {node}")
            expect(page.get_by_role("region", name="Preempted")).to_contain_text("default/low")
