"""Which requests are logged, when, and where to."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

from support import config
from support.access_log import TAG, AccessLog, Journal, tag, text_format
from support.backend import HOLD
from support.message import KIB, Request, Response
from support.script import in_turn, trickle
from support.variants import Variants, serve
from support.wait import wait_until

NAME = text_format("%REQ(x-name)%")


def compare(op, value):
    return {"comparison": {"op": op, "value": {"default_value": value, "runtime_key": "unused"}}}


def named(name):
    return {"header_filter": {"header": {"name": "x-name", "string_match": {"exact": name}}}}


def sample(percent):
    return {"runtime_filter": {"runtime_key": "unused", "percent_sampled": {"numerator": percent}}}


SERVER_ERROR = {"status_code_filter": compare("GE", 500)}

# A filter, and the requests of `logged` that pass it.
FILTERS = {
    "equal": ({"status_code_filter": compare("EQ", 404)}, "unrouted"),
    "at-least": (SERVER_ERROR, "failed unhealthy"),
    "at-most": ({"status_code_filter": compare("LE", 200)}, "ok slow grpc"),
    "any-flag": ({"response_flag_filter": {}}, "unrouted unhealthy"),
    "flag": ({"response_flag_filter": {"flags": ["UH", "UF"]}}, "unhealthy"),
    "header": (named("ok"), "ok"),
    "grpc": ({"grpc_status_filter": {"statuses": ["NOT_FOUND", "UNIMPLEMENTED"]}}, "unrouted grpc"),
    "and": ({"and_filter": {"filters": [SERVER_ERROR, {"response_flag_filter": {}}]}}, "unhealthy"),
    "or": ({"or_filter": {"filters": [SERVER_ERROR, named("ok")]}}, "ok failed unhealthy"),
    "slow": (
        {"and_filter": {"filters": [{"duration_filter": compare("GE", 40)}, named("slow")]}},
        "slow",
    ),
    "very-slow": ({"duration_filter": compare("GE", 60_000)}, ""),
    "none": (sample(0), ""),
    "all": (sample(100), "ok failed unrouted unhealthy slow grpc"),
    "not-health-check": ({"not_health_check_filter": {}}, "ok failed unrouted unhealthy slow grpc"),
    "traceable": ({"traceable_filter": {}}, ""),
}


@pytest.fixture(scope="module")
def logged(shared_rig):
    """The names of the requests that each filter let through."""
    logs = {
        name: AccessLog(shared_rig, NAME, filter={"or_filter": {"filters": [rule, named("end")]}})
        for name, (rule, _) in FILTERS.items()
    }
    routes = [config.route("/unhealthy", "empty"), config.route("/backend")]
    manager = config.hcm(*routes, access_log=[log.config for log in logs.values()])
    site = serve(shared_rig, manager, config.cluster(name="empty"))
    grpc = Response(headers={"grpc-status": "5"})
    site.backend.handler = in_turn(200, 500, Response(body=trickle(0.2)), grpc)
    client = site.connect()
    for name in ["ok", "failed", "unrouted", "unhealthy", "slow", "grpc", "end"]:
        path = f"/{name}" if name.startswith("un") else "/backend"
        client.fetch(Request(path=path, headers={"x-name": name}))
    return {name: log.line("end") and log.lines()[:-1] for name, log in logs.items()}


@pytest.mark.parametrize("name", FILTERS)
def test_filter(logged, name):
    assert logged[name] == FILTERS[name][1].split()


def test_standard_streams(rig):
    def stream(name):
        message = f"access_loggers.stream.v3.{name.title()}AccessLog"
        line = text_format(f"{name} %REQ(:PATH)%")
        return config.extension(f"envoy.access_loggers.{name}", message, log_format=line)

    site = serve(rig, config.hcm(access_log=[stream("stdout"), stream("stderr")]))
    site.get("/hello")

    lines = {"stdout /hello", "stderr /hello"}
    assert wait_until(lambda: lines <= set(site.proxy.log.splitlines()), "both lines")


def test_logging_before_the_end(rig):
    log = Journal(rig, {"type": "%ACCESS_LOG_TYPE%", "received": "%BYTES_RECEIVED%"})
    options = {"access_log_flush_interval": "0.02s", "flush_access_log_on_new_request": True}
    site = serve(rig, config.hcm(access_log=[log.config], access_log_options=options))
    tagged = tag()
    client = site.connect()
    client.start(Request("POST", headers=tagged | HOLD, body=b"hi"))
    periodic = {"type": "DownstreamPeriodic", "received": 2}

    wait_until(lambda: log.entries(tagged).count(periodic) >= 2, "periodic entries")
    site.backend.release.set()
    log.line("DownstreamEnd")
    first, *between, last = (entry["type"] for entry in log.entries(tagged))
    assert (first, set(between), last) == (
        "DownstreamStart",
        {"DownstreamPeriodic"},
        "DownstreamEnd",
    )


def test_upstream_log_has_a_line_for_each_try(rig):
    log = Journal(rig, {"code": "%RESPONSE_CODE%"})
    router = config.router(upstream_log=[log.config])
    site = serve(rig, config.hcm(config.route(retry_policy={"retry_on": "5xx"}), filters=[router]))
    site.backend.handler = in_turn(503)
    tagged = tag()
    site.get(headers=tagged)

    log.line('"code":200')
    assert log.entries(tagged) == [{"code": 503}, {"code": 200}]


def test_sigusr1_reopens_the_file(rig):
    log = AccessLog(rig, text_format("%REQ(:PATH)%"))
    log.path.write_text("/earlier\n")
    site = serve(rig, config.hcm(access_log=[log.config]))
    site.get("/old")
    log.line("/old")
    rotated = log.path.rename(rig.path("rotated.log"))
    site.proxy.process.send_signal(signal.SIGUSR1)

    wait_until(lambda: site.get("/new") and log.lines(), "a line in the new file")
    assert set(log.lines()) == {"/new"}
    assert rotated.read_text().startswith("/earlier\n/old\n")


def test_buffered_lines_are_written_at_exit(rig):
    log = AccessLog(rig, text_format("%REQ(:PATH)%"))
    manager = config.hcm(config.direct("ok"), access_log=[log.config])
    site = rig.serve(manager, args=["--file-flush-interval-msec", "600000"])
    for path in ["/1", "/2", "/3"]:
        site.get(path)
    site.proxy.stop()

    assert log.lines() == ["/1", "/2", "/3"]


def test_lines_from_many_workers_and_listeners_stay_whole(rig):
    log = AccessLog(rig, text_format(f"%REQ({TAG})%"))
    manager = config.hcm(config.direct("ok"), access_log=[log.config])
    sites = Variants(rig, {"a": manager, "b": manager}, workers=3)
    lines = [f"{number:04}" * 500 for number in range(200)]

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: sites["ab"[n % 2]].get(headers={TAG: lines[n]}), range(200)))
    wait_until(lambda: len(log.lines()) >= len(lines), "every line")
    assert sorted(log.lines()) == lines


def test_stalled_disk_does_not_stop_requests(rig):
    log = AccessLog(rig, text_format(f"%REQ({TAG})%"))
    os.mkfifo(log.path)
    reader = os.open(log.path, os.O_RDONLY | os.O_NONBLOCK)
    try:
        site = serve(rig, config.hcm(config.direct("ok"), access_log=[log.config]))
        client = site.connect()
        request = Request(headers={TAG: "x" * (8 * KIB)})

        assert {client.fetch(request).text for _ in range(100)} == {"ok"}
    finally:
        os.close(reader)


@pytest.mark.differs
def test_lines_are_dropped_whole_and_counted_when_the_disk_is_far_behind(rig):
    log = AccessLog(rig, text_format(f"%REQ({TAG})%" * 8))
    os.mkfifo(log.path)
    with open(os.open(log.path, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        site = serve(rig, config.hcm(config.direct("ok"), access_log=[log.config]))
        client = site.connect()
        request = Request(headers={TAG: "x" * (32 * KIB)})
        sent = 150  # Over 37 MiB of lines.

        assert {client.fetch(request).text for _ in range(sent)} == {"ok"}

        def counts():
            stats = site.proxy.stats()
            return [stats[f"filesystem.write_{name}"] for name in ["buffered", "dropped"]]

        wait_until(lambda: sum(counts()) == sent, "every line to be counted")
        kept, dropped = counts()
        assert dropped > 0
        os.set_blocking(reader.fileno(), True)
        assert {reader.readline() for _ in range(kept)} == {b"x" * (256 * KIB) + b"\n"}
