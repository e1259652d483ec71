"""How messages move through filters: order, verdicts, changed bodies, trailers and limits."""

import threading

import pytest

from support.message import KIB, MIB, Payload, Request, Response, gated
from support.scripted import BUFFER_LIMIT, Play, scripted_site
from support.site import Pair
from support.wait import wait_until, wait_until_stalled

pytestmark = pytest.mark.plugins

SIDES = pytest.mark.parametrize("side", ["request", "response"])
WHOLE = Request("POST", body=[b"one ", b"two"], trailers={"x-sum": "3"})
FLOOD = 64 * MIB  # More than the sockets on the way can hold.


@pytest.fixture(scope="module", params=[Pair("h1", "h1"), Pair("h2", "h2")], ids=str)
def shared_site(request, shared_rig):
    return scripted_site(shared_rig, request.param)


@pytest.fixture
def site(shared_site):
    return shared_site.fresh()


def test_requests_go_forwards_and_responses_backwards(site):
    play = Play(site)
    site.backend.handler = lambda _: Response(204)

    assert play.fetch().status == 204
    assert [line for line in play.trace() if not line.endswith(".end")] == [
        *["a start", "b start", "a request.headers", "b request.headers"],
        *["b response.headers", "a response.headers", "a finish", "b finish"],
    ]


def test_a_filter_sees_each_part_once_and_in_order(site):
    play = Play(site, WHOLE)
    response = play.fetch()

    assert (response.text, response.trailers["x-sum"]) == ("one two", "3")
    parts = ["headers", "body", "trailers", "end"]
    events = [f"{side}.{part}" for side in ["request", "response"] for part in parts]
    assert play.trace("a") == play.trace("b") == ["start", *events, "finish"]


@SIDES
@pytest.mark.parametrize("part", ["headers", "body", "trailers"])
def test_hold_keeps_a_part_back_until_resume(site, side, part):
    holder, follower = "ab" if side == "request" else "ba"
    play = Play(site, WHOLE, **{holder: f"{side}.{part}: hold, timer 1; timer: resume {side}"})
    response = play.fetch()

    assert (response.text, response.trailers["x-sum"]) == ("one two", "3")
    trace = play.trace()
    held = trace.index(f"{holder} {side}.{part}")
    resumed = trace.index(f"{holder} timer")
    assert held < resumed < trace.index(f"{follower} {side}.{part}")
    shown_meanwhile = {line for line in trace[held + 1 : resumed] if line[0] == holder}
    assert shown_meanwhile <= {f"{holder} {side}.end"}


@SIDES
def test_resume_inside_the_hook_cancels_its_hold(site, side):
    script = f"{side}.headers: resume {side}, hold; {side}.body: hold, resume {side}"

    assert Play(site, WHOLE, a=script, b=script).fetch().text == "one two"


def test_an_early_resume_does_not_release_a_later_hold(site):
    script = "start: resume request; request.headers: hold, timer 1; timer: reply 403"
    play = Play(site, a=script)

    assert play.fetch().status == 403
    assert "request.headers" not in play.trace("b")


@SIDES
def test_buffering_collects_a_message_and_its_length_is_corrected(site, side):
    script = (
        f"{side}.headers: buffer; {side}.body: buffer; {side}.end: timer 1;"
        f"timer: note_kept {side}, replace_kept {side} shorter, resume {side}"
    )
    play = Play(site, Request("POST", body=b"x" * 20 * KIB), a=script)
    response = play.fetch()

    assert "kept=" + "x" * 20 * KIB in play.trace("a")
    changed = site.backend.last if side == "request" else response
    assert (changed.text, changed.headers["content-length"]) == ("shorter", "7")


@SIDES
def test_continuing_passes_on_what_was_buffered(site, side):
    script = f"{side}.headers: buffer; {side}.body: capitalize, buffer; {side}.end: continue"
    response = Play(site, WHOLE, a=script, b=script).fetch()

    assert (response.text, response.trailers["x-sum"]) == ("ONE TWO", "3")


def test_a_body_is_changed_as_it_streams(site):
    gate = threading.Event()
    play = Play(
        site, Request("POST", body=gated(b"one ", gate, b"two")), a="request.body: capitalize"
    )

    def open_gate():
        wait_until(lambda: site.backend.requests and site.backend.last.body, "the first piece")
        gate.set()

    opener = threading.Thread(target=open_gate)
    opener.start()
    assert play.fetch().text == "ONE TWO"
    opener.join()


@SIDES
def test_a_body_can_be_given_to_a_message_without_one(site, side):
    play = Play(site, Request("POST"), a=f"{side}.headers: inject {side} added")

    assert play.fetch().text == "added"


@SIDES
@pytest.mark.parametrize("body", [b"", [b"streamed"]], ids=["bodiless", "streamed"])
def test_trailers_can_be_added_at_the_end(site, side, body):
    play = Play(site, Request("POST", body=body), a=f"{side}.end: add_trailer {side} yes")
    response = play.fetch()

    assert response.body == b"".join(play.request.pieces())
    assert response.trailers["x-added"] == "yes"


@SIDES
def test_added_trailers_join_those_that_came(site, side):
    response = Play(site, WHOLE, a=f"{side}.end: add_trailer {side} yes").fetch()

    assert dict(response.trailers) == {"x-sum": "3", "x-added": "yes"}


def test_trailers_cannot_be_added_too_early_or_too_late(site):
    script = "request.headers: add_trailer request early; response.end: add_trailer request late"
    play = Play(site, WHOLE, a=script)

    assert dict(play.fetch().trailers) == {"x-sum": "3"}
    assert play.trace("a").count("no trailers") == 2


@pytest.mark.parametrize(
    ("side", "status", "stat"),
    [("request", 413, "downstream_rq_too_large"), ("response", 500, "rs_too_large")],
)
def test_buffering_stops_at_the_limit(site, side, status, stat):
    script = f"{side}.headers: buffer; {side}.body: buffer; {side}.end: resume {side}"
    stat = f"http.ingress.{stat}"
    before = site.proxy.stats().get(stat, 0)

    fitting = Play(site, Request("POST", body=b"x" * BUFFER_LIMIT), a=script).fetch()
    assert len(fitting.body) == BUFFER_LIMIT
    script = f"{side}.headers: buffer; {side}.body: buffer"
    assert (
        Play(site, Request("POST", body=b"x" * (BUFFER_LIMIT + 1)), a=script).fetch().status
        == status
    )
    site.proxy.wait_for_stats({stat: before + 1})


@pytest.mark.parametrize(
    "script",
    [
        "request.headers: hold, post {gate}; posted: resume request",
        "request.headers: pause on, post {gate}; posted: pause off",
        "response.headers: hold, post {gate}; posted: resume response",
    ],
    ids=["held request", "paused request", "held response"],
)
def test_a_waiting_filter_stops_the_sender(site, tmp_path, script):
    payload = Payload(FLOOD)
    upload = script.startswith("request")
    site.backend.handler = lambda _: Response(body=b"" if upload else payload)
    gate = tmp_path / "gate"
    play = Play(site, Request("POST", body=payload if upload else b""), a=script.format(gate=gate))
    responses = []
    client = threading.Thread(target=lambda: responses.append(play.fetch()))

    client.start()
    taken = wait_until_stalled(lambda: payload.taken)
    gate.touch()
    client.join()

    assert taken < FLOOD
    assert (site.backend.last if upload else responses[0]).digest == payload.digest()
