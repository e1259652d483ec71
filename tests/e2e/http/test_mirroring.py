"""Copies of requests, sent to a second cluster whose answers are ignored."""

import pytest

from support import config
from support.backend import Fault
from support.config import route
from support.message import KIB, Request, Response
from support.variants import serve
from support.wait import wait_until


def mirror(*policies):
    return {"request_mirror_policies": list(policies)}


def percent(numerator):
    return {"cluster": "mirror", "runtime_fraction": {"default_value": {"numerator": numerator}}}


@pytest.fixture(scope="module")
def shared_shadow(shared_rig):
    return shared_rig.backend()


@pytest.fixture(scope="module")
def shared_site(shared_rig, shared_shadow):
    plain = {"cluster": "mirror"}
    same_host = plain | {"disable_shadow_host_suffix_append": True}
    routes = [
        route("/never", **mirror(percent(0))),
        route("/same-host", **mirror(same_host)),
        route("/twice", **mirror(percent(100), same_host)),
        route("/header", **mirror({"cluster_header": "x-mirror"})),
        route("/refused", **mirror({"cluster": "refused"})),
        route("/old", prefix_rewrite="/new")
        | {"request_headers_to_add": [config.header("x-added", "1")]},
        route(),
    ]
    hosts = [
        config.virtual_host("own", ["*"], *routes, **mirror(plain)),
        config.virtual_host("inheriting", ["table.test"], route()),
    ]
    return serve(
        shared_rig,
        config.hcm(route_config={"virtual_hosts": hosts, **mirror(same_host)}),
        config.cluster(shared_shadow.address, name="mirror"),
        config.cluster(shared_rig.address(), name="refused"),
    )


@pytest.fixture
def site(shared_site):
    return shared_site.fresh()


@pytest.fixture
def shadow(shared_shadow):
    shared_shadow.forget()
    return shared_shadow


def copies(shadow, count=1):
    wait_until(lambda: sum(seen.complete for seen in shadow.requests) >= count, "the copies")
    return shadow.requests


@pytest.mark.parametrize("body", [b"", b"sized", [b"x" * (64 * KIB)] * 4], ids=len)
def test_copy_has_the_whole_request(site, shadow, body):
    shadow.handler = lambda _: Response(500)
    response = site.fetch(Request("POST", "/a?q", headers={"x-key": "1"}, body=body))
    (copy,) = copies(shadow)

    assert (response.status, response.digest) == (200, copy.digest)
    assert (copy.method, copy.path, copy.headers["x-key"]) == ("POST", "/a?q", "1")
    assert copy.headers["x-request-id"] == site.backend.last.headers["x-request-id"]


@pytest.mark.parametrize(
    ("host", "path", "marked"),
    [
        ("a.test", "/", "a.test-shadow"),
        ("a.test:81", "/", "a.test-shadow:81"),
        ("a.test", "/same-host", "a.test"),
        ("table.test", "/", "table.test"),
    ],
)
def test_host_of_the_copy(site, shadow, host, path, marked):
    assert site.forwarded(path, authority=host).authority == host
    assert copies(shadow)[0].authority == marked


def test_copy_is_made_after_the_routes_changes(site, shadow):
    site.forwarded("/old")
    (copy,) = copies(shadow)

    assert (copy.path, copy.headers["x-added"]) == ("/new", "1")


def test_each_policy_makes_a_copy(site, shadow):
    site.forwarded("/twice")

    assert {copy.authority for copy in copies(shadow, 2)} == {"proxy.test", "proxy.test-shadow"}


def test_requests_that_are_not_copied(site, shadow):
    for path in ["/never", "/header", "/refused"]:
        site.forwarded(path)
    site.forwarded("/header/unknown", headers={"x-mirror": "unknown"})
    site.forwarded("/header/known", headers={"x-mirror": "mirror"})

    assert [copy.path for copy in copies(shadow)] == ["/header/known"]


def test_silent_mirror_delays_nothing(site, shadow):
    shadow.handler = lambda _: Fault.HANG

    assert site.fetch(Request("POST", body=b"hi")).text == "hi"
    assert not copies(shadow)[0].cancelled


def test_abandoned_upload_is_not_completed_at_the_mirror(site, shadow):
    client = site.connect()
    client.start(Request("POST", headers={"content-length": "9"}, body=[b"part"]))
    shadow.wait_for_requests(1)
    client.close()

    wait_until(lambda: shadow.last.ended, "the end of the copy")
    assert shadow.last.aborted
