"""Certificates and trust from SDS, from the bootstrap and from files, and their rotation."""

import pytest

from support import config
from support.client import fetch
from support.load import Load
from support.message import Request, Response
from support.resources import (
    SDS,
    certificate,
    routes,
    sds_tls,
    secret_from,
    static_cluster,
    validation,
)
from support.site import Site
from support.wait import wait_until
from support.xds import Files, Volume


def start_secure(node, authority, backend, tls, *secrets, more=None):
    node.tls = authority.client_context()
    node.push_site(backend.address)
    node.push(node.listener(tls), *secrets)
    return node.start(more)


def admits(node, authority, identity):
    try:
        return fetch(node.address, Request(), tls=authority.client_context([], identity)).complete
    except OSError:
        return False


def bare(resource):
    return {key: value for key, value in resource.items() if key != "@type"}


def test_rotation_drops_no_connection(either_node, authority, blue):
    node = either_node
    first = certificate(authority.issue("0.test"))
    proxy = start_secure(node, authority, blue, sds_tls(node.source(SDS)), first)

    with Load(Site(proxy, node.address, tls=node.tls)) as load:
        for name in ["1.test", "2.test", "3.test"]:
            load.advance(5)
            node.push(certificate(authority.issue(name)))
            node.wait_for_certificate(name)
        load.advance(5)

    assert (load.failures, len(load.connections)) == ([], 4)
    proxy.wait_for_stats({"sds.cert.update_success": 4, "listener_manager.listener_modified": 0})


def test_a_key_that_does_not_match_is_refused(node, authority, blue):
    good = certificate(authority.issue("good.test"))
    proxy = start_secure(node, authority, blue, sds_tls(node.source(SDS)), good)
    bad = certificate(authority.issue("bad.test"))
    bad["tls_certificate"]["private_key"] = good["tls_certificate"]["private_key"]

    node.push(bad)

    assert "PRIVATE KEY" not in node.rejected(SDS) + proxy.log
    node.wait_for_certificate("good.test")
    proxy.wait_for_stats({"sds.cert.update_rejected": 1})


def test_a_listener_whose_secret_never_came_serves_nobody(node, authority, blue):
    tls = sds_tls(node.source(SDS) | {"initial_fetch_timeout": "0.2s"})
    start_secure(node, authority, blue, tls)

    assert not admits(node, authority, None)
    with pytest.raises(ConnectionError):
        fetch(node.address, Request())

    node.push(certificate(authority.issue("late.test")))
    node.wait_for("blue")


def test_the_authority_of_clients_is_rotated(node, authority, other_authority, blue):
    tls = config.downstream_tls(
        authority.issue("proxy.test"),
        require_client_certificate=True,
        validation_context_sds_secret_config=secret_from(node.source(SDS), "trust"),
    )
    old, new = authority.issue("client.test"), other_authority.issue("client.test")
    start_secure(node, authority, blue, tls, validation(config.trust(authority)))
    assert [admits(node, authority, client) for client in (old, new, None)] == [True, False, False]

    node.push(validation(config.trust(other_authority)))

    wait_until(lambda: admits(node, authority, new), "the new authority")
    assert not admits(node, authority, old)


def test_a_combined_validation_context_applies_both_parts(node, authority, other_authority, blue):
    combined = {
        "default_validation_context": {
            "match_typed_subject_alt_names": [config.alt_name("DNS", exact="friend.test")]
        },
        "validation_context_sds_secret_config": secret_from(node.source(SDS), "trust"),
    }
    tls = config.downstream_tls(
        authority.issue("proxy.test"),
        require_client_certificate=True,
        combined_validation_context=combined,
    )

    start_secure(node, authority, blue, tls, validation(config.trust(authority)))

    assert admits(node, authority, authority.issue("friend.test"))
    assert not admits(node, authority, authority.issue("stranger.test"))
    assert not admits(node, authority, other_authority.issue("friend.test"))


@pytest.fixture
def secure(rig, authority):
    """A backend that answers with the client's name, and keeps no connection."""
    return rig.backend(
        handler=lambda seen: Response(
            headers={"connection": "close"}, body=seen.peer.names[0].encode()
        ),
        tls=authority.issue("backend.test").server_context(clients=authority),
    )


def secure_cluster(source, backend):
    tls = config.upstream_tls(
        sni="backend.test",
        tls_certificate_sds_secret_configs=[secret_from(source)],
        validation_context_sds_secret_config=secret_from(source, "trust"),
    )
    return static_cluster(backend.address, tls=tls)


def test_a_cluster_s_secrets_are_rotated(either_node, authority, other_authority, secure):
    node = either_node
    node.push(node.listener(), routes(), secure_cluster(node.source(SDS), secure))
    node.push(certificate(authority.issue("one.test")), validation(config.trust(authority)))
    node.start()
    assert node.get().text == "one.test"

    node.push(certificate(authority.issue("two.test")))
    node.wait_for("two.test")

    node.push(validation(config.trust(other_authority)))
    node.wait_for(503)


def test_a_cluster_whose_trust_never_came_connects_to_nobody(node, authority, secure):
    source = node.source(SDS) | {"initial_fetch_timeout": "0.2s"}
    node.push(node.listener(), routes(), secure_cluster(source, secure))
    node.push(certificate(authority.issue("one.test")))
    node.start()

    assert (node.get().status, secure.requests) == (503, [])

    node.push(validation(config.trust(authority)))
    node.wait_for("one.test")


def test_a_static_secret(node, authority, blue):
    tls = config.downstream_tls(tls_certificate_sds_secret_configs=[{"name": "cert"}])
    secret = bare(certificate(authority.issue("static.test")))

    start_secure(node, authority, blue, tls, more={"static_resources": {"secrets": [secret]}})

    node.wait_for_certificate("static.test")
    assert node.get().text == "blue"


@pytest.mark.parametrize("watched_directory", [False, True])
def test_the_files_that_a_secret_names_are_watched(rig, authority, blue, watched_directory):
    volume, files = Volume(rig), Files(rig)

    def install(identity):
        volume.write({"tls.crt": identity.cert.read_text(), "tls.key": identity.key.read_text()})

    pair = {
        "certificate_chain": {"filename": str(volume.path / "tls.crt")},
        "private_key": {"filename": str(volume.path / "tls.key")},
    }
    if watched_directory:
        pair["watched_directory"] = {"path": str(volume.path)}
    secret = {"@type": SDS, "name": "cert", "tls_certificate": pair}
    install(authority.issue("one.test"))
    proxy = start_secure(files, authority, blue, sds_tls(files.source(SDS)), secret)
    client = files.connect()
    assert client.fetch(Request()).text == "blue"

    install(authority.issue("two.test"))
    files.wait_for_certificate("two.test")

    volume.write({"tls.key": "not a key"})
    wait_until(lambda: proxy.stats().get("sds.cert.key_rotation_failed"), "the refusal")
    files.wait_for_certificate("two.test")

    install(authority.issue("three.test"))
    files.wait_for_certificate("three.test")
    assert client.fetch(Request()).text == "blue"
