"""The editor, and the dialogs that create and edit objects."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.browser import watched_page
from tests.support.serving import sized_node

pytestmark = pytest.mark.browser

DEPLOYMENT = """\
apiVersion: v1
kind: Service
metadata: {name: web}
spec: {selector: {app: web}, ports: [{port: 80}]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 3
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers:
      - name: app
        image: app
"""


@pytest.fixture
def server(empty_server):
    return empty_server


@pytest.fixture
def page(browser, url, api):
    with watched_page(browser, url, refusals=(400, 404, 409, 422)) as page:
        yield page


def button(owner, name):
    return owner.get_by_role("button", name=name, exact=True)


def creator(page):
    button(page.get_by_role("banner"), "Create").dblclick()
    dialog = page.get_by_role("dialog", name="Create objects")
    return dialog, dialog.get_by_label("YAML")


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def test_keys_indent_and_undo_and_nothing_loses_the_text(page, url):
    page.goto(url)
    dialog, area = creator(page)
    template = area.input_value()
    press(page, "Tab", "Space")
    expect(area).to_have_value(f"   {template}")

    area.fill("")
    page.keyboard.type("spec:\ncontainers:\n- name: a\nargs: |\nx")
    typed = "spec:\n  containers:\n    - name: a\n      args: |\n        x"
    expect(area).to_have_value(typed)
    press(page, "Control+a", "Tab")
    expect(area).to_have_value(re.sub("(?m)^", "  ", typed))
    press(page, "Shift+Tab", "Shift+Tab")
    expect(area).to_have_value(typed.replace("\n  ", "\n"))
    press(page, "Control+z")
    expect(area).to_have_value(typed)
    press(page, "Control+End")
    page.keyboard.type("yz")
    press(page, "Control+z")
    expect(area).to_have_value(typed)
    press(page, "Control+Shift+z")
    expect(area).to_have_value(typed := f"{typed}yz")
    press(page, "Control+m", "Tab")
    expect(button(dialog, "Undo")).to_be_focused()

    button(dialog, "Start over").click()
    expect(area).to_have_value(re.compile("kind: Pod"))
    button(dialog, "Node").click()
    expect(area).to_have_value(re.compile("kind: Node"))
    press(page, "Escape", "c", "Control+z", "Control+z")
    expect(area).to_have_value(typed)
    expect(button(dialog, "Pod")).to_have_attribute("aria-pressed", "true")

    button(dialog, "Job").click()
    button(dialog, "Pod").click()
    page.mouse.click(2, 2)
    expect(area).to_have_value(typed)
    page.reload()
    creator(page)
    expect(area).to_have_value(typed)


def test_a_paste_is_refused_at_its_line_or_applied_once_and_each_result_is_told(page, url, api):
    api.create(sized_node("a"))
    page.goto(url)
    dialog, area = creator(page)
    area.fill(wrong := DEPLOYMENT.replace("replicas", "replica"))
    button(dialog, "Create").click()
    expect(dialog.get_by_role("alert")).to_contain_text("Line 10: ")
    expect(dialog.locator(".wrong")).to_have_text("replica: 3")
    expect(area).to_have_value(wrong)
    assert api.read("/objects/services", namespace="default")["total"] == 0

    area.fill(DEPLOYMENT)
    button(dialog, "Where would it go?").click()
    expect(dialog.locator(".answers")).to_contain_text("would go to a")
    expect(dialog.locator(".problem")).to_be_empty()
    api.clock(time=5)
    expect(dialog.locator(".answers")).to_contain_text("This was the answer at 0s.")

    held = []
    page.route("**/api/v1/objects?*", lambda route: held.append(route))
    button(dialog, "Create").dblclick()
    area.press("Control+Enter")
    page.evaluate("fetch('api/v1/state').then(() => null)")
    assert len(held) == 1
    held[0].continue_()
    expect(page.get_by_role("status")).to_have_text("Created 2 objects")
    page.unroute("**/api/v1/objects?*")

    creator(page)
    expect(area).to_have_value(re.compile("kind: Pod"))
    press(page, "Control+z")
    expect(area).to_have_value(DEPLOYMENT)
    press(page, "Control+Enter")
    expect(page.get_by_role("status")).to_have_text("Unchanged: 2 objects")
    creator(page)
    area.fill(DEPLOYMENT.replace("replicas: 3", "replicas: 4"))
    press(page, "Control+Enter")
    results = page.get_by_role("dialog", name="1 configured, 1 unchanged").get_by_role("listitem")
    expect(results).to_have_text(["Service default/webunchanged", "Deployment default/webconfigured"])
    assert len(api.placements()) == 4


def test_an_edit_is_kept_until_it_is_saved_and_a_stale_one_is_a_conflict(page, url, api):
    def stored():
        deployment = api.read("/objects/deployments/web")
        return deployment["spec"]["replicas"], deployment["spec"]["template"]["spec"]["containers"][0]["image"]

    def edit():
        button(page, "Edit default/web").dblclick()
        expect(area).to_be_focused()
        expect(page.get_by_role("dialog")).to_have_count(1)

    api.expect(201, "POST", "/objects", content=DEPLOYMENT)
    page.goto(f"{url}/#view=objects&kind=Deployment")
    dialog = page.get_by_role("dialog", name="Deployment default/web")
    area = dialog.get_by_label("YAML")
    edit()
    button(dialog, "Save").click()
    expect(dialog).to_contain_text("Unchanged.")
    area.fill(mine := area.input_value().replace("image: app", "image: mine"))
    press(page, "Escape")
    expect(page.get_by_role("status")).to_contain_text("Not saved")
    page.reload()
    edit()
    expect(area).to_have_value(mine)

    api.expect(200, "PUT", "/objects/deployments/web", content=DEPLOYMENT.split("---")[1].replace(": 3", ": 5"))
    button(dialog, "Save").click()
    expect(dialog.locator(".remark")).to_contain_text(re.compile("Conflict: not saved.*replicas: 5"))
    assert stored() == (5, "app")
    button(dialog, "Load the newer one").click()
    expect(area).to_have_value(re.compile("replicas: 5"))
    press(page, "Control+z")
    expect(area).to_have_value(mine)
    press(page, "Control+Enter")
    button(dialog, "Save mine over it").click()
    expect(page.get_by_role("status")).to_have_text("Saved Deployment default/web")
    assert stored() == (3, "mine")

    edit()
    api.expect(200, "DELETE", "/objects/deployments/web")
    press(page, "Control+Enter")
    button(dialog, "Create it from this text").click()
    expect(page.get_by_role("status")).to_have_text("Created Deployment default/web")
    assert stored() == (3, "mine")


def test_a_volume_in_use_is_not_called_deleted(page, url, api):
    shared = {"storageClassName": "manual", "accessModes": ["ReadWriteOnce"]}
    specs = {
        "PersistentVolume": {**shared, "capacity": {"storage": "1Gi"}, "hostPath": {"path": "/data"}},
        "PersistentVolumeClaim": {**shared, "resources": {"requests": {"storage": "1Gi"}}},
    }
    api.create(*({"apiVersion": "v1", "kind": k, "metadata": {"name": "data"}, "spec": v} for k, v in specs.items()))
    page.goto(f"{url}/#view=objects&kind=PersistentVolume")
    button(page, "Edit data").click()
    button(page, "Delete").click()
    button(page.get_by_role("dialog", name="Delete PersistentVolume data?"), "Delete").click()
    told = page.get_by_role("dialog", name="Terminating, not yet deleted: PersistentVolume data")
    expect(told.get_by_role("listitem")).to_contain_text("default/data")
