"""ORIGINAL_DST clusters, their listener filter, and the destination guard."""

import ctypes
import os
import socket
import subprocess
from contextlib import closing

import pytest

from support import config
from support.discovery import reload, reload_under_load
from support.http1 import Http1Client
from support.message import Request
from support.plugins import wait_until_drained
from support.wait import DEADLINE

HEADER = "x-envoy-original-dst-host"
CLONE_NEWNET = 0x40000000
SERVER_IP, CLIENT_IP = "192.0.2.10", "192.0.2.20"


def cluster(**options):
    return {
        "name": "backend",
        "type": "ORIGINAL_DST",
        "lb_policy": "CLUSTER_PROVIDED",
        "original_dst_lb_config": options,
    }


def serve(rig, args, **options):
    return rig.serve(config.hcm(), cluster(use_http_header=True, **options), args=args)


@pytest.fixture
def namespace():
    """Moves this thread, and all that it starts, into a network namespace of its own."""
    libc = ctypes.CDLL(None, use_errno=True)
    with open("/proc/thread-self/ns/net") as home:
        if os.geteuid() != 0 or libc.unshare(CLONE_NEWNET) != 0:
            pytest.skip("making a network namespace needs root")
        try:
            subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
            for ip in [SERVER_IP, CLIENT_IP]:
                subprocess.run(["ip", "address", "add", ip, "dev", "lo"], check=True)
            yield
        finally:
            assert libc.setns(home.fileno(), CLONE_NEWNET) == 0


def redirecting_proxy(rig):
    address = rig.address()
    restore = config.extension(
        "envoy.filters.listener.original_dst", "filters.listener.original_dst.v3.OriginalDst"
    )
    listener = config.listener(address, config.chain(config.hcm()), listener_filters=[restore])
    rules = f"""table ip test {{
        chain out {{
            type nat hook output priority -100
            ip saddr {CLIENT_IP} ip protocol tcp redirect to :{address.port}
        }}
    }}"""
    subprocess.run(["nft", "-f", "-"], input=rules, text=True, check=True)
    return rig.proxy([listener], [cluster()])


def get_as_client(address):
    sock = socket.create_connection(address.native, DEADLINE, source_address=(CLIENT_IP, 0))
    with closing(Http1Client(sock)) as client:
        return client.fetch(Request("GET", "/"))


def test_redirected_connections_go_where_they_were_going(namespace, rig):
    backends = [rig.backend(host=SERVER_IP) for _ in range(2)]
    redirecting_proxy(rig)
    for backend in backends:
        assert get_as_client(backend.address).status == 200
        assert [seen.headers["x-forwarded-proto"] for seen in backend.requests] == ["http"]


@pytest.mark.plugins
def test_redirects_work_across_reloads_of_the_listener_filter(namespace, rig):
    backend = rig.backend(host=SERVER_IP)
    proxy = redirecting_proxy(rig)
    for _ in range(3):
        reload(proxy, "original_dst_listener")
        assert get_as_client(backend.address).status == 200
    assert proxy.stats()["cluster.backend.upstream_cx_total"] == 1
    wait_until_drained(proxy)


def test_header_chooses_the_destination(rig, allow_loopback):
    site = serve(rig, allow_loopback)
    for backend in [rig.backend(), rig.backend()]:
        assert site.get(headers={HEADER: str(backend.address)}).status == 200
        assert len(backend.requests) == 1
    assert site.get().status == 503
    for bad in ["app.test:80", "/a/socket", "127.0.0.1:99999"]:
        assert site.get(headers={HEADER: bad}).status == 503
    site.proxy.wait_for_stats({"cluster.backend.original_dst_host_invalid": 3})


def test_header_name_and_port_override(rig, allow_loopback):
    port = rig.backend().address.port
    site = serve(rig, allow_loopback, http_header_name="x-to", upstream_port_override=port)
    assert site.get(headers={"x-to": str(rig.address())}).status == 200


def test_header_is_ignored_unless_enabled(rig, allow_loopback):
    site = rig.serve(config.hcm(), cluster(), args=allow_loopback)
    assert site.get(headers={HEADER: str(rig.backend().address)}).status == 503


@pytest.mark.differs
def test_loopback_is_refused_by_default(rig):
    backend = rig.backend()
    site = serve(rig, [])
    for spelling in ["127.0.0.1", "0.0.0.0", "[::ffff:127.0.0.1]"]:
        assert site.get(headers={HEADER: f"{spelling}:{backend.address.port}"}).status == 403
    assert not backend.peers


@pytest.mark.differs
def test_own_listener_and_admin_are_refused_even_if_loopback_is_allowed(rig, allow_loopback):
    site = serve(rig, allow_loopback)
    for own in [site.address, site.proxy.admin_address]:
        assert site.get("/ready", headers={HEADER: str(own)}).status == 403


@pytest.mark.plugins
def test_reload_under_load_keeps_connections(rig, allow_loopback):
    backend = rig.backend()
    request = Request("GET", "/", headers={HEADER: str(backend.address)})
    reload_under_load(serve(rig, allow_loopback), "original_dst_cluster", request)
    assert not any(peer.closed for peer in backend.peers)
