import json
import os
import re
import shutil
import subprocess
from base64 import b64decode
from html import unescape

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.ledgers import Story

MARKUP = "</script><img src=x>&amp; $style"


def chart_data(result):
    return json.loads(re.search(r'id="data">(.*?)</script>', result.report_html())[1])


def heat(data):
    return np.frombuffer(b64decode(data["resources"][0]["heat"]), np.uint8).reshape(-1, data["columns"]).astype(int) - 1


def marked_up(end):
    story = Story().offer(0, MARKUP, {MARKUP: 4, "cpu": 1000}).request(0, MARKUP, {MARKUP: 1, "cpu": 500})
    story.pod(MARKUP, message=f"0/1 nodes are available: 1 {MARKUP}.")
    story.pod(MARKUP, node=MARKUP, recorded_node="b" + MARKUP, waiting_since=0, scheduled=end, waited_for=MARKUP)
    return story.result(end, sources=(MARKUP,), scheduler_config=MARKUP, warnings=(MARKUP,))


def test_user_text_stays_text_and_nothing_is_fetched():
    result = marked_up(5)
    page = result.report_html()
    assert "<img" not in page
    assert page.count("</script>") == 2
    assert MARKUP in unescape(page)
    assert chart_data(result)["bands"] == [[MARKUP, MARKUP, 1]]
    assert not re.search(r"https?:|url\(|@import", page)
    assert unescape(re.search(r'srcdoc="([^"]*)"', result._repr_html_())[1]) == page


def test_the_page_says_what_it_shows():
    assert "Replay: what would happen" in Story().result().report_html()
    assert "default scheduler configuration assumed" in Story().result().report_html()
    assert "As recorded: what happened" in Story().result(as_recorded=True).report_html()


@given(st.lists(st.tuples(st.integers(0, 480), st.integers(0, 100)), unique_by=lambda change: change[0]))
def test_a_heat_cell_is_the_peak_of_its_stretch_of_time(changes):
    story, held, levels = Story().offer(0, "a", {"cpu": 100}), 0, np.zeros(481, int)
    for time, level in sorted(changes):
        story.request(time, "a", {"cpu": held}, -1).request(time, "a", {"cpu": level})
        held = levels[time:] = level
    expected = levels[:480].reshape(240, 2).max(axis=1)
    expected[-1] = max(expected[-1], levels[480])
    assert heat(chart_data(story.result(480))).tolist() == [expected.tolist()]


def test_a_node_is_blank_in_the_heat_map_while_it_is_absent():
    story = Story().offer(60, "a", {"cpu": 100}).offer(120, "a", {"cpu": 100}, -1)
    assert heat(chart_data(story.result(240))).tolist() == [[-1] * 60 + [0] * 60 + [-1] * 120]


def test_a_large_long_run_makes_a_small_page_that_keeps_a_brief_peak():
    story = Story()
    for number in range(5000):
        story.offer(0, f"node-{number}", {"cpu": 1000})
    for time in range(1, 5000):
        story.request(time * 100, f"node-{time}", {"cpu": 1})
        if time == 1234:
            story.request(123401, "node-0", {"cpu": 900_000}).request(123402, "node-0", {"cpu": 900_000}, -1)
    result = story.result(500_000)
    data = chart_data(result)
    assert len(result.report_html()) < 100_000
    assert max(point[1] for point in data["resources"][0]["points"]) == 901_234
    assert np.argwhere(heat(data) > 100).tolist() == [[0, 59]]
    assert data["bands"][0] == ["node-0", "node-49", 50]


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on PATH")
@pytest.mark.parametrize(("end", "read_out"), [(0, "cpu: 50%"), (5, "cpu: peak 50%")])
def test_a_browser_draws_the_charts_and_reads_out_a_cell(end, read_out, tmp_path):
    point_at_the_heat_map = """<script>
        const frame = document.getElementById("heat").getBoundingClientRect();
        const place = {clientX: frame.right - 5, clientY: frame.top + 5};
        document.getElementById("heat").dispatchEvent(new PointerEvent("pointermove", place));
    </script>"""
    page = tmp_path / "report.html"
    page.write_text(marked_up(end).report_html() + point_at_the_heat_map, encoding="utf-8")
    flags = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"]
    flags += ["--disable-component-update", "--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND"]
    flags += [f"--user-data-dir={tmp_path / 'profile'}", *["--no-sandbox"] * (os.geteuid() == 0)]
    browser = subprocess.run(["chromium", *flags, "--dump-dom", page.as_uri()], capture_output=True, timeout=120)
    tip = unescape(re.search(r'<div id="tip"[^>]*>([^<]*)</div>', browser.stdout.decode())[1]).splitlines()
    assert (tip[0], tip[-1]) == (MARKUP, read_out)
