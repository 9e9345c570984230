import socket

import httpx
import pytest
import yaml
from click.testing import CliRunner

from seatrial.cli.commands.federate import federate
from seatrial.cli.main import cli
from seatrial.cli.text.federate import write_line
from seatrial.kube.objects import edited
from seatrial.multicluster.federate.definitions import resource_of
from seatrial.multicluster.federate.endpoints import STUCK_SECONDS, Endpoints, Health
from seatrial.multicluster.federate.log import ControllerLog, Logger
from seatrial.multicluster.federate.writes import change, creation
from tests.support.api_stubs import kubeconfig
from tests.support.federation_planes import DEPLOY, deployment
from tests.support.plane import free_ports

SECRET = "a-token-that-must-not-show"


@pytest.fixture
def attempt(tmp_path, monkeypatch):
    """Runs the command where `hub` and `east` are kubeconfigs of servers that are down."""
    monkeypatch.chdir(tmp_path)
    for name, port in zip(("hub", "east"), free_ports(2), strict=True):
        kubeconfig(tmp_path / name, f"https://127.0.0.1:{port}", {"token": SECRET})
    return lambda words: CliRunner().invoke(cli, ["federate", "--kubeconfig=hub", "--listen=0", *words.split()])


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        ("", 2, "Missing option '--member'"),
        ("--member east", 2, "write 'east' as NAME=KUBECONFIG"),
        ("--member hub=east", 2, "cannot name a member"),
        ("--member East_1=east", 2, "cannot name a member"),
        ("--member a=east --member a=hub", 2, "a is named twice"),
        ("--member a=east --member b=east", 2, "member b is the same cluster as member a"),
        ("--member a=hub", 2, "member a is the same cluster as the hub"),
        ("--member a=absent", 2, "member a: "),
        ("--member a=east --member-context a=other", 2, 'there is no context "other"'),
        ("--member a=east --member-context b=test", 2, "names b, which no --member does"),
        ("--member a=east --failover-after soon", 2, "--failover-after"),
        ("--member a=east --lease-duration 1s", 2, "between 3s and 1h"),
        ("--member a=east --listen 70000", 2, "PORT or HOST:PORT"),
        ("--member a=east --listen :80", 2, "name the host too"),
        ("--member a=east", 1, "the hub: cannot reach https://127.0.0.1"),
    ],
)
def test_mistakes_are_named(attempt, words, status, message):
    result = attempt(words)
    assert (result.exit_code, result.stdout) == (status, "")
    assert message in result.stderr and SECRET not in result.stderr


def test_a_port_that_was_asked_for_and_is_taken_is_an_error(attempt):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = attempt(f"--member a=east --listen {taken.getsockname()[1]}")
    assert result.exit_code == 1 and "give another --listen" in result.stderr


def test_a_stuck_controller_is_neither_healthy_nor_ready():
    health = Health(not_ready=None)
    endpoints = Endpoints("127.0.0.1", 0, health)

    def statuses():
        return [httpx.get(endpoints.url + path, trust_env=False).status_code for path in ("/healthz", "/readyz")]

    try:
        assert statuses() == [200, 200]
        health.beat -= STUCK_SECONDS + 1
        assert statuses() == [503, 503]
    finally:
        endpoints.close()


def test_the_log_shows_what_changed_without_environment_values():
    entries, resource, old = [], resource_of("Deployment"), deployment("shop")
    old["spec"]["template"]["spec"]["containers"][0]["env"] = [{"name": "KEY", "value": SECRET}]
    journal = ControllerLog(Logger(entries.append, pytest.fail, pytest.fail), dry_run=False)
    for write in (
        *creation(resource, old),
        *change(resource, old, edited(old, "spec", replicas=3)),
        *change(resource, deployment("shop"), old),
    ):
        journal.wrote("east", write)
    lines = [write_line(entry).partition(" ")[2] for entry in entries]
    assert lines[:2] == [
        "east: create Deployment shop/web spec.replicas=2",
        "east: patch Deployment shop/web /scale spec.replicas=3",
    ]
    assert lines[2].startswith("east: patch Deployment shop/web spec.template.spec.containers=")
    assert "KEY" in str(entries) and SECRET not in str(entries)


def test_the_deployment_gives_valid_arguments_probes_its_port_and_is_not_root():
    pod = list(yaml.safe_load_all((DEPLOY / "federate.yaml").read_text()))[-1]["spec"]["template"]["spec"]
    (container,) = pod["containers"]
    name, *arguments = container["args"]
    given = federate.make_context(name, arguments).params
    assert given["listen"] == ("0.0.0.0", container["ports"][0]["containerPort"])
    folder = container["volumeMounts"][0]["mountPath"]
    assert all(path.startswith(f"{folder}/") for path in (given["kubeconfig"], *given["members"].values()))
    assert f"\nUSER {pod['securityContext']['runAsUser']}:" in (DEPLOY / "Dockerfile").read_text()
