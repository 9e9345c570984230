import json
import shutil
import socket

import pytest

from seatrial import InputError
from seatrial.server.settings import find_file, load_settings
from tests.support.commands import run
from tests.support.paths import data_path
from tests.support.serving import BINPACK, api_of, sized_node, sized_pod
from tests.support.sources import event, json_lines

HEAD = "apiVersion: kube-scheduler-simulator-config/v1alpha1\nkind: SimulatorConfiguration\n"


@pytest.fixture
def load(tmp_path):
    def load(text="", flags=None, **environment):
        (tmp_path / "config.yaml").write_text(HEAD + text)
        return load_settings(str(tmp_path / "config.yaml"), environment, flags or {})

    return load


@pytest.mark.parametrize("folder", ["twins/simulator", "kube-scheduler-simulator"])
def test_the_published_sample_starts_the_server_from_the_current_folder(folder, tmp_path):
    shutil.copy(data_path(f"{folder}/config.yaml"), tmp_path)
    with api_of(cwd=tmp_path) as api:
        response = api.get("/export", headers={"Origin": "http://localhost:3000"})
    assert response.headers["access-control-allow-origin"] == "http://localhost:3000"


def test_a_flag_overrides_a_variable_which_overrides_the_file(load):
    assert [load().port, load("port: 1").port, load("port: 1", PORT="2").port, load("port: 1", PORT="").port] == [
        1212,
        1,
        2,
        1,
    ]
    assert load("port: 1", {"port": 3}, PORT="2").port == 3
    assert load("kubeConfig: /a", KUBECONFIG="/b:/c").kube_config == ""
    assert load(CORS_ALLOWED_ORIGIN_LIST="http://a:1, http://b").cors_allowed_origin_list == ("http://a:1", "http://b")


@pytest.mark.parametrize(("text", "meant"), [("1", True), ("T", True), ("TRUE", True), ("0", False), ("False", False)])
def test_switches_are_spelt_as_in_go(load, text, meant):
    assert load(f"externalImportEnabled: {not meant}", EXTERNAL_IMPORT_ENABLED=text).external_import_enabled is meant


@pytest.mark.parametrize(
    ("text", "environment", "said"),
    [
        ("externalImportEnable: true", {}, "externalImportEnable is not known; did you mean externalImportEnabled"),
        ("kubeconfig: /a", {}, "did you mean kubeConfig"),
        ("port: 1\nport: 2", {}, "line 4: port is written twice"),
        ("port: high", {}, "port cannot be 'high'"),
        ("resourceImportLabelSelector: {matchLabel: {a: b}}", {}, "matchLabel"),
        ("corsAllowedOriginList: ['*']", {}, "is not an origin"),
        ("replayEnabled: true", {}, "recordFilePath"),
        ("externalImportEnabled: true", {"RESOURCE_SYNC_ENABLED": "1"}, "exclude each other"),
        ("", {"REPLAYER_ENABLED": "yes"}, "REPLAYER_ENABLED is 'yes'"),
        ("", {"PORT": "70000"}, "PORT cannot be"),
    ],
)
def test_a_mistake_is_named(load, text, environment, said):
    with pytest.raises(InputError, match=said):
        load(text, **environment)


def test_values_are_taken_as_people_write_them(load, monkeypatch):
    monkeypatch.setenv("HOME", "/home/me")
    settings = load("sources: ~/a,b\nkubeConfig: ~/c\nallowedHosts: d, e\nbackend: Real\nmaxBodyBytes: 128Mi")
    assert (settings.sources, settings.kube_config) == (("/home/me/a,b",), "/home/me/c")
    assert (settings.allowed_hosts, settings.backend, settings.max_body_bytes) == (("d", "e"), "real", 128 << 20)


def test_keys_for_the_other_containers_are_accepted(load):
    assert load("kubeApiHost: localhost\nkubeApiPort: 3131\nexternalSchedulerEnabled: false\nport: 7").port == 7


def test_another_programs_config_yaml_is_left_alone(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "config.yaml").write_text("database: postgres")
    assert find_file() is None


def test_the_variables_replay_a_recording_to_its_end_before_the_first_request(tmp_path):
    (tmp_path / "record").write_bytes(json_lines(event(0, sized_node("a")), event(3600, sized_pod("web"))))
    (tmp_path / "scheduler").write_text(json.dumps(BINPACK))
    variables = {"REPLAYER_ENABLED": "1", "RECORD_FILE_PATH": "record", "KUBE_SCHEDULER_CONFIG_PATH": "scheduler"}
    with api_of(env=variables, cwd=tmp_path) as api:
        assert (api.placements(), api.read("/state")["scheduler_config"]) == ({"web": "a"}, "scheduler")
        api.clock(time=60, playing=False)
        assert api.placements() == {}


def test_a_port_in_use_is_a_clear_error():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "is in use" in run("serve", "--port", taken.getsockname()[1], status=1).stderr
