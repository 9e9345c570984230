import re
from functools import cache
from html import unescape
from pathlib import Path

import pytest
from jinja2 import FileSystemLoader
from markupsafe import Markup

from seatrial import Simulation
from seatrial.results.report import ASSETS, markup
from tests.support import comparisons, fleets, sweeps
from tests.support.ledgers import Story
from tests.support.long_names import long_names
from tests.support.paths import ROOT
from tests.support.scenes import bound, node, pod

MARKUP = "\"'></script><img src=x>&amp;{{ 6 * 7 }}"
TEMPLATES = set((ROOT / "src").glob("**/assets/**/*.html"))


@pytest.fixture
def loaded(monkeypatch):
    """The templates that get loaded. Every text that they print has markup added, as if a user had written it."""
    paths, plain, get_source = set(), markup._environment.__wrapped__, FileSystemLoader.get_source

    def marked(value):
        return value if isinstance(value, Markup) or value in ("report", "comparison", "sweep") else f"{value}{MARKUP}"

    def environment(folder):
        made = plain(folder)
        made.finalize = marked
        return made

    def noted(*arguments):
        source = get_source(*arguments)
        paths.add(Path(source[1]))
        return source

    monkeypatch.setattr(markup, "_environment", cache(environment))
    monkeypatch.setattr(FileSystemLoader, "get_source", noted)
    return paths


def test_users_text_stays_text_in_every_template(loaded, tmp_path):
    source = comparisons.saved(tmp_path, "<img>.json", node("a", 4), node("b", 8), pod("p"), pod("big", 9))
    config = ROOT / "examples" / "binpack.yaml"
    comparisons.invoke(
        source, "--scheduler-config", config, "--seeds", 1, "--fail-if", "less_load", "--out", tmp_path / "compare"
    )
    sweeps.invoke(source, "--seeds", 1, "--out", tmp_path / "sweep")
    hub = [fleets.deployment(), fleets.policy(), fleets.hpa(central=True), fleets.outage("hub", 5)]
    moved = Story().pod(MARKUP, node=MARKUP, recorded_node="b")
    results = [
        Simulation([long_names(tmp_path)]).run(),
        Simulation([node("a"), bound(pod("astray"), "nowhere")]).run(),
        fleets.fleet(hub).run(until=30),
        moved.result(warnings=(MARKUP, f"note: {MARKUP}\n{MARKUP}")),
    ]
    pages = [path.read_text(encoding="utf-8") for path in tmp_path.glob("*/report.html")]
    for page in [*pages, *(result.report_html() for result in results)]:
        assert "<img" not in page
        assert page.count("</script>") == 2
        assert MARKUP in unescape(page)
    assert results[-1]._repr_html_().count("<") == 2
    assert loaded == TEMPLATES


def test_no_template_turns_escaping_off():
    assert [path for path in TEMPLATES if re.search(r"\|\s*safe\b|autoescape", path.read_text(encoding="utf-8"))] == []


def test_the_scripts_of_a_page_declare_no_name_twice():
    """They are joined into one, where a second function of a name would quietly replace the first."""
    declaration = re.compile(r"^(?:export )?(?:function|const|let) (\w+)", re.MULTILINE)
    shared = [*ASSETS.glob("kit/*.js"), ASSETS / "page.js"]
    for folder in (ROOT / "src").glob("**/assets"):
        scripts = {*shared, *folder.glob("*.js")}
        names = [name for path in scripts for name in declaration.findall(path.read_text(encoding="utf-8"))]
        assert sorted(names) == sorted(set(names))
