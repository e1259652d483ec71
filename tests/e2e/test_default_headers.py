"""The headers that the proxy adds, keeps and strips without being asked."""

import ipaddress
import uuid
from email.utils import parsedate_to_datetime

import pytest

from support import config
from support.message import Response

CLIENT = "203.0.113.7"
LOOPBACK_IS_INTERNAL = {"cidr_ranges": [{"address_prefix": "127.0.0.0", "prefix_len": 8}]}


@pytest.fixture(scope="module")
def shared_site(shared_rig):
    routes = [config.route("/2s", timeout="2s"), config.route("/0s", timeout="0s"), config.route()]
    return shared_rig.site(config.hcm(*routes))


@pytest.fixture
def site(shared_site):
    return shared_site.fresh()


def test_headers_added_to_a_request(site):
    headers = site.forwarded().headers

    assert headers.names() == {
        "host",
        "x-forwarded-proto",
        "x-request-id",
        "x-envoy-expected-rq-timeout-ms",
    }
    assert headers["x-forwarded-proto"] == "http"
    assert headers["x-envoy-expected-rq-timeout-ms"] == "15000"


def test_headers_added_to_a_response(site):
    headers = site.get().headers

    added = headers.names() - {"x-path", "content-length"}
    assert added == {"server", "date", "x-envoy-upstream-service-time"}
    assert headers["server"] == "envoy"
    assert headers["x-envoy-upstream-service-time"].isdigit()
    assert parsedate_to_datetime(headers["date"]).tzname() == "UTC"


def test_backends_date_stays_and_its_server_goes(site):
    date = "Sun, 06 Nov 1994 08:49:37 GMT"
    site.backend.handler = lambda _: Response(headers={"date": date, "server": "backend"})
    headers = site.get().headers

    assert (headers["date"], headers["server"]) == (date, "envoy")


def test_request_ids_are_distinct_uuids(site):
    ids = {site.forwarded().headers["x-request-id"] for _ in range(20)}

    assert len(ids) == 20
    assert all(str(uuid.UUID(text)) == text and uuid.UUID(text).version == 4 for text in ids)


def test_expected_timeout_follows_the_route(site):
    assert site.forwarded("/2s").headers["x-envoy-expected-rq-timeout-ms"] == "2000"
    assert "x-envoy-expected-rq-timeout-ms" not in site.forwarded("/0s").headers


def test_behind_another_proxy_its_headers_are_kept(site):
    sent = {"x-forwarded-for": CLIENT, "x-forwarded-proto": "https", "x-request-id": "mine"}
    headers = site.forwarded(headers=sent).headers

    assert {name: headers[name] for name in sent} == sent
    assert not headers.names() & {"x-envoy-internal", "x-envoy-external-address"}


@pytest.mark.parametrize("sent", [{}, {"x-forwarded-for": "10.0.0.1"}], ids=["direct", "private"])
def test_nobody_is_internal_by_default(site, sent):
    claims = {"x-envoy-internal": "true", "x-envoy-upstream-rq-timeout-ms": "7000"}
    headers = site.forwarded(headers=sent | claims).headers

    assert not headers.names() & claims.keys()
    assert headers["x-envoy-expected-rq-timeout-ms"] == "15000"


def test_at_the_edge_the_peer_is_the_client(rig):
    site = rig.site(config.hcm(use_remote_address=True))
    # For a loopback peer Envoy writes the machine's own address, so only the form is fixed.
    peer = ipaddress.ip_address(site.forwarded().headers["x-forwarded-for"])

    sent = {"x-forwarded-for": CLIENT, "x-forwarded-proto": "https", "x-request-id": "mine"}
    headers = site.forwarded(headers=sent).headers
    assert headers["x-forwarded-for"] == f"{CLIENT},{peer}"
    assert headers["x-envoy-external-address"] == "127.0.0.1"
    assert headers["x-forwarded-proto"] == "http"
    assert headers["x-request-id"] != "mine"


def test_trusted_hops(rig):
    site = rig.site(config.hcm(use_remote_address=True, xff_num_trusted_hops=1))
    sent = {"x-forwarded-for": f"198.51.100.1, {CLIENT}", "x-forwarded-proto": "https"}
    headers = site.forwarded(headers=sent).headers

    assert headers["x-envoy-external-address"] == CLIENT
    assert headers["x-forwarded-proto"] == "https"
    assert site.forwarded().headers["x-envoy-external-address"] == "127.0.0.1"


def test_internal_peer_at_the_edge(rig):
    manager = config.hcm(use_remote_address=True, internal_address_config=LOOPBACK_IS_INTERNAL)
    site = rig.site(manager)

    headers = site.forwarded(headers={"x-request-id": "mine"}).headers
    assert (headers["x-envoy-internal"], headers["x-request-id"]) == ("true", "mine")
    assert "x-envoy-external-address" not in headers
    assert "x-envoy-internal" not in site.forwarded(headers={"x-forwarded-for": CLIENT}).headers


def test_internal_client_behind_another_proxy(rig):
    site = rig.site(config.hcm(internal_address_config=LOOPBACK_IS_INTERNAL))

    def is_internal(headers):
        return "x-envoy-internal" in site.forwarded(headers=headers).headers

    assert is_internal({"x-forwarded-for": "127.0.0.5"})
    assert not is_internal({"x-forwarded-for": "127.0.0.5, 127.0.0.6"})
    assert not is_internal({})


def test_defaults_can_be_turned_off(rig):
    router = config.router(suppress_envoy_headers=True)
    site = rig.site(config.hcm(filters=[router], generate_request_id=False, server_name="custom"))
    response = site.get()

    assert site.backend.last.headers.names() == {"host", "x-forwarded-proto"}
    assert response.headers["server"] == "custom"
    assert "x-envoy-upstream-service-time" not in response.headers
