"""Import, Export and Reset in the page."""

from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.support.serving import sized_node
from tests.support.workloads import workload

pytestmark = pytest.mark.browser

EXAMPLES = Path(__file__).parents[3] / "examples"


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
