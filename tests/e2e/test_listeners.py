"""Address families, the choice of codec, and the choice of filter chain."""

from contextlib import closing

import pytest

from support import config
from support.certs import peer_names
from support.client import connect, fetch
from support.http1 import Http1Wire
from support.message import Request
from support.net import dial, has_ipv6
from support.rig import LOOPBACK, UNIX

IPV6 = pytest.param("::1", marks=pytest.mark.skipif(not has_ipv6(), reason="no IPv6 loopback"))


@pytest.mark.parametrize("host", [LOOPBACK, IPV6, UNIX])
def test_address_families_on_both_sides(rig, host):
    address, backend = rig.address(host), rig.backend(host=host)
    listener = config.listener(address, config.chain(config.hcm()))
    rig.proxy([listener], [config.cluster(backend.address)], workers=2)

    for protocol in ["h1", "h2"] * 4:
        assert fetch(address, Request("POST", body=b"hello"), protocol).text == "hello"


def test_listener_as_the_backend_of_another(rig):
    front, back = rig.address(), rig.address()
    listeners = [
        config.listener(front, config.chain(config.hcm()), name="front"),
        config.listener(back, config.chain(config.hcm(config.direct("back"))), name="back"),
    ]
    rig.proxy(listeners, [config.cluster(back)])

    assert fetch(front, Request()).text == "back"


def test_preface_that_arrives_in_pieces(rig):
    site = rig.serve(config.hcm(config.direct("ok")))
    client = site.connect("h2")
    opening = client.h2.data_to_send()
    client.sock.sendall(opening[:16])
    assert site.get().text == "ok"  # The only worker has read the first piece by now.
    client.sock.sendall(opening[16:])

    assert client.fetch(Request()).text == "ok"


@pytest.mark.parametrize(
    ("codec", "spoken", "other"), [("HTTP1", "h1", "h2"), ("HTTP2", "h2", "h1")]
)
def test_fixed_codec_speaks_nothing_else(rig, codec, spoken, other):
    site = rig.site(config.hcm(codec_type=codec))
    wire = rig.enter_context(closing(Http1Wire(dial(site.address))))
    wire.send(b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" if other == "h2" else b"GET / HTTP/1.1\r\n\r\n")
    wire.read_to_end()

    assert site.fetch(Request(path="/spoken"), spoken).status == 200
    assert [seen.path for seen in site.backend.requests] == ["/spoken"]


def answering(name, tls=None, **match):
    fields = {"filter_chain_match": match} if match else {}
    return config.chain(config.hcm(config.direct(name)), tls, name=name, **fields)


def start_inspecting(rig, *chains, **fields):
    address = rig.address()
    filters = [config.tls_inspector()]
    rig.proxy([config.listener(address, *chains, listener_filters=filters, **fields)])
    return address


@pytest.fixture(scope="module")
def by_server_name(shared_rig):
    def tls(name):
        return config.downstream_tls(shared_rig.authority.issue(name))

    return start_inspecting(
        shared_rig,
        answering("*.example.test", tls("*.example.test"), server_names=["*.example.test"]),
        answering("a.example.test", tls("a.example.test"), server_names=["a.example.test"]),
        answering("*.b.example.test", tls("*.b.example.test"), server_names=["*.b.example.test"]),
        default_filter_chain=answering("default.test", tls("default.test")),
    )


@pytest.mark.parametrize(
    ("sni", "chain"),
    [
        ("a.example.test", "a.example.test"),
        ("A.Example.Test", "a.example.test"),
        ("b.example.test", "*.example.test"),
        ("x.y.example.test", "*.example.test"),
        ("x.b.example.test", "*.b.example.test"),
        ("example.test", "default.test"),
        (None, "default.test"),
    ],
)
def test_most_specific_server_name_wins(by_server_name, authority, sni, chain):
    with closing(connect(by_server_name, "h1", authority.client_context(), sni)) as client:
        assert peer_names(client.sock) == [chain]
        assert client.fetch(Request()).text == chain


def test_connection_that_matches_no_chain_is_closed(rig, authority):
    tls = config.downstream_tls(authority.issue("a.test"))
    address = start_inspecting(rig, answering("a", tls, server_names=["a.test"]))

    with pytest.raises(OSError, match=r"EOF|reset"):
        dial(address, authority.client_context(), "b.test")
    assert fetch(address, Request(), "h1", authority.client_context(), "a.test").text == "a"


def test_plain_and_tls_on_one_port(rig, authority):
    tls = config.downstream_tls(authority.issue("a.test"), alpn_protocols=["h2", "http/1.1"])
    address = start_inspecting(
        rig,
        answering("plain", transport_protocol="raw_buffer"),
        answering("tls", tls, transport_protocol="tls"),
        answering("tls h2", tls, transport_protocol="tls", application_protocols=["h2"]),
    )

    assert fetch(address, Request()).text == "plain"
    assert fetch(address, Request(), "h2").text == "plain"
    assert fetch(address, Request(), "h1", authority.client_context(["http/1.1"])).text == "tls"
    assert fetch(address, Request(), "h2", authority.client_context(["h2"])).text == "tls h2"


def test_chain_chosen_by_source_address(rig):
    def from_range(prefix, length):
        return {"source_prefix_ranges": [{"address_prefix": prefix, "prefix_len": length}]}

    address = rig.address()
    chains = [
        answering("wide", **from_range("127.0.0.0", 8)),
        answering("narrow", **from_range("127.0.0.0", 24)),
        answering("elsewhere", **from_range("127.9.9.9", 32)),
    ]
    rig.proxy([config.listener(address, *chains)])

    assert fetch(address, Request()).text == "narrow"
