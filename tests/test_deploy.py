import yaml

from seatrial.cli.commands.record import record
from seatrial.record.scoped_reflector import DEFAULT_KINDS
from tests.support.recorded_cluster import MANIFESTS

BY_KIND = {obj["kind"]: obj for obj in yaml.safe_load_all(MANIFESTS.read_text())}
POD = BY_KIND["Deployment"]["spec"]["template"]["spec"]


def test_the_role_allows_listing_and_watching_the_default_kinds_and_nothing_else():
    allowed = {
        (group, plural, verb)
        for rule in BY_KIND["ClusterRole"]["rules"]
        for group in rule["apiGroups"]
        for plural in rule["resources"]
        for verb in rule["verbs"]
    }
    needed = {(kind.api_version.rpartition("/")[0], kind.plural) for kind in DEFAULT_KINDS}
    assert allowed == {(*resource, verb) for resource in needed for verb in ("list", "watch")}


def test_the_deployment_gives_the_command_valid_arguments_and_a_folder_on_its_volume():
    (container,) = POD["containers"]
    name, *arguments = container["args"]
    given = record.make_context(name, arguments).params
    assert name == "record" and given["rotate"] < given["keep"]
    assert given["path"].startswith(container["volumeMounts"][0]["mountPath"] + "/")


def test_the_image_and_the_deployment_run_as_the_same_user_who_is_not_root():
    user = POD["securityContext"]["runAsUser"]
    assert user and f"\nUSER {user}:" in MANIFESTS.with_name("Dockerfile").read_text()
    assert POD["containers"][0]["securityContext"]["readOnlyRootFilesystem"]
