"""Expect: 100-continue when it is proxied, other interim responses, and the case of names."""

from contextlib import closing

import pytest

from support import config
from support.client import PROTOCOLS
from support.http1 import Http1Wire
from support.message import Request, Response
from support.net import dial
from support.variants import Variants

EXPECTING = {"expect": "100-continue", "content-length": "2"}
CONTINUE = b"HTTP/1.1 100 Continue\r\n\r\n"

PROPER = {"header_key_format": {"proper_case_words": {}}}


def preserving(**fields):
    message = "http.header_formatters.preserve_case.v3.PreserveCaseFormatterConfig"
    formatter = config.extension("preserve_case", message, **fields)
    return {"header_key_format": {"stateful_formatter": formatter}}


def deliberate(wire):
    """Asks for the body, unless the path says otherwise."""
    request = wire.read_request_head()
    closing_header = {"connection": "close", "x-expect": request.headers.get("expect") or ""}
    if request.path == "/refuse":
        wire.send_response(Response(417, headers=closing_header))
    else:
        hints = b"HTTP/1.1 103 Early Hints\r\nlink: </a>\r\n\r\n"
        wire.send({"/twice": CONTINUE * 2, "/hints": hints}.get(request.path, CONTINUE))
        body = bytes(wire.read_body(request).body)
        wire.send_response(Response(headers=closing_header, body=body))
    wire.read_to_end()


def read_head(wire):
    head = b""
    while not head.endswith(b"\r\n\r\n") and (byte := wire.read_exactly(1)):
        head += byte
    return head


def reflect(wire):
    """Returns the request's head as the body."""
    head = read_head(wire)
    wire.send(b"HTTP/1.1 200 Fine Thanks\r\nx-REPLY-key: 1\r\nConnection: close\r\n")
    wire.send(b"content-length: %d\r\n\r\n%b" % (len(head), head))


@pytest.fixture(scope="module")
def sites(shared_rig):
    mirror = shared_rig.raw_backend(reflect).address
    cases = {
        "lower": {},
        "proper": PROPER,
        "preserve": preserving(),
        "phrase": preserving(forward_reason_phrase=True),
        "mixed": preserving(formatter_type_on_envoy_headers="PROPER_CASE"),
    }
    managers = {
        name: config.hcm(config.route(cluster=name), http_protocol_options=options)
        for name, options in cases.items()
    }
    clusters = [
        config.cluster(mirror, name=name, http=config.speaks("h1", **options))
        for name, options in cases.items()
    ]
    managers["proxied"] = config.hcm(config.route(cluster="deliberate"), proxy_100_continue=True)
    managers["local"] = config.hcm()
    managers["relative"] = config.hcm(http_protocol_options={"allow_absolute_url": False})
    managers["ignoring"] = config.hcm(
        http_protocol_options={"ignore_http_11_upgrade": [{"prefix": "TLS/"}]}
    )
    clusters.append(config.cluster(shared_rig.raw_backend(deliberate).address, name="deliberate"))
    return Variants(shared_rig, managers, *clusters)


@pytest.mark.parametrize("path", ["/", "/twice"])
def test_backend_says_continue(sites, path):
    client = sites["proxied"].connect()
    client.start(Request("POST", path, headers=EXPECTING))
    assert client.read_response_head().status == 100
    client.send(b"hi")
    response = client.finish()

    assert (response.informational, response.text) == ([], "hi")
    assert response.headers["x-expect"] == "100-continue"


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_backend_refuses_the_body(sites, protocol):
    body = b"" if protocol == "h1" else iter(bytes, None)
    request = Request("POST", "/refuse", headers=EXPECTING, body=body)
    response = sites["proxied"].fetch(request, protocol)

    assert (response.informational, response.status) == ([], 417)


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_early_hints_are_proxied(sites, protocol):
    response = sites["proxied"].fetch(Request(path="/hints"), protocol)

    assert (response.informational, response.status) == ([103], 200)


def test_expectation_is_matched_in_any_case_and_consumed(sites):
    request = Request("POST", headers={"expect": "100-Continue"}, body=b"hi")

    assert sites["local"].fetch(request).informational == [100]
    assert "expect" not in sites.backend.last.headers


def test_absolute_urls_can_be_refused(sites):
    assert sites["relative"].get("http://a.test/").status == 404


def test_upgrades_can_be_ignored(sites):
    headers = {"connection": "upgrade", "upgrade": "TLS/1.2"}

    assert "upgrade" not in sites["ignoring"].forwarded(headers=headers).headers
    assert sites["local"].get(headers=headers).status == 403


def exchange(site):
    """The heads that the backend and the client received, as lines."""
    with closing(Http1Wire(dial(site.address))) as wire:
        wire.send(b"GET / HTTP/1.1\r\nHOST: a\r\nx-SENT-key: 1\r\nConnection: close\r\n\r\n")
        response = read_head(wire)
        return read_head(wire).decode().splitlines(), response.decode().splitlines()


@pytest.mark.parametrize(
    ("name", "upstream", "downstream"),
    [
        ("lower", {"host", "x-sent-key", "x-request-id"}, {"x-reply-key", "server"}),
        ("proper", {"Host", "X-Sent-Key", "X-Request-Id"}, {"X-Reply-Key", "Server"}),
        ("preserve", {"HOST", "x-SENT-key", "x-request-id"}, {"x-REPLY-key", "server"}),
        ("mixed", {"HOST", "x-SENT-key", "X-Request-Id"}, {"x-REPLY-key", "Server"}),
    ],
)
def test_case_of_names(sites, name, upstream, downstream):
    request, response = exchange(sites[name])

    assert upstream <= {line.partition(":")[0] for line in request}
    assert downstream <= {line.partition(":")[0] for line in response}


@pytest.mark.parametrize(("name", "phrase"), [("preserve", "OK"), ("phrase", "Fine Thanks")])
def test_reason_phrase(sites, name, phrase):
    assert exchange(sites[name])[1][0] == f"HTTP/1.1 200 {phrase}"
