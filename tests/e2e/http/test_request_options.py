"""The connection manager's options for request ids, addresses, paths, hosts and its own name."""

import uuid

import pytest

from support import config
from support.client import PROTOCOLS
from support.message import Request, Response
from support.variants import INTERNAL, Variants

CLIENT = "203.0.113.7"
EDGE = {"use_remote_address": True}

VARIANTS = {
    "default": {},
    "edge": EDGE,
    "internal": INTERNAL,
    "keep_id": EDGE | {"preserve_external_request_id": True},
    "echo_id": {"always_set_request_id_in_response": True},
    "no_id": EDGE | {"generate_request_id": False},
    "skip_xff": EDGE | {"skip_xff_append": True},
    "two_hops": {"xff_num_trusted_hops": 2},
    "port": EDGE | {"append_x_forwarded_port": True},
    "scheme": {"scheme_header_transformation": {"scheme_to_overwrite": "https"}},
    "any_port": {"strip_any_host_port": True},
    "own_port": {"strip_matching_host_port": True},
    "dot": {"strip_trailing_host_dot": True},
    "via": {"via": "1.1 edge"},
    **{
        action: {"path_with_escaped_slashes_action": action, "normalize_path": True}
        for action in [
            "KEEP_UNCHANGED",
            "REJECT_REQUEST",
            "UNESCAPE_AND_REDIRECT",
            "UNESCAPE_AND_FORWARD",
        ]
    },
    **{
        f"_{action}": {"common_http_protocol_options": {"headers_with_underscores_action": action}}
        for action in ["REJECT_REQUEST", "DROP_HEADER"]
    },
    **{
        action: {"server_header_transformation": action, "server_name": "edge"}
        for action in ["OVERWRITE", "APPEND_IF_ABSENT", "PASS_THROUGH"]
    },
}


@pytest.fixture(scope="module")
def shared_sites(shared_rig):
    client = config.header("x-client", "%DOWNSTREAM_REMOTE_ADDRESS_WITHOUT_PORT%")
    table = {
        "virtual_hosts": [config.virtual_host("all", ["*"], config.route())],
        "internal_only_headers": ["x-secret"],
        "request_headers_to_add": [client],
    }
    managers = {name: config.hcm(route_config=table, **more) for name, more in VARIANTS.items()}
    return Variants(shared_rig, managers)


@pytest.fixture
def sites(shared_sites):
    return shared_sites.fresh()


def test_external_request_id_can_be_preserved(sites):
    site = sites["keep_id"]

    assert site.forwarded(headers={"x-request-id": "mine"}).headers["x-request-id"] == "mine"
    assert uuid.UUID(site.forwarded().headers["x-request-id"]).version == 4


def test_request_id_in_the_response(sites):
    response = sites["echo_id"].get()

    assert response.headers["x-request-id"] == sites.backend.last.headers["x-request-id"]


def test_request_id_is_left_alone_when_none_is_generated(sites):
    seen = sites["no_id"].forwarded(headers={"x-request-id": "mine"})

    assert seen.headers["x-request-id"] == "mine"


def test_skip_xff_append(sites):
    assert "x-forwarded-for" not in sites["skip_xff"].forwarded().headers
    seen = sites["skip_xff"].forwarded(headers={"x-forwarded-for": CLIENT})
    assert seen.headers["x-forwarded-for"] == CLIENT


@pytest.mark.parametrize(
    ("name", "sent", "client"),
    [
        ("default", f"198.51.100.1, {CLIENT}", CLIENT),
        ("default", "2001:db8::1", "2001:db8::1"),
        ("default", f"{CLIENT}, junk", "127.0.0.1"),
        ("edge", CLIENT, "127.0.0.1"),
        ("two_hops", f"198.51.100.1,{CLIENT}, 198.51.100.2 ,198.51.100.3", CLIENT),
        ("two_hops", f"{CLIENT}, 198.51.100.2", "127.0.0.1"),
    ],
)
def test_client_address(sites, name, sent, client):
    assert sites[name].forwarded(headers={"x-forwarded-for": sent}).headers["x-client"] == client


def test_x_forwarded_port(sites):
    seen = sites["port"].forwarded(headers={"x-forwarded-port": "1"})

    assert seen.headers["x-forwarded-port"] == str(sites["port"].address.port)


def test_scheme_can_be_overwritten(sites):
    assert sites["scheme"].forwarded().headers["x-forwarded-proto"] == "https"


@pytest.mark.parametrize(
    "name",
    [
        "x-secret",
        "x-envoy-downstream-service-cluster",
        "x-envoy-downstream-service-node",
        "x-envoy-force-trace",
        "x-envoy-ip-tags",
        "x-envoy-original-url",
        "x-envoy-original-path",
    ],
)
def test_headers_that_only_insiders_may_send(sites, name):
    assert name not in sites["edge"].forwarded(headers={name: "1"}).headers
    assert name in sites["internal"].forwarded(headers={name: "1"}).headers


def test_outsiders_cannot_claim_an_external_address(sites):
    seen = sites["edge"].forwarded(headers={"x-envoy-external-address": CLIENT})

    assert seen.headers["x-envoy-external-address"] == "127.0.0.1"


@pytest.mark.parametrize(
    ("name", "sent", "seen"),
    [
        ("any_port", "a.test:1", "a.test"),
        ("any_port", "[::1]:1", "[::1]"),
        ("any_port", "[::1]", "[::1]"),
        ("own_port", "a.test:1", "a.test:1"),
        ("own_port", "a.test:PORT", "a.test"),
        ("dot", "a.test.", "a.test"),
        ("dot", "a.test.:1", "a.test:1"),
        ("default", "A.test.:1", "A.test.:1"),
    ],
)
def test_host(sites, name, sent, seen):
    authority = sent.replace("PORT", str(sites[name].address.port))

    assert sites[name].forwarded(authority=authority).authority == seen


@pytest.mark.parametrize(
    ("action", "seen"),
    [("KEEP_UNCHANGED", "/a%2f..%5Cb%20?%2F"), ("UNESCAPE_AND_FORWARD", "/b%20?%2F")],
)
def test_escaped_slashes_forwarded(sites, action, seen):
    assert sites[action].forwarded("/a%2f..%5Cb%20?%2F").path == seen


def test_escaped_slashes_rejected(sites):
    site = sites["REJECT_REQUEST"]

    assert [site.get(path).status for path in ["/a%2Fb", "/a%5cb", "/a?%2F"]] == [400, 400, 200]
    site.proxy.wait_for_stats({"http.REJECT_REQUEST.downstream_rq_failed_path_normalization": 2})


def test_escaped_slashes_redirected(sites):
    site = sites["UNESCAPE_AND_REDIRECT"]
    response = site.get("/a%2F..%2Fb?%2F")

    assert (response.status, response.headers["location"]) == (307, "/b?%2F")
    grpc = Request("POST", "/a%2Fb", headers={"content-type": "application/grpc"})
    assert site.fetch(grpc, "h2").headers["grpc-status"] == "13"


def test_fragment_is_rejected(sites):
    assert sites["default"].get("/a#b").status == 400


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_underscores(sites, protocol):
    request = Request(headers={"x_a": "1", "x-b": "_"})

    for name, kept in [("default", {"x_a", "x-b"}), ("_DROP_HEADER", {"x-b"})]:
        assert sites[name].fetch(request, protocol).status == 200
        assert sites.backend.last.headers.names() & {"x_a", "x-b"} == kept
    response = sites["_REJECT_REQUEST"].fetch(request, protocol)
    assert response.status == 400 if protocol == "h1" else response.aborted


@pytest.mark.parametrize(
    ("action", "given", "absent"),
    [
        ("OVERWRITE", "edge", "edge"),
        ("APPEND_IF_ABSENT", "app", "edge"),
        ("PASS_THROUGH", "app", None),
    ],
)
def test_server_header(sites, action, given, absent):
    assert sites[action].get().headers.get("server") == absent
    sites.backend.handler = lambda _: Response(headers={"server": "app"})
    assert sites[action].get().headers["server"] == given


def test_via(sites):
    sites.backend.handler = lambda _: Response(headers={"via": "1.1 app"})
    response = sites["via"].get(headers={"via": "1.1 client"})

    assert sites.backend.last.headers["via"].replace(", ", ",") == "1.1 client,1.1 edge"
    assert response.headers["via"].replace(", ", ",") == "1.1 app,1.1 edge"
