"""Real gRPC clients and servers, with raw bytes for messages."""

import queue
import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import grpc
import pytest

from support import config
from support.message import MIB
from support.net import Address
from support.site import Pair
from support.wait import DEADLINE


class Service(grpc.GenericRpcHandler):
    def __init__(self):
        self.cancelled = threading.Event()

    def service(self, details):
        return {
            "/test.Echo/Chat": grpc.stream_stream_rpc_method_handler(self.chat),
            "/test.Echo/Fail": grpc.unary_unary_rpc_method_handler(self.fail),
            "/test.Echo/Watch": grpc.unary_stream_rpc_method_handler(self.watch),
        }.get(details.method)

    def chat(self, messages, context):
        context.set_trailing_metadata([("farewell-bin", b"\0bye")])
        for message in messages:
            yield message.upper()

    def fail(self, _message, context):
        context.abort(grpc.StatusCode.FAILED_PRECONDITION, "not yet: 100% sure")

    def watch(self, message, context):
        context.add_callback(self.cancelled.set)
        yield message
        self.cancelled.wait(DEADLINE)


def start_server(rig, service, tls):
    server = grpc.server(ThreadPoolExecutor(4), handlers=[service])
    if tls:
        identity = rig.authority.issue("backend.test")
        keys = [(identity.key.read_bytes(), identity.cert.read_bytes())]
        port = server.add_secure_port("127.0.0.1:0", grpc.ssl_server_credentials(keys))
    else:
        port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    rig.callback(server.stop, None)
    return SimpleNamespace(address=Address("127.0.0.1", port))


@pytest.fixture(scope="module")
def service():
    return Service()


@pytest.fixture(scope="module", params=[False, True], ids=["plain", "tls"])
def channel(request, shared_rig, service):
    tls = request.param
    manager = config.hcm(config.route("/test.Echo/", timeout="0s"))
    site = shared_rig.site(manager, Pair("h2", "h2", tls), start_server(shared_rig, service, tls))
    options = [("grpc.enable_http_proxy", 0)]
    if tls:
        credentials = grpc.ssl_channel_credentials(shared_rig.authority.cert.read_bytes())
        channel = grpc.secure_channel(str(site.address), credentials, options)
    else:
        channel = grpc.insecure_channel(str(site.address), options)
    with channel:
        yield channel


def test_bidirectional_stream_in_lockstep(channel):
    outbox = queue.SimpleQueue()
    call = channel.stream_stream("/test.Echo/Chat")(iter(outbox.get, None), timeout=DEADLINE)

    for message in [b"one", b"", b"x" * (2 * MIB), *(b"m%d" % number for number in range(50))]:
        outbox.put(message)
        assert next(call) == message.upper()
    outbox.put(None)

    assert list(call) == []
    assert call.code() == grpc.StatusCode.OK
    assert dict(call.trailing_metadata())["farewell-bin"] == b"\0bye"


def test_error_status_reaches_the_client(channel):
    call = channel.unary_unary("/test.Echo/Fail").future(b"", timeout=DEADLINE)

    assert (call.code(), call.details()) == (
        grpc.StatusCode.FAILED_PRECONDITION,
        "not yet: 100% sure",
    )


def test_cancellation_reaches_the_server(channel, service):
    service.cancelled.clear()
    call = channel.unary_stream("/test.Echo/Watch")(b"first")
    assert next(call) == b"first"
    call.cancel()

    assert service.cancelled.wait(DEADLINE / 2)


def test_unrouted_method_is_unimplemented(channel):
    call = channel.unary_unary("/test.Other/Method").future(b"", timeout=DEADLINE)

    assert call.code() == grpc.StatusCode.UNIMPLEMENTED
