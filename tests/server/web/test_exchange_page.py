"""Import, Export and Reset in the page."""

import json

import pytest
from playwright.sync_api import expect

from tests.support.browser import watched_page
from tests.support.paths import ROOT
from tests.support.serving import api_of, sized_node, sized_pod
from tests.support.workloads import workload

pytestmark = pytest.mark.browser

EXAMPLES = ROOT / "examples"


@pytest.fixture
def server(empty_server):
    return empty_server


def choose(page, item):
    page.get_by_role("button", name="Menu").click()
    page.locator("#menu").get_by_role("button", name=item).click()


def import_files(page, *paths):
    with page.expect_file_chooser() as chooser:
        choose(page, "Import")
    chooser.value.set_files(paths)


def test_files_are_sent_as_they_are_and_the_page_says_what_came(page, url, api, refused, tmp_path):
    page.goto(url)
    import_files(page, EXAMPLES / "shop.jsonl.gz", EXAMPLES / "binpack.yaml")
    expect(page.locator("#toast")).to_contain_text("later events and a scheduler configuration")
    assert (api.read("/state")["mode"], api.read("/state")["sources"]) == ("replay", ["shop.jsonl.gz", "binpack.yaml"])

    # Large enough for the page to compress it.
    (large := tmp_path / "large.yaml").write_text(
        "#\n".rjust(1000, "#") * 9000 + "kind: Pod\napiVersion: v1\nspec: {}\n"
    )
    import_files(page, large)
    dialog = page.get_by_role("dialog", name="large.yaml was not imported")
    expect(dialog.get_by_role("alert")).to_contain_text("large.yaml, line 9001: this Pod has no metadata")
    expect(page.get_by_role("dialog")).to_have_count(1)


def test_reset_asks_and_offers_an_export_that_brings_everything_back(page, url, api, tmp_path):
    api.create(sized_node("a"), workload("Deployment", replicas=2))
    before = api.placements()
    page.goto(url)
    choose(page, "Reset")
    dialog = page.get_by_role("dialog", name="Reset the cluster?")
    page.keyboard.press("Enter")
    expect(dialog).to_have_count(0)
    assert api.placements() == before

    choose(page, "Reset")
    with page.expect_download() as download:
        dialog.get_by_role("button", name="Export first").click()
    download.value.save_as(saved := tmp_path / "saved.json")
    expect(dialog).to_contain_text("The export is in your downloads")
    assert api.placements() == before
    dialog.get_by_role("button", name="Reset").click()
    expect(page.get_by_role("heading", name="Start with a few nodes")).to_be_visible()

    import_files(page, saved)
    expect(page.locator("#toast")).to_have_text("Imported saved.json: 1 node, 2 pods and 3 other objects")
    assert (api.placements(), api.read("/objects/deployments")["total"]) == (before, 1)


def test_changes_made_before_going_back_are_not_left_out_of_an_export_unasked(page, url, api):
    def exported_pods(label):
        with page.expect_download() as download:
            page.get_by_role("button", name=label).click()
        return [pod["metadata"]["name"] for pod in json.loads(download.value.path().read_text())["pods"]]

    for time, name in ((10, "early"), (60.5, "late")):
        api.clock(time=time)
        api.create(sized_pod(name))
    page.goto(f"{url}/#t=30")
    expect(page.locator(".now b")).to_have_text("30s")
    for label, pods in {"This moment": ["early"], "With all changes": ["early", "late"]}.items():
        choose(page, "Export")
        expect(page.get_by_role("dialog")).to_contain_text(
            "lack 1 change that you made at a later moment, up to 1m0.5s"
        )
        assert exported_pods(label) == pods
    api.clock(time=0)
    choose(page, "Reset")
    assert exported_pods("Export first") == ["early", "late"]


def test_the_exports_of_a_hub_and_its_members_each_go_back_to_their_own(browser, tmp_path):
    names, example, downloads = ("east", "west", "north"), EXAMPLES / "federation", []
    sources = (example / f"{name}.yaml" for name in ("workload", "distributed", "rush"))
    members = (f"--member={name}={example / 'nodes.yaml'}" for name in names)

    def placements_at(time):
        api.clock(time=time, playing=False)
        return {name: api.placements(cluster=name) for name in names}

    with api_of(*sources, *members) as api, watched_page(browser, api.url) as page:
        api.clock(time=600)
        api.create(sized_pod("mine", "100m"), cluster="north")
        api.clock(playing=True)
        page.goto(f"{api.url}/#cluster=west")
        page.on("download", lambda download: downloads.append(download))
        with page.expect_download(lambda _: len(downloads) == 4):
            choose(page, "Export")
        for download in downloads:
            download.save_as(tmp_path / download.suggested_filename)
        files = sorted(tmp_path.iterdir())
        (moment,) = {json.loads(file.read_text())["simulation"]["time"] for file in files}
        expect(page.get_by_role("button", name="Pause")).to_be_visible()
        before = placements_at(moment)

        api.expect(202, "PUT", "/reset")
        import_files(page, *files)
        expect(page.locator("#toast")).to_contain_text("Imported 4 files into hub, east, north and west: 6 nodes")
        assert placements_at(0) == before and "mine" in before["north"]

        page.goto(f"{api.url}/#cluster=hub")
        page.keyboard.press("Escape")
        import_files(page, example / "nodes.yaml")
        expect(page.get_by_role("dialog", name="Imported nodes.yaml")).to_contain_text("It brought nothing new.")
        for obj in (sized_node("a"), sized_pod("web")):
            assert "choose a member" in api.expect(400, "POST", "/objects?cluster=hub", json=obj)["message"]


def test_a_long_name_of_a_file_stays_text_and_within_a_phones_width(page, url, refused, tmp_path):
    name = "gke_production_europe_west4_checkout_recommendation_service_canary<img src=x>"
    (good := tmp_path / f"{name}.json").write_text(json.dumps(sized_node("a")))
    (bad := tmp_path / f"{name}.yaml").write_text("kind: {")
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto(url)
    import_files(page, good)
    expect(page.locator(".source")).to_have_text(good.name)
    expect(page.get_by_role("button", name="Verdict:")).to_be_in_viewport(ratio=1)
    import_files(page, bad)
    dialog = page.get_by_role("dialog")
    expect(dialog.get_by_role("heading")).to_have_text(f"{bad.name} was not imported")
    assert dialog.evaluate("dialog => dialog.scrollWidth - dialog.clientWidth") == 0
    assert page.locator("html").evaluate("html => html.scrollWidth") == 390


def test_a_link_beyond_a_sandboxs_time_asks_before_it_runs_on(page, url, api):
    api.clock(time=120)
    dialog, slider = page.get_by_role("dialog", name="Run on to 2h5m?"), page.get_by_role("slider", name="Moment")
    for answer, end in (("Cancel", 120), ("Run on", 7500)):
        page.goto(f"{url}/#t=7500")
        dialog.get_by_role("button", name=answer).click()
        expect(slider).to_have_attribute("aria-valuemax", str(end))
        expect(page).to_have_url(f"{url}/#t={end}")
        assert api.read("/state")["end"] == end


def test_a_link_to_a_member_that_this_server_lacks_shows_the_servers_own_cluster(page, url, api):
    api.create(sized_node("a"))
    page.goto(f"{url}/#cluster=west&view=objects&kind=Node")
    expect(page.locator("#toast")).to_have_text("This server has no cluster called west.")
    expect(page.get_by_role("button", name="Edit a")).to_be_visible()
