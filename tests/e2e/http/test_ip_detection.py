"""A connection manager's original_ip_detection_extensions."""

import pytest

from support import config
from support.variants import Variants

PEER = "127.0.0.1"
XFF = "x-forwarded-for"


def ranges(*networks):
    return [{"address_prefix": network, "prefix_len": 8} for network in networks]


def xff(**fields):
    return config.extension("xff", "http.original_ip_detection.xff.v3.XffConfig", **fields)


def custom(**fields):
    message = "http.original_ip_detection.custom_header.v3.CustomHeaderConfig"
    return config.extension("custom", message, header_name="X-Real-IP", **fields)


DETECTORS = {
    "last": [xff()],
    "hop": [xff(xff_num_trusted_hops=1, skip_xff_append=False)],
    "ranges": [xff(xff_trusted_cidrs={"cidrs": ranges("127.0.0.0", "10.0.0.0")})],
    "peer_range": [xff(xff_trusted_cidrs={"cidrs": ranges("127.0.0.0")})],
    "far_ranges": [xff(xff_trusted_cidrs={"cidrs": ranges("10.0.0.0")})],
    "header": [custom()],
    "trusted": [custom(allow_extension_to_set_address_as_trusted=True)],
    "both": [custom(), xff()],
    "strict": [custom(reject_with_status={"code": "Unauthorized"})],
    "odd_status": [custom(reject_with_status={"code": "OK"})],
}


@pytest.fixture(scope="module")
def sites(shared_rig):
    client = config.header("x-client", "%DOWNSTREAM_REMOTE_ADDRESS_WITHOUT_PORT%")
    route = config.route() | {"request_headers_to_add": [client]}
    internal = {"cidr_ranges": ranges("10.0.0.0")}
    managers = {
        name: config.hcm(
            route, original_ip_detection_extensions=detectors, internal_address_config=internal
        )
        for name, detectors in DETECTORS.items()
    }
    return Variants(shared_rig, managers)


@pytest.mark.parametrize(
    ("variant", "headers", "client", "internal"),
    [
        ("last", {}, PEER, False),
        ("last", {XFF: "10.0.0.1"}, "10.0.0.1", True),
        ("last", {XFF: "192.0.2.1, 10.0.0.1"}, "10.0.0.1", False),
        ("hop", {XFF: "192.0.2.1, 192.0.2.2, 192.0.2.3"}, "192.0.2.2", False),
        ("hop", {XFF: "192.0.2.1"}, PEER, False),
        ("ranges", {XFF: "192.0.2.1, 192.0.2.2, 10.0.0.1"}, "192.0.2.2", False),
        ("ranges", {XFF: "10.0.0.2, 10.0.0.1"}, "10.0.0.2", False),
        ("ranges", {XFF: "10.0.0.1"}, "10.0.0.1", True),
        ("ranges", {XFF: "192.0.2.1, junk, 10.0.0.1"}, PEER, False),
        ("peer_range", {XFF: "10.0.0.1"}, "10.0.0.1", True),
        ("far_ranges", {XFF: "192.0.2.1"}, PEER, False),
        ("header", {"x-real-ip": "10.0.0.1"}, "10.0.0.1", False),
        ("header", {XFF: "192.0.2.1"}, PEER, False),
        ("trusted", {"x-real-ip": "10.0.0.1"}, "10.0.0.1", True),
        ("both", {"x-real-ip": "2001:db8::1", XFF: "192.0.2.1"}, "2001:db8::1", False),
        ("both", {"x-real-ip": "junk", XFF: "192.0.2.1"}, "192.0.2.1", False),
        ("strict", {"x-real-ip": "192.0.2.1"}, "192.0.2.1", False),
    ],
)
def test_client_is_detected(sites, variant, headers, client, internal):
    seen = sites[variant].forwarded(headers=headers).headers

    assert (seen["x-client"], "x-envoy-internal" in seen) == (client, internal)


@pytest.mark.parametrize(("variant", "added"), [("last", 0), ("hop", 1), ("header", 0)])
def test_peer_is_appended_only_on_request(sites, variant, added):
    seen = sites[variant].forwarded(headers={XFF: "192.0.2.1", "x-real-ip": "192.0.2.2"})

    # For a loopback peer, Envoy writes the machine's own address.
    first, *rest = seen.headers[XFF].split(",")
    assert (first, len(rest)) == ("192.0.2.1", added)


@pytest.mark.parametrize(("variant", "status"), [("strict", 401), ("odd_status", 403)])
def test_request_without_the_header_is_refused(sites, variant, status):
    assert sites[variant].get().status == status
