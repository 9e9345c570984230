import pytest

from seatrial import InputError
from seatrial.base.limits import CREDENTIAL_SIZE
from seatrial.base.warnings import Warnings
from seatrial.scheduler.config.loader import load_config
from tests.support.config_cases import configuration

PREFIX = "http://127.0.0.1:8888/gpu"


def load(url=PREFIX, warnings=None, fields=None, **options):
    extender = {"urlPrefix": url, "filterVerb": "filter", **(fields or {})}
    return load_config(configuration(extenders=[extender]), warnings or Warnings(), **options)


@pytest.mark.parametrize("url", [PREFIX, f"{PREFIX}/", f"{PREFIX}/v1", "HTTP://127.0.0.1:8888/gpu"])
def test_an_address_under_an_allowed_prefix_is_called(url):
    assert len(load(url, allow_extenders=[PREFIX]).extenders) == 1


@pytest.mark.parametrize(
    ("url", "verb"),
    [
        (f"{PREFIX}s", "filter"),
        ("http://127.0.0.1:888/gpu", "filter"),
        ("https://127.0.0.1:8888/gpu", "filter"),
        ("http://127.0.0.1:8888@127.0.0.2/gpu", "filter"),
        (f"{PREFIX}/%2e%2e/other", "filter"),
        (PREFIX, "../other"),
    ],
)
def test_any_other_is_refused_or_left_out(url, verb):
    options = {"fields": {"filterVerb": verb}, "allow_extenders": [PREFIX]}
    with pytest.raises(InputError, match="--allow-extenders"):
        load(url, **options)
    warnings = Warnings()
    assert load(url, warnings, skip_unknown_plugins=True, **options).extenders == ()
    assert "placed without asking" in warnings.texts()[0]


def test_none_is_called_without_the_flag():
    assert load().extenders == ()


def test_a_posted_configuration_names_no_file(tmp_path):
    with pytest.raises(InputError, match=r"tlsConfig.caFile names a file.*caData"):
        load(fields={"tlsConfig": {"caFile": str(tmp_path / "ca")}}, allow_extenders=True, may_read_files=False)
    with pytest.raises(InputError, match="not the name of a file"):
        load_config(tmp_path / "config.yaml", Warnings(), may_read_files=False)


@pytest.mark.parametrize(
    ("fields", "fault"),
    [
        ({"urlPrefix": "127.0.0.1:1"}, "not an extender's address"),
        ({"httpTimeout": "30"}, "not a duration"),
        ({"tlsConfig": {"caData": "aGk="}}, "not a PEM certificate"),
        ({"tlsConfig": {"caData": "aGk=", "insecure": True}}, "both a certificate authority and tlsConfig.insecure"),
    ],
)
def test_faulty_settings_are_named(fields, fault):
    with pytest.raises(InputError, match=fault):
        load(fields=fields, allow_extenders=True)


def test_a_file_too_large_to_be_a_certificate_is_not_read_whole(tmp_path):
    (tmp_path / "ca").write_bytes(bytes(CREDENTIAL_SIZE.most + 1))
    with pytest.raises(InputError, match=r"tlsConfig.caFile.*too large"):
        load(fields={"tlsConfig": {"caFile": str(tmp_path / "ca")}}, allow_extenders=True)
