"""TLS between the proxy and backends, where Mortise verifies more than Envoy by default."""

import pytest

from support import config
from support.client import ALPN

NAME = "backend.test"
ENVOY_DEFAULTS = ["--upstream-tls-defaults", "envoy"]


def reach(rig, identity, tls, **launch):
    """Sends one request to a backend that presents `identity`, and returns the response."""
    backend = rig.backend(tls=identity.server_context())
    response = rig.serve(config.hcm(), config.cluster(backend.address, tls=tls), **launch).get()
    assert len(backend.requests) == (1 if response.status == 200 else 0)
    return response


def trusting(authority, *alt_names, sni=NAME):
    return config.upstream_tls(sni=sni, validation_context=config.trust(authority, *alt_names))


@pytest.mark.parametrize("protocol", ["h1", "h2"])
def test_sni_alpn_and_client_certificate_are_sent(rig, authority, protocol):
    context = authority.issue(NAME).server_context(["h2", "http/1.1"], clients=authority)
    backend = rig.backend(protocol, tls=context)
    tls = config.upstream_tls(
        authority.issue("proxy.test"), sni=NAME, validation_context=config.trust(authority)
    )
    cluster = config.cluster(backend.address, http=config.speaks(protocol), tls=tls)

    assert rig.serve(config.hcm(), cluster).get().status == 200
    peer = backend.last.peer
    assert (peer.sni, peer.alpn, peer.names) == (NAME, ALPN[protocol], ["proxy.test"])


def test_configured_alpn_replaces_the_default(rig, authority):
    backend = rig.backend(tls=authority.issue(NAME).server_context(["http/1.1", "custom"]))
    tls = config.upstream_tls(
        sni=NAME, alpn_protocols=["custom"], validation_context=config.trust(authority)
    )

    assert rig.serve(config.hcm(), config.cluster(backend.address, tls=tls)).get().status == 200
    assert backend.last.peer.alpn == "custom"


def test_untrusted_issuer(rig, authority, other_authority):
    response = reach(rig, other_authority.issue(NAME), trusting(authority))

    assert response.status == 503
    assert "reset reason: remote connection failure" in response.text


def test_expired_certificate(rig, authority):
    assert reach(rig, authority.issue(NAME, expired=True), trusting(authority)).status == 503


@pytest.mark.parametrize(
    ("name", "matcher", "status"),
    [
        ("other.test", config.alt_name("DNS", exact="other.test"), 200),
        ("*.wild.test", config.alt_name("DNS", exact="a.wild.test"), 200),
        ("a.other.test", config.alt_name("DNS", suffix=".other.test"), 200),
        ("spiffe://mesh.test/db", config.alt_name("URI", exact="spiffe://mesh.test/db"), 200),
        ("127.0.0.1", config.alt_name("IP_ADDRESS", exact="127.0.0.1"), 200),
        (NAME, config.alt_name("DNS", exact="other.test"), 503),
        (NAME, config.alt_name("URI", exact=NAME), 503),
    ],
)
def test_name_matchers_decide_instead_of_the_sni(rig, authority, name, matcher, status):
    assert reach(rig, authority.issue(name), trusting(authority, matcher)).status == status


def test_accept_untrusted(rig, other_authority):
    tls = config.upstream_tls(
        sni=NAME, validation_context={"trust_chain_verification": "ACCEPT_UNTRUSTED"}
    )
    assert reach(rig, other_authority.issue("other.test"), tls).status == 200


@pytest.mark.parametrize("name", ["*.test.test", "spiffe://mesh.test/db"])
def test_wildcard_and_spiffe_certificates_need_no_matcher(rig, authority, name):
    assert reach(rig, authority.issue(name), trusting(authority, sni="a.test.test")).status == 200


@pytest.mark.differs
@pytest.mark.parametrize("names", [["other.test"], ["other.test", "spiffe://mesh.test/db"]])
def test_certificate_must_match_the_sni(rig, authority, names):
    assert reach(rig, authority.issue(*names), trusting(authority)).status == 503


@pytest.mark.differs
def test_no_validation_context_refuses_a_stranger_and_names_the_ways_out(rig, other_authority):
    backend = rig.backend(tls=other_authority.issue(NAME).server_context())
    cluster = config.cluster(backend.address, tls=config.upstream_tls(sni=NAME))
    site = rig.serve(config.hcm(), cluster)
    response = site.get()

    assert (response.status, backend.requests) == (503, [])
    site.proxy.stop()
    for way_out in ["ACCEPT_UNTRUSTED", "--upstream-tls-defaults"]:
        assert way_out in response.text + site.proxy.log


@pytest.mark.parametrize(
    ("name", "sni", "status"),
    [
        (NAME, NAME, 200),
        ("127.0.0.1", None, 200),
        pytest.param("other.test", NAME, 503, marks=pytest.mark.differs),
        pytest.param("other.test", None, 503, marks=pytest.mark.differs),
    ],
)
def test_no_validation_context_uses_the_system_roots(rig, authority, name, sni, status):
    roots = {"SSL_CERT_FILE": str(authority.cert)}
    response = reach(rig, authority.issue(name), config.upstream_tls(sni=sni), env=roots)

    assert response.status == status


@pytest.mark.differs
def test_flag_restores_envoys_defaults(rig, authority, other_authority):
    def status(identity, tls):
        return reach(rig, identity, tls, args=ENVOY_DEFAULTS).status

    assert status(other_authority.issue("other.test"), config.upstream_tls(sni=NAME)) == 200
    assert status(authority.issue("other.test"), trusting(authority)) == 200
    assert status(other_authority.issue(NAME), trusting(authority)) == 503
