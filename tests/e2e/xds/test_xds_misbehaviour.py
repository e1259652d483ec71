"""A control plane that does what go-control-plane never would."""

import queue
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import grpc
import pytest

from support import config
from support.message import Response
from support.resources import CDS, LDS
from support.wait import DEADLINE, wait_until
from support.xds import grpc_source

SERVICE = "envoy.service.discovery.v3.AggregatedDiscoveryService"
CLUSTERS = "cluster_manager.active_clusters"

# The numbers of the fields of DiscoveryRequest and DeltaDiscoveryRequest.
VERSION, NODE, TYPE_URL, NONCE, ERROR = 1, 2, 4, 5, 6
DELTA_NONCE, DELTA_ERROR = 6, 7


def field(number, value):
    """A protobuf field that holds bytes, a string or a message."""
    data = value.encode() if isinstance(value, str) else value
    length, prefix = len(data), bytearray([number << 3 | 2])
    while length > 127:
        prefix.append(length & 127 | 128)
        length >>= 7
    return bytes([*prefix, length]) + data


def parse(message):
    """The fields of a message that has only such fields."""
    fields, stream = {}, iter(message)
    for tag in stream:
        length = shift = 0
        while (byte := next(stream)) > 127:
            length |= (byte & 127) << shift
            shift += 7
        fields[tag >> 3] = bytes(next(stream) for _ in range(length | byte << shift))
    return fields


def packed(value, kind=CDS):
    return field(1, kind) + field(2, value)


def cluster(name):
    return packed(field(1, name))


def response(version, *resources, kind=CDS):
    body = b"".join(field(2, resource) for resource in resources)
    return field(1, version) + body + field(4, kind) + field(5, f"nonce-{version}")


def wrapped(name, resource=None, ttl_seconds=0):
    """A Resource, for a delta response. Without a body it is a heartbeat."""
    body = field(2, resource) if resource else b""
    ttl = field(6, bytes([1 << 3, ttl_seconds])) if ttl_seconds else b""
    return field(1, "version") + field(3, name) + body + ttl


class Stream:
    def __init__(self, requests):
        self.replies = queue.Queue()  # Messages, or a status to end with.
        self._requests = queue.Queue()
        threading.Thread(target=self._read, args=(requests,), daemon=True).start()

    def next_request(self):
        return self._requests.get(timeout=DEADLINE)

    def exchange(self, message):
        self.replies.put(message)
        return self.next_request()

    def _read(self, requests):
        with suppress(grpc.RpcError):
            for request in requests:
                self._requests.put(parse(request))
        self.replies.put(grpc.StatusCode.CANCELLED)


class ScriptedServer:
    def __init__(self, rig):
        self.address = rig.address()
        self._streams = queue.Queue()
        serve = grpc.stream_stream_rpc_method_handler(self._serve)
        methods = {"StreamAggregatedResources": serve, "DeltaAggregatedResources": serve}
        handler = grpc.method_handlers_generic_handler(SERVICE, methods)
        server = grpc.server(ThreadPoolExecutor(), [handler])
        server.add_insecure_port(str(self.address))
        server.start()
        rig.callback(lambda: server.stop(None).wait())

    def next_stream(self):
        return self._streams.get(timeout=DEADLINE)

    def _serve(self, requests, context):
        stream = Stream(requests)
        self._streams.put(stream)
        while isinstance(reply := stream.replies.get(), bytes):
            yield reply
        context.set_code(reply)


def launch(rig, server, timeout="0s", ready=False, api_type="GRPC"):
    admin = rig.address()
    xds = config.cluster(server.address, name="xds", http=config.speaks("h2"))
    bootstrap = config.bootstrap(admin, [], [xds]) | {
        "node": {"id": "proxy", "cluster": "tests"},
        "dynamic_resources": {
            "ads_config": grpc_source(api_type) | {"set_node_on_first_message_only": True},
            "cds_config": {"ads": {}, "initial_fetch_timeout": timeout},
        },
    }
    return rig.launch(admin, ["-c", rig.write_config(bootstrap)], ready=ready)


@pytest.fixture
def server(rig):
    return ScriptedServer(rig)


@pytest.fixture
def proxy(rig, server):
    return launch(rig, server)


@pytest.fixture
def stream(server, proxy):
    """A stream on which one cluster has been accepted, as version "good"."""
    stream = server.next_stream()
    assert NODE in stream.next_request()
    ack = stream.exchange(response("good", cluster("a")))
    assert ack == {VERSION: b"good", TYPE_URL: CDS.encode(), NONCE: b"nonce-good"}
    proxy.wait_until_ready()
    return stream


def test_silence_ends_with_the_timeout(rig, server):
    proxy = launch(rig, server, "0.2s", ready=True)
    assert proxy.stats()["cluster_manager.cds.init_fetch_timeout"] == 1

    server.next_stream().replies.put(response("late", cluster("a")))

    proxy.wait_for_stats({CLUSTERS: 2})


def test_bad_resources_are_refused(proxy, stream):
    cases = {
        "garbage": [packed(b"\xff\xff\xff")],
        "truncated": [packed(field(1, "name")[:-1])],
        "wrong-type": [packed(field(1, "b"), LDS)],
        "nameless": [packed(b"")],
        "duplicate": [cluster("a"), cluster("a")],
    }
    for version, resources in cases.items():
        nack = stream.exchange(response(version, *resources))

        assert (nack[VERSION], nack[NONCE].decode()) == (b"good", f"nonce-{version}")
        assert ERROR in nack, version
        assert proxy.stats()[CLUSTERS] == 2, version

    ack = stream.exchange(response("better", cluster("a"), cluster("b")))
    assert (ack[VERSION], ERROR in ack) == (b"better", False)
    proxy.wait_for_stats({CLUSTERS: 3})


def test_a_type_that_was_not_asked_for_is_ignored(proxy, stream):
    stream.replies.put(response("unasked", packed(field(1, "l"), LDS), kind=LDS))
    stream.replies.put(response("unknown", kind="type.googleapis.com/unheard.Of"))

    ack = stream.exchange(response("next", cluster("a")))

    assert (ack[TYPE_URL].decode(), ack[VERSION]) == (CDS, b"next")
    assert proxy.stats()["listener_manager.listener_added"] == 0


def test_responses_that_do_not_wait_for_acks(proxy, stream):
    for number in range(50):
        stream.replies.put(response(str(number), cluster(f"c{number}")))

    wait_until(lambda: stream.next_request()[NONCE] == b"nonce-49", "the last ACK")

    proxy.wait_for_stats({CLUSTERS: 2})
    assert '"c49"' in proxy.admin("/config_dump").text


@pytest.mark.parametrize(
    "ending",
    [grpc.StatusCode.OK, grpc.StatusCode.INTERNAL, b"\xff\xff\xff"],
    ids=["ok", "error", "garbage"],
)
def test_a_stream_that_ends_is_opened_again(server, proxy, stream, ending):
    stream.replies.put(ending)

    again = server.next_stream()
    first = again.next_request()
    assert (first[VERSION], NODE in first) == (b"good", True)
    assert proxy.stats()[CLUSTERS] == 2
    assert again.exchange(response("next"))[VERSION] == b"next"
    proxy.wait_for_stats({CLUSTERS: 1})


def test_a_server_that_is_not_grpc_is_tried_again(rig):
    server = rig.raw_backend(lambda wire: wire.send_response(Response(400)))

    proxy = launch(rig, server)

    wait_until(lambda: len(server.peers) >= 2, "a second attempt")
    assert proxy.stats()["cluster_manager.cds.update_failure"] >= 1


@pytest.fixture
def delta(rig, server):
    """A proxy on delta ADS, and its stream."""
    proxy = launch(rig, server, api_type="DELTA_GRPC")
    stream = server.next_stream()
    stream.next_request()
    assert DELTA_ERROR not in stream.exchange(response("good", wrapped("a", cluster("a"))))
    proxy.wait_until_ready()
    return proxy, stream


def test_bad_delta_responses_are_refused(delta):
    proxy, stream = delta
    good = wrapped("b", cluster("b"))
    cases = {
        "garbage": response("garbage", wrapped("b", packed(b"\xff\xff\xff"))),
        "wrong-type": response("wrong-type", wrapped("b", packed(field(1, "b"), LDS))),
        "duplicate": response("duplicate", good, good),
        "added-and-removed": response("added-and-removed", good) + field(6, "b"),
    }
    for version, message in cases.items():
        nack = stream.exchange(message)

        assert (nack[DELTA_NONCE].decode(), DELTA_ERROR in nack) == (f"nonce-{version}", True)
        assert proxy.stats()[CLUSTERS] == 2, version


def test_the_removal_of_an_unknown_resource_is_harmless(delta):
    proxy, stream = delta

    assert DELTA_ERROR not in stream.exchange(response("next") + field(6, "unknown"))
    assert proxy.stats()[CLUSTERS] == 2


def test_delta_ttls_and_heartbeats(delta):
    """go-control-plane sends neither over delta."""
    proxy, stream = delta
    stream.exchange(response("1", wrapped("renewed", cluster("renewed"), 1)))
    stream.exchange(response("2", wrapped("renewed", ttl_seconds=100)))

    stream.exchange(response("3", wrapped("brief", cluster("brief"), 1)))

    proxy.wait_for_stats({"cluster_manager.cluster_removed": 1, CLUSTERS: 3})
    assert '"renewed"' in proxy.admin("/config_dump").text
