"""The substitution language, in text and in JSON."""

import hashlib
import json
import re
import socket
import ssl
import time
from contextlib import closing
from datetime import UTC, datetime

import pytest

from support import config
from support.access_log import TAG, AccessLog, Journal, tag, text_format
from support.client import connect
from support.message import Request, Response
from support.script import trickle
from support.variants import Variants

# What each format string gives for the request that `exchange` sends.
FIXED = {
    "%PROTOCOL%": "HTTP/1.1",
    "%UPSTREAM_PROTOCOL%": "HTTP/1.1",
    "%REQ(:METHOD)% %REQ(:AUTHORITY)% %REQ(:PATH)%": "POST proxy.test /new?q=1",
    "%REQ(X-ENVOY-ORIGINAL-PATH?:PATH)%": "/old?q=1",
    "%REQ(x-absent?X-Key):3%": "abc",
    "%REQUEST_HEADER(x-twice)%": "1",
    "%REQ(x-absent)%": None,
    "[%REQ(x-absent)%] 100%%": "[-] 100%",
    "%RESP(x-reply)%": "yes",
    "%TRAILER(x-absent)%": None,
    "%PATH%": "/old?q=1",
    "%PATH(NQ:PATH)%": "/new",
    "%QUERY_PARAM(q)%": "1",
    "%RESPONSE_CODE%": 201,
    "%RESPONSE_CODE_DETAILS%": "via_upstream",
    "%RESPONSE_FLAGS%": "-",
    "%BYTES_RECEIVED%": 5,
    "%BYTES_SENT%": 7,
    "%ROUTE_NAME%": "renaming",
    "%VIRTUAL_CLUSTER_NAME%": None,
    "%UPSTREAM_CLUSTER%": "backend",
    "%UPSTREAM_CLUSTER_RAW%": "backend",
    "%UPSTREAM_REQUEST_ATTEMPT_COUNT%": 1,
    "%UPSTREAM_TRANSPORT_FAILURE_REASON%": None,
    "%CONNECTION_TERMINATION_DETAILS%": None,
    "%DOWNSTREAM_REMOTE_ADDRESS%": "203.0.113.7:0",
    "%DOWNSTREAM_REMOTE_ADDRESS_WITHOUT_PORT%": "203.0.113.7",
    "%DOWNSTREAM_DIRECT_REMOTE_ADDRESS_WITHOUT_PORT%": "127.0.0.1",
    "%DOWNSTREAM_TLS_VERSION%": None,
    "%REQUESTED_SERVER_NAME%": None,
    "%GRPC_STATUS%": None,
    "%ACCESS_LOG_TYPE%": "DownstreamEnd",
    "%ENVIRONMENT(TEST_ZONE)%": "north",
    "%METADATA(ROUTE:team:name)%": "blue",
    "%DYNAMIC_METADATA(absent:key)%": None,
}
DURATIONS = ["DURATION", "REQUEST_DURATION", "RESPONSE_DURATION", "RESPONSE_TX_DURATION"]
VARYING = [
    *DURATIONS,
    "COMMON_DURATION(DS_RX_BEG:DS_TX_END:us)",
    "START_TIME",
    "START_TIME(%s)",
    "START_TIME(%s.%3f)",
    "START_TIME(%s.%9f)",
    "START_TIME(%Y/%m/%dT%H:%M:%S%z)",
    "START_TIME(%FT%T.%6fZ)",
    "START_TIME(%E3S)",
    "UPSTREAM_HOST",
    "UPSTREAM_REMOTE_ADDRESS",
    "UPSTREAM_REMOTE_PORT",
    "UPSTREAM_LOCAL_ADDRESS",
    "DOWNSTREAM_LOCAL_ADDRESS",
    "DOWNSTREAM_LOCAL_PORT",
    "DOWNSTREAM_DIRECT_REMOTE_ADDRESS",
    "DOWNSTREAM_WIRE_BYTES_RECEIVED",
    "DOWNSTREAM_WIRE_BYTES_SENT",
    "UPSTREAM_WIRE_BYTES_SENT",
    "UPSTREAM_WIRE_BYTES_RECEIVED",
    "CONNECTION_ID",
    "STREAM_ID",
    "HOSTNAME",
    "PROTOCOL",
    "GRPC_STATUS",
    "GRPC_STATUS(SNAKE_STRING)",
    "GRPC_STATUS_NUMBER",
    "TRAILER(grpc-message)",
    "REQUESTED_SERVER_NAME",
    "DOWNSTREAM_TLS_VERSION",
    "DOWNSTREAM_TLS_CIPHER",
    "DOWNSTREAM_PEER_SUBJECT",
    "DOWNSTREAM_PEER_ISSUER",
    "DOWNSTREAM_PEER_URI_SAN",
    "DOWNSTREAM_PEER_FINGERPRINT_256",
    "DOWNSTREAM_LOCAL_URI_SAN",
    "UPSTREAM_TLS_VERSION",
    "UPSTREAM_PEER_SUBJECT",
]


@pytest.fixture(scope="module")
def logs(shared_rig):
    shaped = {"nested": {"list": ["%RESPONSE_CODE%", "text"]}, "flag": True}
    return {
        "default": AccessLog(shared_rig),
        "text": AccessLog(shared_rig, text_format("|".join([f"%REQ({TAG})%", *FIXED]))),
        "omitting": AccessLog(
            shared_rig, text_format(f"%REQ({TAG})% [%REQ(x-absent)%]", omit_empty_values=True)
        ),
        "json": Journal(shared_rig, {text: text for text in FIXED}),
        "shaped": Journal(shared_rig, shaped),
        "varying": Journal(shared_rig, {name: f"%{name}%" for name in VARYING}),
    }


@pytest.fixture(scope="module")
def shared_sites(shared_rig, logs, authority):
    metadata = {"filter_metadata": {"team": {"name": "blue"}}}
    renaming = config.route("/old", prefix_rewrite="/new") | {
        "name": "renaming",
        "metadata": metadata,
    }
    routes = [renaming, config.route("/secure", "secure"), config.route()]
    manager = config.hcm(*routes, access_log=[log.config for log in logs.values()])
    trusting = {"validation_context": config.trust(authority)}
    secure = shared_rig.backend("h2", tls=authority.issue("backend.test").server_context(["h2"]))
    upstream_tls = config.upstream_tls(sni="backend.test", **trusting)
    return Variants(
        shared_rig,
        {"plain": manager, "tls": manager},
        config.cluster(secure.address, name="secure", http=config.speaks("h2"), tls=upstream_tls),
        tls={"tls": config.downstream_tls(authority.issue("spiffe://test/proxy"), **trusting)},
        env={"TEST_ZONE": "north"},
    )


@pytest.fixture
def site(shared_sites):
    return shared_sites.fresh()["plain"]


def exchange(site, client=None):
    tagged = tag()
    headers = [
        *tagged.items(),
        ("user-agent", tagged[TAG]),
        ("x-forwarded-for", "203.0.113.7"),
        *[("x-key", "abcdef"), ("x-twice", "1"), ("x-twice", "2")],
    ]
    site.backend.handler = lambda _: Response(201, headers={"x-reply": "yes"}, body=b"created")
    (client or site).fetch(Request("POST", "/old?q=1", headers=headers, body=b"hello"))
    return tagged


def test_default_format(site, logs):
    agent = exchange(site)[TAG]
    request_id = site.backend.last.headers["x-request-id"]

    assert re.fullmatch(
        r'\[\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z\] "POST /old\?q=1 HTTP/1.1" 201 - 5 7 \d+ \d+ '
        f'"203.0.113.7" "{agent}" "{request_id}" "proxy.test" "{site.backend.address}"',
        logs["default"].line(agent),
    )


def test_text_has_a_dash_for_what_is_missing(site, logs):
    marker = exchange(site)[TAG]
    values = logs["text"].line(marker).split("|")[1:]

    expected = {text: "-" if value is None else str(value) for text, value in FIXED.items()}
    assert dict(zip(FIXED, values, strict=True)) == expected
    assert logs["omitting"].line(marker) == f"{marker} []"


def test_json_keeps_types_and_shape(site, logs):
    tagged = exchange(site)

    assert logs["json"].entry(tagged) == FIXED
    shaped = {"nested": {"list": [201, "text"]}, "flag": True}
    assert logs["shaped"].entry(tagged) == shaped


def test_start_time(site, logs):
    before = time.time()
    entry = logs["varying"].entry(exchange(site))
    seconds, fraction = entry["START_TIME(%s.%9f)"].split(".")
    start = datetime.fromtimestamp(int(seconds), UTC)

    assert before - 1 <= int(seconds) <= time.time()
    assert len(fraction) == 9
    assert str(entry["START_TIME(%s)"]) == seconds
    assert entry["START_TIME(%s.%3f)"] == f"{seconds}.{fraction[:3]}"
    assert entry["START_TIME"] == f"{start:%FT%T}.{fraction[:3]}Z"
    assert entry["START_TIME(%FT%T.%6fZ)"] == f"{start:%FT%T}.{fraction[:6]}Z"
    assert entry["START_TIME(%Y/%m/%dT%H:%M:%S%z)"] == f"{start:%Y/%m/%dT%T}+0000"
    assert entry["START_TIME(%E3S)"] == f"{start:%S}.{fraction[:3]}"


def test_durations(site, logs):
    tagged = tag()
    site.backend.handler = lambda _: Response(body=trickle(0.1))
    site.get(headers=tagged)
    entry = logs["varying"].entry(tagged)
    total, request, first_byte, sending = (entry[name] for name in DURATIONS)

    assert 0 <= request <= first_byte <= total < 20_000
    assert total >= 90
    assert first_byte + sending <= total + 1
    assert 90_000 <= entry["COMMON_DURATION(DS_RX_BEG:DS_TX_END:us)"] <= (total + 1) * 1000


def test_addresses_and_identifiers(site, logs):
    client = site.connect()
    first, second, other = (
        logs["varying"].entry(exchange(site, c)) for c in [client, client, None]
    )

    assert first["UPSTREAM_HOST"] == first["UPSTREAM_REMOTE_ADDRESS"] == str(site.backend.address)
    assert first["UPSTREAM_REMOTE_PORT"] == site.backend.address.port
    assert first["UPSTREAM_LOCAL_ADDRESS"].startswith("127.0.0.1:")
    assert first["DOWNSTREAM_LOCAL_ADDRESS"] == str(site.address)
    assert first["DOWNSTREAM_LOCAL_PORT"] == site.address.port
    assert first["DOWNSTREAM_DIRECT_REMOTE_ADDRESS"] == "{}:{}".format(*client.sock.getsockname())
    assert first["CONNECTION_ID"] == second["CONNECTION_ID"] != other["CONNECTION_ID"]
    assert other["STREAM_ID"] == site.backend.last.headers["x-request-id"]
    assert first["HOSTNAME"] == socket.gethostname()


def test_wire_bytes(site, logs):
    tagged = tag()
    request = f"GET / HTTP/1.1\r\nhost: a\r\nconnection: close\r\n{TAG}: {tagged[TAG]}\r\n\r\n"
    client = site.connect()
    client.send(request.encode())
    response = client.read_to_end()
    entry = logs["varying"].entry(tagged)

    assert entry["DOWNSTREAM_WIRE_BYTES_RECEIVED"] == len(request)
    assert entry["DOWNSTREAM_WIRE_BYTES_SENT"] == len(response)
    assert entry["UPSTREAM_WIRE_BYTES_SENT"] > len(request)
    assert 0 < entry["UPSTREAM_WIRE_BYTES_RECEIVED"] < len(response)


def test_tls_and_grpc(shared_sites, logs, authority):
    tagged = tag()
    identity = authority.issue("spiffe://test/client")
    context = authority.client_context(identity=identity)
    headers = tagged | {"content-type": "application/grpc"}
    trailers = {"grpc-status": "5", "grpc-message": "gone"}
    with closing(connect(shared_sites["tls"].address, "h2", context, "name.test")) as client:
        client.fetch(Request("POST", "/secure", headers=headers, body=b"x", trailers=trailers))
        cipher = client.sock.cipher()[0]
    der = ssl.PEM_cert_to_DER_cert(identity.cert.read_text())

    expected = {
        "PROTOCOL": "HTTP/2",
        "GRPC_STATUS": "NotFound",
        "GRPC_STATUS(SNAKE_STRING)": "NOT_FOUND",
        "GRPC_STATUS_NUMBER": 5,
        "TRAILER(grpc-message)": "gone",
        "DOWNSTREAM_TLS_VERSION": "TLSv1.3",
        "DOWNSTREAM_TLS_CIPHER": cipher,
        "DOWNSTREAM_PEER_SUBJECT": "CN=leaf",
        "DOWNSTREAM_PEER_ISSUER": "CN=Test CA",
        "DOWNSTREAM_PEER_URI_SAN": "spiffe://test/client",
        "DOWNSTREAM_PEER_FINGERPRINT_256": hashlib.sha256(der).hexdigest(),
        "DOWNSTREAM_LOCAL_URI_SAN": "spiffe://test/proxy",
        "UPSTREAM_PEER_SUBJECT": "CN=leaf",
    }
    entry = logs["varying"].entry(tagged)
    assert {name: entry[name] for name in expected} == expected
    assert entry["UPSTREAM_TLS_VERSION"] in {"TLSv1.2", "TLSv1.3"}


def test_request_text_cannot_break_out_of_json(site, logs):
    tagged = tag()
    hostile = '"}\\n{"a":\t"\\'
    site.get(headers=tagged | {"x-twice": hostile})

    assert logs["json"].entry(tagged)["%REQUEST_HEADER(x-twice)%"] == hostile


def test_json_stays_valid_for_bytes_that_are_not_utf8(site, logs):
    tagged = tag()
    site.get(headers=tagged | {"x-twice": "\xff\xc3"})
    logs["json"].entry(tagged)

    assert all(map(json.loads, logs["json"].path.read_bytes().splitlines()))


@pytest.mark.differs
def test_request_text_cannot_start_a_line(site, logs):
    tagged = tag()
    site.get("/?q=%0D%0Aforged", headers=tagged)
    logs["text"].line(tagged[TAG])

    assert all(line.startswith(tagged[TAG]) for line in logs["text"].lines("forged"))
