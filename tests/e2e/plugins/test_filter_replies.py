"""Filters that answer, abort or throw."""

import pytest

from support.message import MIB, Request, Response, gated
from support.scripted import Play, scripted_site
from support.site import Pair

pytestmark = pytest.mark.plugins

WHOLE = Request("POST", body=[b"body"], trailers={"x-sum": "1"})
REQUEST_STAGES = ["start", "request.headers", "request.body", "request.trailers"]
RESPONSE_STAGES = ["response.headers", "response.body", "response.trailers"]
KEEP_RESPONSE = "response.headers: buffer; response.body: buffer; "


@pytest.fixture(scope="module", params=[Pair("h1", "h1"), Pair("h2", "h2")], ids=str)
def shared_site(request, shared_rig):
    return scripted_site(shared_rig, request.param)


@pytest.fixture
def site(shared_site):
    return shared_site.fresh()


def is_cut_short(play):
    try:
        return play.fetch().aborted
    except ConnectionError:
        return True


@pytest.mark.parametrize("stage", REQUEST_STAGES)
def test_reply_to_a_request_passes_through_the_response_filters(site, stage):
    marks = "response.headers: set response x-seen yes"
    play = Play(site, WHOLE, a=f"{stage}: reply 403 no entry", b=marks)
    response = play.fetch()

    assert (response.status, response.text) == (403, "no entry")
    assert (response.headers["x-replier"], response.headers["x-seen"]) == ("a", "yes")
    assert stage == "start" or stage not in play.trace("b")
    assert not any(seen.complete for seen in site.backend.requests)


@pytest.mark.parametrize("stage", RESPONSE_STAGES)
def test_reply_replaces_a_response_that_has_not_left(site, stage):
    play = Play(site, WHOLE, b=f"{KEEP_RESPONSE}{stage}: reply 502 replaced")
    response = play.fetch()

    assert (response.status, response.text, list(response.trailers)) == (502, "replaced", [])
    assert "response.headers" not in play.trace("a")


@pytest.mark.parametrize("action", ["reply 502", "reset", "throw late"])
def test_ending_a_response_that_has_left_resets_the_stream(site, action):
    site.backend.handler = lambda _: Response(body=gated(b"begun", site.backend.release, b"end"))
    play = Play(site, a=f"response.body: timer 1; timer: {action}")

    assert is_cut_short(play)
    site.backend.release.set()


@pytest.mark.parametrize("stage", REQUEST_STAGES + RESPONSE_STAGES)
def test_reset_ends_the_stream_without_an_answer(site, stage):
    play = Play(site, WHOLE, a=f"{stage}: reset")

    assert is_cut_short(play)
    assert play.trace("a")[-1] == "finish"


def test_the_first_ending_wins(site):
    assert Play(site, a="request.headers: reply 401, reply 402, reset").fetch().status == 401
    assert Play(site, a="start: reply 401", b="start: reply 402").fetch().status == 401
    assert is_cut_short(Play(site, a="request.headers: reset, reply 401"))


def test_a_reply_can_be_held_and_changed(site):
    script = (
        f"{KEEP_RESPONSE}response.end: timer 1;"
        "timer: replace_kept response a longer page, resume response"
    )
    response = Play(site, a=script, b="request.headers: reply 404 short").fetch()

    assert (response.status, response.text) == (404, "a longer page")


@pytest.mark.parametrize("status", [0, 103, 600])
def test_a_reply_with_an_impossible_status_is_500(site, status):
    assert Play(site, a=f"request.headers: reply {status}").fetch().status == 500


def test_a_filter_can_produce_the_response_in_parts(site):
    script = (
        "request.headers: hold, send_headers 103, send_headers 201, send_body one, timer 1;"
        "timer: send_body two, send_trailers done, send_body late"
    )
    response = Play(site, a="response.body: capitalize", b=script).fetch()

    assert (response.informational, response.status) == ([103], 201)
    assert (response.text, response.trailers["x-sent"]) == ("ONETWO", "done")
    assert site.backend.requests == []


def test_the_first_to_give_headers_owns_the_response(site):
    first = "request.headers: send_headers 201, timer 1; timer: send_body mine, send_end"
    second = "request.headers: hold, send_headers 202, send_body theirs, send_end"
    response = Play(site, a=first, b=second).fetch()

    assert (response.status, response.text) == (201, "mine")


def test_a_producer_is_paced_by_the_client(site):
    play = Play(site, a="request.headers: hold, send_headers 200, produce 32")
    client = site.connect()
    client.start(play.request)
    play.wait_for("a blocked")

    assert client.finish().digest.size == 32 * MIB
    assert "unblocked" in play.trace("a")


@pytest.mark.parametrize(
    "script",
    [
        *(f"{stage}: throw oops" for stage in REQUEST_STAGES),
        *(f"{KEEP_RESPONSE}{stage}: throw oops" for stage in RESPONSE_STAGES),
        "request.headers: throw_number",
        "request.headers: hold, timer 1; timer: throw oops",
        "request.headers: hold, post; posted: throw oops",
        "request.headers: hold, call backend; called: throw oops",
    ],
)
def test_an_exception_is_a_500_for_that_stream_alone(site, tmp_path, script):
    gate = tmp_path / "gate"
    bystander = Play(site, a=f"request.headers: hold, post {gate}; posted: resume request")
    client = site.connect()
    client.start(bystander.request)
    bystander.wait_for("a request.headers")
    thrower = Play(site, WHOLE, a=script)

    shares_connection = site.pair.downstream == "h2"
    assert (client.fetch(thrower.request) if shares_connection else thrower.fetch()).status == 500
    gate.touch()
    assert client.finish().status == 200
    site.proxy.wait_for_stats({"scripted.open": 0})
