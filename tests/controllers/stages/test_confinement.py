"""Expressions see their object and the simulated clock, and nothing of the machine."""

import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from seatrial.base import limits
from seatrial.base.errors import InputError
from seatrial.controllers.stages import cel_programs, jq_process, jq_queries, templates
from seatrial.controllers.stages.bounds import Runaway, bounded
from seatrial.controllers.stages.eval_context import CONTROLLER_IP, EvalContext
from tests.support.past_limits import nested

SECRET = "not-for-stages"
WIDGET = {"apiVersion": "example.test/v1", "kind": "Widget", "metadata": {"name": "w"}, "count": 1}


def context():
    return EvalContext(10**18, 0, None, 0, "test", 0)


@pytest.fixture
def secrets(monkeypatch, tmp_path):
    monkeypatch.setenv("PRIVATE", SECRET)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "data.json").write_text(f'"{SECRET}"')
    (tmp_path / "module.jq").write_text(f'def secret: "{SECRET}";')
    jq_process.worker.end()


@pytest.mark.usefixtures("secrets")
def test_jq_reaches_no_file_variable_or_stream(capfd):
    empty = ["env.PRIVATE", "$ENV.PRIVATE", '$ENV | getpath(["PRIVATE"])', "null) | (env[], $ENV[]", '"\\(env[])"']
    barred = ["input", "[inputs]", "input_filename", "get_search_list", '"module" | modulemeta', "halt", "halt_error"]
    for expression in empty + barred:
        assert jq_queries.query(expression)(WIDGET, 0) == [], expression
    for expression in ['include "module"; secret', 'import "data" as $d; $d', "$__prog_args"]:
        with pytest.raises(InputError, match="not valid jq"):
            jq_queries.query(expression)
    assert jq_queries.query(".count | debug | stderr | debug(.)")(WIDGET, 0) == [1]
    assert capfd.readouterr() == ("", "")


@pytest.mark.usefixtures("secrets")
def test_a_template_reaches_no_variable_or_name_server(monkeypatch):
    for name in ("getaddrinfo", "gethostbyname", "gethostbyname_ex"):
        monkeypatch.delattr(socket, name)
    source = '[{{ env "PRIVATE" | quote }}, {{ expandenv "$PRIVATE" | quote }}, {{ getHostByName "localhost" }}]'
    assert templates.rendered(source, "Widget", WIDGET, context()) == ["", "", CONTROLLER_IP]


@pytest.mark.parametrize(
    "action",
    [
        ".kind.__class__",
        ".count.__class__.__module__",
        "(now).__class__",
        '(semver "1.0.0").__class__',
        'index .kind "__class__"',
        'get (now) "__class__"',
        'call (index . "get") "kind"',
        'readFile "data.json"',
        'include "data.json"',
    ],
)
def test_a_template_reaches_no_python_attribute(action):
    with suppress(InputError):
        assert templates.rendered(f"{{{{ {action} | quote }}}}", "Widget", WIDGET, context()) in ("", None)


@pytest.mark.parametrize(
    "expression",
    [
        "self.__class__",
        "self.kind.__class__",
        "self.kind.__len__()",
        "self.keys()",
        "Now.__globals__",
        "Now().__class__",
        "type(self).__module__",
        "__import__('os')",
        "open('data.json')",
        "os.environ",
    ],
)
def test_cel_reaches_no_python_attribute(expression):
    with pytest.raises(InputError):
        cel_programs.evaluate(expression, WIDGET, context())


def test_expressions_work_again_after_one_was_stopped_in_any_thread(monkeypatch):
    monkeypatch.setattr(limits.EXPRESSION_TIME, "most", 1)
    with ThreadPoolExecutor(1) as thread:
        with pytest.raises(Runaway, match="runs for over 1 s"):
            thread.submit(cel_programs.evaluate, nested("true", 9), WIDGET, context()).result()
        assert thread.submit(cel_programs.evaluate, "self.count", WIDGET, context()).result() == 1
    with pytest.raises(Runaway, match="runs for over 1 s"):
        jq_queries.query("def f: f; f")(WIDGET, 0)
    assert jq_queries.query(".count + 1")(WIDGET, 0) == [2]


def test_an_expression_that_swallows_the_first_order_to_stop_gets_another(monkeypatch):
    def deaf_once():
        deadline = time.monotonic() + 120
        with suppress(BaseException):
            while time.monotonic() < deadline:
                pass
        while time.monotonic() < deadline:
            pass

    monkeypatch.setattr(limits.EXPRESSION_TIME, "most", 0.1)
    with pytest.raises(Runaway):
        bounded("it", deaf_once)
