"""The Scheduler view: one draft, as a form and as YAML."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.browser import watched_page
from tests.support.config_mistakes import REFUSED, marked_line

pytestmark = pytest.mark.browser


@pytest.fixture
def server(empty_server):
    return empty_server


@pytest.fixture
def page(browser, url, api):
    with watched_page(browser, url, refusals=(400, 409)) as page:
        page.goto(f"{url}/#view=scheduler")
        yield page


def weights(api):
    return api.read("/views/scheduler")["profiles"][0]["weights"]


def test_the_form_and_the_yaml_are_one_draft_and_each_edit_is_accounted_for(page, api):
    area, remark = page.get_by_label("Scheduler configuration"), page.locator(".remark")
    fit, images = (page.get_by_label(name, exact=True) for name in ("NodeResourcesFit", "ImageLocality"))

    def change(old, new):
        assert old in area.input_value()
        area.fill(area.input_value().replace(old, new))

    change("kind: KubeS", "# Mine.\nkind: KubeS")
    change("percentageOfNodesToScore: 0", "percentageOfNodesToScore: 40")
    fit.fill("5")
    expect(area).to_have_value(re.compile(r"^# Mine[\s\S]*NodeResourcesFit\s+weight: 5"))
    change("weight: 5", "weight: 6")
    expect(fit).to_have_value("6")
    for button in ("Apply YAML", "Apply weights"):
        images.fill("2.5" if "YAML" in button else "0")
        page.get_by_role("button", name=button).click()
        expect(remark).to_have_text("Not applied. The weight of ImageLocality must be a whole number, from 1 up.")
    assert weights(api)["NodeResourcesFit"] == 1
    images.fill("9")
    page.get_by_role("button", name="Apply YAML").click()
    said = [
        "percentageOfNodesToScore is now 40 (was 0)",
        "The weight of NodeResourcesFit is now 6 (was 1)",
        "The weight of ImageLocality is now 9 (was 1)",
    ]
    expect(remark.get_by_role("listitem")).to_have_text(said)
    assert (weights(api)["NodeResourcesFit"], weights(api)["ImageLocality"]) == (6, 9)

    change("      - name: ImageLocality\n        weight: 9\n", "")
    change("parallelism: 16", "parallelism: 4")
    expect(images).to_have_count(0)
    draft = area.input_value()
    page.get_by_role("link", name="Objects").click()
    page.reload()
    page.get_by_role("link", name="Scheduler").click()
    expect(area).to_have_value(draft)
    page.get_by_role("button", name="Revert").click()
    expect(images).to_have_value("9")
    expect(area).to_have_value(re.compile("^# Mine"))
    page.get_by_role("button", name="Undo").click()
    page.get_by_role("button", name="Apply weights").click()
    said = [re.compile("parallelism has no effect"), "ImageLocality no longer runs"]
    expect(remark.get_by_role("listitem")).to_have_text(said)
    assert "ImageLocality" not in weights(api)

    change("weight: 6", "weight: 7")
    api.expect(202, "POST", "/schedulerconfiguration", json={"profiles": []})
    area.press("Control+Enter")
    expect(remark).to_contain_text("Conflict: not applied.")
    assert weights(api)["NodeResourcesFit"] == 1
    page.get_by_role("button", name="Apply mine over it").click()
    expect(remark).to_contain_text("The weight of NodeResourcesFit is now 7 (was 1)")
    api.expect(202, "PUT", "/reset")
    expect(fit).to_have_value("1")
    expect(remark).to_be_empty()


def test_each_mistake_is_marked_at_its_line_until_the_text_is_right(page):
    area, alert = page.get_by_label("Scheduler configuration"), page.get_by_role("alert")
    stock = area.input_value()
    for said, text in list(REFUSED.items())[:26]:
        area.fill(text)
        page.keyboard.press("Control+Enter")
        expect(alert).to_contain_text(re.compile(f"^Line {marked_line(text)}: .*{re.escape(said)}"))
        assert page.locator(".wrong").inner_text().endswith("# here")
    expect(page.locator(".wrong")).to_be_in_viewport()
    expect(page.get_by_label("ImageLocality", exact=True)).to_be_disabled()
    page.keyboard.press("Escape")
    page.keyboard.press("Tab")
    expect(page.get_by_role("button", name="Undo")).to_be_focused()

    area.fill(stock.replace("LeastAllocated", "MostAllocated"))
    page.keyboard.press("Control+Enter")
    expect(page.locator(".remark")).to_contain_text("NodeResourcesFit.scoringStrategy.type is now MostAllocated")
    expect(page.locator(".wrong, .problem:visible, .waiting")).to_have_count(0)
