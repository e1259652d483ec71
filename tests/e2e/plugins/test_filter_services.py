"""What a filter can ask of the host: config, facts, timers, stats, logs, calls and posts."""

import enum

import pytest

from support import config
from support.backend import Fault
from support.message import Request, Response
from support.plugins import PluginDirectory, built, typed, wait_until_drained
from support.scripted import BUFFER_LIMIT, Play, filters, scripted_site
from support.site import Pair
from support.wait import wait_until

pytestmark = pytest.mark.plugins


class Failure(enum.IntEnum):
    """From mt_failure."""

    NONE = 0
    NO_CLUSTER = 1
    NO_ENDPOINT = 2
    CONNECT = 4
    CONNECTION_LOST = 6
    TIMEOUT = 11
    TOO_LARGE = 12


def labelled(label):
    return {"typed_per_filter_config": {"a": typed("label", label=label)}}


@pytest.fixture(scope="module")
def shared_site(shared_rig):
    routes = [
        config.route("/special") | {"name": "special"} | labelled("route"),
        config.route() | {"name": "plain"},
    ]
    hosts = [
        config.virtual_host("labelled", ["proxy.test"], *routes, **labelled("host")),
        config.virtual_host("bare", ["bare.test"], routes[1]),
    ]
    return scripted_site(
        shared_rig,
        Pair(),
        config.cluster(shared_rig.address(), name="dead"),
        config.cluster(name="empty"),
        route_config={"virtual_hosts": hosts, **labelled("table")},
    )


@pytest.fixture
def site(shared_site):
    return shared_site.fresh()


def notes(play, name="a"):
    return dict(line.split("=", 1) for line in play.trace(name) if "=" in line)


@pytest.mark.parametrize(
    ("host", "path", "route", "labels"),
    [
        ("proxy.test", "/special", "special", "/route/host/table"),
        ("proxy.test", "/", "plain", "/-/host/table"),
        ("bare.test", "/", "plain", "/-/-/table"),
        ("unknown.test", "/", "none", "/-/-/-"),
    ],
)
def test_per_route_config(site, host, path, route, labels):
    script = "request.headers: note_route"
    play = Play(site, Request("GET", path, host), a=script, b=script)
    play.fetch()

    assert notes(play) == {"route": route, "labels": labels}
    assert notes(play, "b") == {"route": route, "labels": "/-/-/-"}


@pytest.mark.parametrize(("action", "route"), [("rematch", "special"), ("continue", "plain")])
def test_the_route_changes_only_on_a_rematch(site, action, route):
    play = Play(site, a=f"request.headers: set request :path /special, {action}, note_route")

    assert play.fetch().headers["x-path"] == "/special"
    assert notes(play)["route"] == route


@pytest.mark.parametrize(("pair", "protocol"), [(Pair("h1"), "1"), (Pair("h2", tls=True), "2")])
def test_stream_info(rig, pair, protocol):
    directory = PluginDirectory(rig, scripted=built("scripted"))
    site = rig.site(config.hcm(filters=filters()), pair, args=directory.args)
    play = Play(site, a="request.headers: note_info")
    client = site.connect()
    client.fetch(play.request)

    assert notes(play) == {
        "protocol": protocol,
        "secure": str(int(pair.tls)),
        "has_started": "1",
        "client_ip": "127.0.0.1",
        "peer_address": "{}:{}".format(*client.sock.getsockname()),
        "local_address": str(site.address),
        "server_name": "",
        "peer_subject": "",
    }


def test_metadata_passes_between_the_filters_of_one_stream(site):
    reader = "request.headers: note_metadata test, note_metadata other"
    first = Play(site, a="request.headers: set_metadata old, set_metadata new", b=reader)
    second = Play(site, b=reader)
    first.fetch()
    second.fetch()

    assert [line for line in first.trace("b") if "=" in line] == ["metadata=new", "metadata=unset"]
    assert [line for line in second.trace("b") if "=" in line] == ["metadata=unset"] * 2


def test_starting_a_timer_again_replaces_its_time(site):
    play = Play(site, a="request.headers: hold, timer 3600000, timer 1; timer: reply 200 fired")

    assert play.fetch().text == "fired"


def test_the_longest_delay_is_never(site):
    never = f"request.headers: timer {2**63 - 1}; timer: reply 500"
    later = "request.headers: hold, timer 5; timer: resume request"

    assert Play(site, a=never, b=later).fetch().status == 200


def test_a_stopped_timer_does_not_fire(site):
    stopped = "request.headers: timer 1, stop_timer; timer: reply 500"
    later = "request.headers: hold, timer 5; timer: resume request"

    assert Play(site, a=stopped, b=later).fetch().status == 200


def test_a_timer_ends_with_its_stream(site):
    ended = Play(site, a="request.headers: timer 20, reply 200")
    ended.fetch()
    Play(site, a="request.headers: hold, timer 40; timer: reply 200").fetch()

    assert ended.trace("a")[-1] == "finish"


def test_counters_and_gauges(site):
    client = site.connect()
    client.start(Play(site, a="request.headers: count, count, hold").request)
    site.proxy.wait_for_stats({"http.ingress.scripted.counted": 2, "scripted.open": 2})

    client.close()
    site.proxy.wait_for_stats({"http.ingress.scripted.counted": 2, "scripted.open": 0})


def test_a_log_message_is_one_line_under_the_plugins_name(site):
    Play(site, a="request.headers: log_lines").fetch()

    (line,) = [line for line in site.proxy.log.splitlines() if "forged" in line]
    assert "[error][plugin scripted] first" in line
    assert line.isprintable()


def test_a_call_brings_back_the_whole_response(site):
    script = "request.headers: hold, call backend 0 /check question; called: resume request"
    play = Play(site, a=script)

    assert play.fetch().status == 200
    assert notes(play) == {"failure": "0", "answer": "200 /check question"}
    call, request = site.backend.requests
    assert (call.method, call.authority, request.path) == ("POST", "backend", "/")


def test_calls_can_overlap(site):
    calls = "call backend 0 /x one, call backend 0 /y two"
    play = Play(site, a=f"request.headers: hold, {calls}")
    site.connect().start(play.request)

    play.wait_for("a answer=200 /x one")
    play.wait_for("a answer=200 /y two")
    assert sorted(seen.path for seen in site.backend.requests) == ["/x", "/y"]


@pytest.mark.parametrize(
    ("call", "answer", "failure"),
    [
        ("backend", Response(503), Failure.NONE),
        ("nonesuch", None, Failure.NO_CLUSTER),
        ("empty", None, Failure.NO_ENDPOINT),
        ("dead", None, Failure.CONNECT),
        ("backend", Fault.CLOSE, Failure.CONNECTION_LOST),
        ("backend 10", Fault.HANG, Failure.TIMEOUT),
        ("backend", Response(body=b"x" * (BUFFER_LIMIT + 1)), Failure.TOO_LARGE),
    ],
    ids=lambda value: value.name if isinstance(value, Failure) else "",
)
def test_a_call_is_answered_once_however_it_ends(site, call, answer, failure):
    site.backend.handler = lambda _: answer
    play = Play(site, a=f"request.headers: hold, call {call}; called: timer 20; timer: reply 200")

    assert play.fetch().status == 200
    assert [line for line in play.trace("a") if "failure" in line] == [f"failure={failure:d}"]


def test_a_call_is_cancelled_when_its_stream_ends(site):
    site.backend.handler = lambda _: Fault.HANG
    play = Play(site, a="request.headers: hold, call backend")
    client = site.connect()
    client.start(play.request)
    site.backend.wait_for_requests(1)
    client.close()

    wait_until(lambda: site.backend.last.cancelled, "the call to be cancelled")
    assert "called" not in play.trace("a")
    site.proxy.wait_for_stats({"cluster.backend.upstream_rq_active": 0})


def test_another_thread_can_post_a_result(site):
    script = "request.headers: hold, post; posted: set request x-posted yes, resume request"

    assert Play(site, a=script).fetch().status == 200
    assert site.backend.last.headers["x-posted"] == "yes"


def test_a_ticket_outlives_its_stream_and_keeps_the_plugin_loaded(site, tmp_path):
    gate = tmp_path / "gate"
    play = Play(site, a=f"request.headers: post {gate}")
    play.fetch()
    play.wait_for("b finish")

    site.proxy.reload("name=scripted&force")
    old, _ = site.proxy.plugins()["scripted"]["generations"]
    assert (old["state"], old["pins"]["streams"]) == ("draining", 1)

    gate.touch()
    wait_until_drained(site.proxy)
    assert "posted" not in play.trace("a")


def test_the_proxy_can_stop_while_a_ticket_is_out(rig, tmp_path):
    site = scripted_site(rig, Pair())
    play = Play(site, a=f"request.headers: hold, post {tmp_path / 'never'}")
    site.connect().start(play.request)
    play.wait_for("a request.headers")

    assert site.proxy.stop() == 0
