"""The status, flags and details that the access log gives for each way a request can end."""

import json
import re

import pytest

from support import config
from support.access_log import TAG, Journal, tag
from support.backend import BodyAbortedError, Fault, echo
from support.config import route
from support.message import Request, Response
from support.script import trickle
from support.variants import Variants
from support.wait import wait_until

BEFORE = "upstream_reset_before_response_started"
COLUMNS = {
    "code": "%RESPONSE_CODE%",
    "flags": "%RESPONSE_FLAGS%",
    "details": "%RESPONSE_CODE_DETAILS%",
    "long": "%RESPONSE_FLAGS_LONG%",
    "reason": "%UPSTREAM_TRANSPORT_FAILURE_REASON%",
}


def cut_short():
    yield from [b"part", b""]
    raise BodyAbortedError


def misbehave(seen):
    match seen.path.rpartition("/")[2]:
        case "hang":
            return Fault.HANG
        case "close":
            return Fault.CLOSE
        case "reset":
            return Fault.RESET
        case "500":
            return Response(500)
        case "cut":
            return Response(body=cut_short())
        case "endless":
            return Response(body=trickle())
    return echo(seen)


def babble(wire):
    wire.read_request()
    wire.send(b"not HTTP\r\n\r\n")
    wire.read_to_end()


@pytest.fixture(scope="module")
def log(shared_rig):
    return Journal(shared_rig, COLUMNS)


@pytest.fixture(scope="module")
def sites(shared_rig, log):
    backend = shared_rig.backend(handler=misbehave)
    routes = [
        config.direct("ok", "/direct"),
        {"match": {"prefix": "/redirect"}, "redirect": {"path_redirect": "/"}},
        *(route(f"/{name}", name) for name in ["missing", "empty", "refused", "full", "bad", "h2"]),
        route("/timeout", timeout="0.05s"),
        route("/try", retry_policy={"per_try_timeout": "0.05s"}),
        route("/idle", idle_timeout="0.05s"),
        route("/duration", max_stream_duration={"max_stream_duration": "0.05s"}),
        route("/retry/refused", "refused", retry_policy={"retry_on": "5xx"}),
        route("/retry", retry_policy={"retry_on": "5xx"}),
        route("/h1"),
    ]
    table = {
        "virtual_hosts": [config.virtual_host("all", ["*"], *routes)],
        "validate_clusters": False,
    }
    common = {"route_config": table, "access_log": [log.config], "delayed_close_timeout": "0.05s"}
    no_requests = {"thresholds": [{"max_requests": 0}]}
    return Variants(
        shared_rig,
        {"usual": config.hcm(**common), "hasty": config.hcm(request_timeout="0.05s", **common)},
        config.cluster(name="empty"),
        config.cluster(shared_rig.address(), name="refused"),
        config.cluster(backend.address, name="full", circuit_breakers=no_requests),
        config.cluster(shared_rig.raw_backend(babble).address, name="bad"),
        config.cluster(
            shared_rig.backend("h2", misbehave).address, name="h2", http=config.speaks("h2")
        ),
        backend=backend,
    )


def outcome(log, tagged):
    """Details lose anything after a "|", which is the system's own wording of an error."""
    entry = log.entry(tagged)
    details = re.sub(r"\|.*}", "}", entry["details"])
    return entry["code"], set(entry["flags"].split(",")), details


@pytest.mark.parametrize(
    ("path", "code", "flags", "details"),
    [
        ("/h1/500", 500, "-", "via_upstream"),
        ("/direct", 200, "-", "direct_response"),
        ("/redirect", 301, "-", "direct_response"),
        ("/unrouted", 404, "NR", "route_not_found"),
        ("/missing", 503, "NC", "cluster_not_found"),
        ("/empty", 503, "UH", "no_healthy_upstream"),
        ("/refused", 503, "UF", BEFORE + "{remote_connection_failure}"),
        ("/full", 503, "UO", BEFORE + "{overflow}"),
        ("/bad", 502, "UPE", BEFORE + "{protocol_error}"),
        ("/h1/close", 503, "UC", BEFORE + "{connection_termination}"),
        ("/h2/reset", 503, "UR", BEFORE + "{remote_reset}"),
        ("/h2/cut", 200, "UC", "upstream_reset_after_response_started{connection_termination}"),
        ("/timeout/hang", 504, "UT", "response_timeout"),
        ("/try/hang", 504, "UT", "upstream_per_try_timeout"),
        ("/idle/hang", 504, "SI", "stream_idle_timeout"),
        ("/duration/hang", 504, "-", "max_duration_timeout"),
        ("/retry/500", 500, "URX", "via_upstream"),
        ("/retry/refused", 503, "URX,UF", BEFORE + "{remote_connection_failure}"),
    ],
)
def test_outcome(sites, log, path, code, flags, details):
    tagged = tag()

    assert sites["usual"].fetch(Request("POST", path, headers=tagged), "h2").status == code
    assert outcome(log, tagged) == (code, set(flags.split(",")), details)


def test_long_flags_and_transport_failure(sites, log):
    tagged = tag()
    sites["usual"].get("/refused", headers=tagged)
    entry = log.entry(tagged)

    assert entry["long"] == "UpstreamConnectionFailure"
    assert "refused" in entry["reason"]


def test_request_timeout(sites, log):
    tagged = tag()
    sites["hasty"].fetch(Request("POST", "/h1", headers=tagged | {"content-length": "1"}))

    assert outcome(log, tagged) == (408, {"-"}, "request_overall_timeout")


@pytest.mark.parametrize(("path", "code"), [("/h1/hang", 0), ("/h1/endless", 200)])
def test_client_that_disconnects(sites, log, path, code):
    tagged = tag()
    client = sites["usual"].connect()
    client.start(Request(path=path, headers=tagged))
    wait_until(lambda: any(seen.path == path for seen in sites.backend.requests), "the request")
    if code:
        client.read_response_head()
    client.close()

    assert outcome(log, tagged) == (code, {"DC"}, "downstream_remote_disconnect")


def test_client_that_resets_its_stream(sites, log):
    tagged = tag()
    client = sites["usual"].connect("h2")
    stream = client.start(Request(path="/h1/reset/hang", headers=tagged))
    wait_until(lambda: any(seen.path == "/h1/reset/hang" for seen in sites.backend.requests), "it")
    client.reset(stream)
    client.flush()

    assert outcome(log, tagged) == (0, {"DR"}, "http2.remote_reset")


@pytest.mark.parametrize(
    ("head", "code", "flags", "details"),
    [
        ("GET / HTTP/1.1", 400, "-", "missing_host_header"),
        ("GET /a#b HTTP/1.1\r\nhost: a", 400, "-", "path_normalization_failed"),
        (
            "GET /h1 HTTP/1.1\r\nhost: a\r\nconnection: upgrade\r\nupgrade: x",
            403,
            "-",
            "upgrade_failed",
        ),
    ],
)
def test_refused_request(sites, log, head, code, flags, details):
    tagged = tag()
    sites["usual"].connect().send(f"{head}\r\n{TAG}: {tagged[TAG]}\r\n\r\n".encode())

    assert outcome(log, tagged) == (code, {flags}, details)


@pytest.mark.parametrize(
    ("head", "code", "details"),
    [
        (b"GET / HTTP/1.1\r\nno colon", 400, "http1.codec_error"),
        (b"GET / HTTP/1.0", 426, "low_version"),
        (b"GET / HTTP/1.1\r\nx: " + b"x" * 62_000, 431, "http1.headers_too_large"),
    ],
    ids=["syntax", "version", "size"],
)
def test_request_that_the_codec_refuses(sites, log, head, code, details):
    sites["usual"].connect().send(head + b"\r\n\r\n")
    entry = json.loads(log.line(f'"{details}"'))

    assert (entry["code"], entry["flags"]) == (code, "DPE")


@pytest.mark.differs
@pytest.mark.parametrize(
    ("path", "timer"),
    [
        ("/timeout/hang", "route"),
        ("/try/hang", "try"),
        ("/idle/hang", "idle"),
        ("/duration/hang", "duration"),
    ],
)
def test_grpc_message_names_the_timer(sites, path, timer):
    request = Request("POST", path, headers={"content-type": "application/grpc"})

    assert timer in sites["usual"].fetch(request, "h2").headers["grpc-message"]
