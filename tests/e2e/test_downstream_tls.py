"""TLS between clients and the proxy."""

import ssl
from contextlib import closing

import pytest

from support import config
from support.certs import peer_names
from support.client import connect, fetch
from support.http1 import Http1Wire
from support.message import Request
from support.net import dial

HELLO = config.hcm(config.direct("hello"))


@pytest.fixture(scope="module")
def site(shared_rig, authority):
    identities = [authority.issue(name) for name in ["first.test", "second.test", "*.wild.test"]]
    tls = config.downstream_tls(*identities, alpn_protocols=["h2", "http/1.1"])
    return shared_rig.serve(HELLO, tls=tls)


@pytest.mark.parametrize(
    ("offered", "chosen", "protocol"),
    [
        (["http/1.1", "h2"], "h2", "h2"),
        (["http/1.1"], "http/1.1", "h1"),
        (["other"], None, "h1"),
        ([], None, "h1"),
        ([], None, "h2"),
    ],
)
def test_codec_follows_alpn_or_else_the_preface(site, authority, offered, chosen, protocol):
    with closing(connect(site.address, protocol, authority.client_context(offered))) as client:
        assert client.sock.selected_alpn_protocol() == chosen
        assert client.fetch(Request()).text == "hello"


@pytest.mark.parametrize(
    ("sni", "name"),
    [
        ("first.test", "first.test"),
        ("second.test", "second.test"),
        ("x.wild.test", "*.wild.test"),
        ("x.y.wild.test", "first.test"),
        ("unknown.test", "first.test"),
        (None, "first.test"),
    ],
)
def test_certificate_is_chosen_by_sni(site, authority, sni, name):
    with dial(site.address, authority.client_context(), sni) as sock:
        assert peer_names(sock) == [name]


@pytest.mark.parametrize("version", [ssl.TLSVersion.TLSv1_2, ssl.TLSVersion.TLSv1_3], ids=str)
def test_default_versions(site, authority, version):
    context = authority.client_context()
    context.minimum_version = context.maximum_version = version

    assert fetch(site.address, Request(), tls=context).text == "hello"


def test_plain_text_gets_no_http_answer(site):
    with closing(Http1Wire(dial(site.address))) as wire:
        wire.send_request(Request())
        assert b"hello" not in wire.read_to_end()


def test_minimum_version(rig, authority):
    params = {"tls_minimum_protocol_version": "TLSv1_3"}
    site = rig.serve(HELLO, tls=config.downstream_tls(authority.issue("a"), tls_params=params))
    context = authority.client_context()
    assert fetch(site.address, Request(), tls=context).text == "hello"

    context.maximum_version = ssl.TLSVersion.TLSv1_2
    with pytest.raises(ssl.SSLError):
        dial(site.address, context)


def test_cipher_suites(rig, authority):
    cipher = "ECDHE-ECDSA-AES256-GCM-SHA384"
    params = {"tls_maximum_protocol_version": "TLSv1_2", "cipher_suites": [cipher]}
    site = rig.serve(HELLO, tls=config.downstream_tls(authority.issue("a"), tls_params=params))

    with dial(site.address, authority.client_context()) as sock:
        assert sock.cipher()[:2] == (cipher, "TLSv1.2")


def test_inline_certificate(rig, authority):
    identity = authority.issue("inline.test")
    certificate = {
        "certificate_chain": {"inline_string": identity.cert.read_text()},
        "private_key": {"inline_string": identity.key.read_text()},
    }
    site = rig.serve(HELLO, tls=config.downstream_tls(tls_certificates=[certificate]))

    with dial(site.address, authority.client_context()) as sock:
        assert peer_names(sock) == ["inline.test"]


def admits(site, authority, identity):
    try:
        response = fetch(site.address, Request(), tls=authority.client_context(identity=identity))
    except (ssl.SSLError, ConnectionError):
        return False
    return response.text == "hello"


def serve_clients(rig, *alt_names, required):
    tls = config.downstream_tls(
        rig.authority.issue("proxy.test"),
        require_client_certificate=required,
        validation_context=config.trust(rig.authority, *alt_names),
    )
    return rig.serve(HELLO, tls=tls)


@pytest.mark.parametrize("required", [True, False])
def test_client_certificates(rig, authority, other_authority, required):
    site = serve_clients(rig, required=required)

    assert admits(site, authority, authority.issue("client.test"))
    assert admits(site, authority, None) == (not required)
    assert not admits(site, authority, other_authority.issue("client.test"))
    assert not admits(site, authority, authority.issue("client.test", expired=True))


def test_client_names(rig, authority):
    site = serve_clients(
        rig,
        config.alt_name("DNS", exact="client.test"),
        config.alt_name("URI", prefix="spiffe://mesh.test/"),
        required=True,
    )

    assert admits(site, authority, authority.issue("other.test", "client.test"))
    assert admits(site, authority, authority.issue("spiffe://mesh.test/web"))
    assert not admits(site, authority, authority.issue("other.test"))
    assert not admits(site, authority, authority.issue("spiffe://other.test/web"))
