"""Making and changing a cluster in the page."""

import json
import re

import pytest
import yaml
from playwright.sync_api import expect

from tests.support.scenes import ZONE, node, pod

pytestmark = pytest.mark.browser


@pytest.fixture
def server(empty_server):
    return empty_server


def post(api, *objects):
    """As an import, which takes any name."""
    api.expect(200, "POST", "/import", json=objects)


def sized(obj, cpu, memory):
    if obj["kind"] == "Node":
        return obj | {"status": {"allocatable": {"cpu": cpu, "memory": memory, "pods": "110"}}}
    obj["spec"]["containers"][0]["resources"]["requests"] = {"cpu": cpu, "memory": memory}
    return obj


def create(page, text=None, template=None):
    page.get_by_role("banner").get_by_role("button", name="Create", exact=True).click()
    dialog = page.get_by_role("dialog", name="Create objects")
    if template:
        dialog.get_by_role("button", name=template, exact=True).click()
    if text:
        dialog.get_by_label("YAML").fill(text)
    dialog.get_by_role("button", name="Create", exact=True).click()
    return dialog


def figure(page, name):
    return page.locator(".figures > div").filter(has=page.get_by_text(name, exact=True)).locator("b")


def test_the_verdict_follows_the_cluster_and_says_what_is_short_and_why(page, url, api):
    post(api, node("a"), pod("small"))
    page.goto(url)
    strip = page.get_by_role("region", name="Verdict")
    expect(strip).to_contain_text("fitsEvery pod got a node.")
    post(api, pod("<b>big", 9))
    expect(strip).to_contain_text("short1 of 2 pods never got a node.default/<b>big: Insufficient cpu")
    page.get_by_role("link", name="Objects").click()
    page.get_by_role("button", name="Verdict: short").click()
    expect(page.get_by_role("dialog").get_by_role("listitem")).to_have_text("1Insufficient cpudefault/<b>big")


def test_a_pod_made_in_the_page_shows_its_scores_and_a_new_weight_changes_them(page, url):
    page.goto(url)
    expect(page.get_by_role("heading", name="Start with a few nodes")).to_be_visible()
    nodes = [sized(node("even"), "2", "2Gi"), sized(node("roomy"), "4", "64Gi"), sized(node("tiny"), "500m", "1Gi")]
    create(page, yaml.safe_dump_all(nodes))
    expect(figure(page, "Nodes")).to_have_text("3")

    create(page, yaml.safe_dump(sized(pod("first"), "1", "1Gi")))
    expect(page.get_by_role("region", name="Decision")).to_contain_text("Went to roomy")
    rows = page.locator(".score")
    # Fit: roomy keeps 75% and 98%, even 50% and 50%. Balance: 100 - |25 - 1.6| / 2, and 100. Taints add 300 to both.
    expect(rows.nth(0).locator("i")).to_have_text(["86", "88"])
    expect(rows.nth(1).locator("i")).to_have_text(["50", "100"])
    expect(rows.locator("b")).to_have_text(["474", "450"])
    expect(page.get_by_role("region", name="Ruled out")).to_contain_text("Insufficient cpu NodeResourcesFittiny")

    page.get_by_role("link", name="Scheduler").click()
    trial = page.get_by_role("region", name="Trial")
    expect(trial.locator(".score b")).to_have_text(["450", "449"])
    page.get_by_label("NodeResourcesFit", exact=True).fill("5")
    page.get_by_role("button", name="Apply weights").click()
    expect(trial).to_contain_text("It would go to roomy")
    expect(page.get_by_label("Scheduler configuration")).to_have_value(re.compile(r"NodeResourcesFit\s+weight: 5"))

    create(page, yaml.safe_dump(sized(pod("second"), "1", "1Gi")))
    expect(page.get_by_role("region", name="Decision")).to_contain_text("Went to roomy")
    expect(rows.locator("b")).to_have_text(["741", "650"])


def test_every_template_can_be_created_as_it_stands(page, url, api):
    page.goto(url)
    page.get_by_role("button", name="Write your own").click()
    kinds = page.get_by_role("navigation", name="Templates").get_by_role("button").all_inner_texts()
    texts = []
    for kind in kinds:
        page.get_by_role("dialog").get_by_role("button", name=kind, exact=True).click()
        texts.append(page.get_by_label("YAML").input_value())
    made = api.post("/objects", content="---\n".join(texts)).json()
    assert [each["kind"] for each in made["objects"]] == kinds
    assert {"Node", "Pod", "PersistentVolume", "PersistentVolumeClaim", "StorageClass", "PriorityClass"} < {*kinds}
    assert made["warnings"] == []
    assert api.get("/views/queue").json()["pending"] == 0
    assert api.get("/objects/persistentvolumeclaims").json()["items"][0]["status"]["phase"] == "Bound"


def test_the_sample_is_exported_reset_and_imported(page, url, tmp_path):
    page.goto(url)
    page.get_by_role("button", name="Add a sample cluster").click()
    expect(page.get_by_role("region", name="Pending pods")).to_contain_text("Insufficient cpudefault/too-big")

    def choose(item):
        page.get_by_role("button", name="Menu").click()
        page.locator("#menu").get_by_role("button", name=item).click()

    with page.expect_download() as download:
        choose("Export")
    download.value.save_as(saved := tmp_path / "export.json")
    assert len(json.loads(saved.read_text())["pods"]) == 17
    choose("Reset")
    page.get_by_role("dialog").get_by_role("button", name="Reset").click()
    expect(page.get_by_role("heading", name="Start with a few nodes")).to_be_visible()
    with page.expect_file_chooser() as chooser:
        choose("Import")
    chooser.value.set_files(saved)
    expect(figure(page, "Nodes")).to_have_text("6")
    expect(figure(page, "Pods")).to_have_text("16")


BAD_QUANTITY = """\
apiVersion: v1
kind: Namespace
metadata: {name: fine}
---
apiVersion: v1
kind: Pod
metadata: {name: wrong}
spec:
  containers:
  - name: first
    image: app
    resources:
      requests:
        cpu: 1
  - name: second
    image: app
    resources:
      limits:
        cpu: 1
      requests:
        cpu: lots
"""


def test_errors_are_shown_at_their_line_and_the_text_is_kept(page, url, api, refused):
    page.goto(url)
    dialog = create(page, BAD_QUANTITY)
    expect(dialog.get_by_role("alert")).to_contain_text(re.compile("^Line 21: .*'lots' is not a quantity"))
    expect(dialog.locator(".wrong")).to_have_text("cpu: lots")
    expect(dialog.get_by_label("YAML")).to_have_value(BAD_QUANTITY)
    dialog.get_by_label("YAML").fill(BAD_QUANTITY.replace("kind: Pod", "kind: Pod: x"))
    page.keyboard.press("Control+Enter")
    expect(dialog.get_by_role("alert")).to_contain_text("Line 6: not valid YAML")
    expect(dialog.locator(".wrong")).to_have_text("kind: Pod: x")
    page.keyboard.press("Escape")

    page.get_by_role("link", name="Scheduler").click()
    config = page.get_by_label("Scheduler configuration")
    expect(config).to_have_value(re.compile("LeastAllocated"))
    stock = config.input_value()
    for right, wrong in [("type: LeastAllocated", "type: Least"), ("preScore: {}", "preScor: {}")]:
        config.fill(stock.replace(right, wrong))
        page.get_by_role("button", name="Apply YAML").click()
        expect(page.locator(".wrong")).to_have_text(wrong)
    config.fill(stock.replace("LeastAllocated", "MostAllocated"))
    page.get_by_role("button", name="Apply YAML").click()
    expect(page.get_by_role("status")).to_contain_text("new configuration")
    assert "MostAllocated" in api.get("/schedulerconfiguration").text


def test_a_node_is_opened_by_keyboard_edited_and_deleted(page, url, api):
    post(api, node("a", 1), node("b", 1), pod("big", 3))
    page.goto(url)
    expect(figure(page, "Pending")).to_have_text("1")
    page.get_by_role("application").focus()
    page.keyboard.press("ArrowRight")
    page.keyboard.press("Enter")
    expect(page.locator(".subject h2")).to_have_text("b")
    page.get_by_role("button", name="Edit YAML").click()
    text = page.get_by_role("dialog").get_by_label("YAML")
    text.fill(text.input_value().replace("cpu: '1'", "cpu: '4'"))
    page.keyboard.press("Control+Enter")
    expect(page.get_by_role("region", name="Requested")).to_contain_text("3 of 4 cores")
    expect(page.get_by_role("link", name="default/big")).to_be_visible()

    page.keyboard.press("2")
    page.get_by_role("navigation", name="Kinds").get_by_role("button", name="Node").click()
    page.get_by_role("button", name="Edit a", exact=True).click()
    page.get_by_role("button", name="Delete").click()
    page.get_by_role("dialog", name="Delete Node a?").get_by_role("button", name="Delete").click()
    expect(page.locator("tbody tr td:first-child")).to_have_text(["b"])


def test_a_preemptor_names_its_victim(page, url, api):
    post(api, node("only", 2), pod("low", 2, terminationGracePeriodSeconds=0))
    post(api, pod("high", 2, priority=10))
    page.goto(f"{url}/#pod=default/high")
    page.get_by_role("region", name="Preempted").get_by_role("link", name="default/low").click()
    expect(page.locator(".subject")).to_contain_text("Preemptedlow")


def test_hostile_names_and_annotations_stay_text(page, url, api):
    markup = '"><img src=x onerror=alert(1)><script>alert(2)<\\script>&t=9#'
    nodes = [node(markup, labels={ZONE: markup, markup: "x"}), node("__proto__"), node("constructor", 0)]
    tainted = node("tainted", taints=[{"key": markup, "value": markup, "effect": "NoSchedule"}])
    pods = [pod(markup, labels={"app": markup}), pod("gated", schedulingGates=[{"name": markup}])]
    for each in (*nodes, *pods):
        each["metadata"]["annotations"] = {markup: markup}
    post(api, *nodes, tainted, *pods)

    def shows_text(locator):
        expect(locator).to_contain_text(markup)
        expect(page.locator("body script, body img:not(.brand img)")).to_have_count(0)

    page.goto(url)
    shows_text(page.get_by_role("region", name="Pending pods"))
    page.get_by_role("region", name="Placed last").get_by_role("link").click()
    for part in ("Scores", "Details"):
        shows_text(page.get_by_role("region", name=part))
    expect(page.locator(".score .named")).to_have_count(2)
    page.reload()
    shows_text(page.locator(".subject h2"))
    page.get_by_role("button", name="Edit YAML").click()
    shows_text(page.locator(".paper"))
    page.keyboard.press("Escape")
    page.get_by_role("combobox", name="Search").fill("<img")
    shows_text(page.get_by_role("listbox"))
    page.keyboard.press("Enter")
    shows_text(page.get_by_role("region", name="Labels and taints"))
    page.get_by_role("application").hover(position={"x": 20, "y": 40})
    shows_text(page.locator("#tip"))
    page.get_by_role("link", name="Objects").click()
    shows_text(page.get_by_role("table"))


def test_the_theme_follows_the_system_until_it_is_switched(page, url):
    page.emulate_media(color_scheme="dark")
    page.goto(url)
    expect(page.locator("body")).to_have_css("background-color", "rgb(13, 20, 28)")
    page.keyboard.press("t")
    page.reload()
    expect(page.locator("body")).to_have_css("background-color", "rgb(244, 246, 249)")
