"""x-forwarded-client-cert."""

import hashlib
import ssl
from urllib.parse import unquote

import pytest

from support import config
from support.variants import Variants

XFCC = "x-forwarded-client-cert"
MODES = ["SANITIZE", "FORWARD_ONLY", "APPEND_FORWARD", "SANITIZE_SET", "ALWAYS_FORWARD_ONLY"]


@pytest.fixture(scope="module")
def identity(authority):
    return authority.issue("spiffe://test/client", "a.test", "b.test")


@pytest.fixture(scope="module")
def own(identity):
    """The element that the proxy writes when no details are asked for."""
    der = ssl.PEM_cert_to_DER_cert(identity.cert.read_text())
    return f"By=spiffe://test/proxy;Hash={hashlib.sha256(der).hexdigest()}"


@pytest.fixture(scope="module")
def sites(shared_rig, authority):
    def setting(*details):
        return config.hcm(
            forward_client_cert_details="SANITIZE_SET",
            set_current_client_cert_details=dict.fromkeys(details, True),
        )

    managers = {mode: config.hcm(forward_client_cert_details=mode) for mode in MODES} | {
        "default": config.hcm(),
        "names": setting("subject", "uri", "dns"),
        "pem": setting("cert", "chain"),
    }
    tls = config.downstream_tls(
        authority.issue("spiffe://test/proxy"), validation_context=config.trust(authority)
    )
    return Variants(shared_rig, managers, tls=dict.fromkeys(managers, tls))


@pytest.fixture
def forwarded(sites, authority):
    def send(name, identity, claim=None):
        sites[name].tls = authority.client_context(identity=identity)
        return sites[name].forwarded(headers={XFCC: claim} if claim else {}).headers.get(XFCC)

    return send


@pytest.mark.parametrize(
    ("mode", "authenticated", "anonymous"),
    [
        ("default", None, None),
        ("SANITIZE", None, None),
        ("FORWARD_ONLY", "Hash=1", None),
        ("APPEND_FORWARD", "Hash=1,OWN", None),
        ("SANITIZE_SET", "OWN", None),
        ("ALWAYS_FORWARD_ONLY", "Hash=1", "Hash=1"),
    ],
)
def test_what_becomes_of_a_claim(forwarded, identity, own, mode, authenticated, anonymous):
    expected = authenticated and authenticated.replace("OWN", own)

    assert forwarded(mode, identity, "Hash=1") == expected
    assert forwarded(mode, None, "Hash=1") == anonymous


def test_appending_to_nothing(forwarded, identity, own):
    assert forwarded("APPEND_FORWARD", identity) == own


def test_names(forwarded, identity, own):
    names = 'Subject="CN=leaf";URI=spiffe://test/client;DNS=a.test;DNS=b.test'

    assert forwarded("names", identity) == f"{own};{names}"


def test_certificates_are_url_encoded(forwarded, identity):
    fields = dict(field.split("=", 1) for field in forwarded("pem", identity).split(";"))
    pem = identity.cert.read_text()

    assert unquote(fields["Cert"]) == f'"{pem}"'
    assert unquote(fields["Chain"]).startswith(f'"{pem}')
    assert not set(fields["Cert"]) & set(" +/=")
