"""Changing the proxy's own replies."""

import json

import pytest

from support import config
from support.access_log import text_format
from support.message import Request, Response
from support.variants import Variants


def status_is(status):
    value = {"default_value": status, "runtime_key": "unused"}
    return {"status_code_filter": {"comparison": {"op": "EQ", "value": value}}}


@pytest.fixture(scope="module")
def sites(shared_rig):
    routes = [
        config.route("/empty", "empty"),
        config.route("/refused", "refused"),
        config.direct("direct", "/direct", 403),
        config.route("/backend"),
    ]
    html = text_format("<p>%RESPONSE_CODE% %LOCAL_REPLY_BODY%</p>", content_type="text/html")
    mappers = [
        {
            "filter": {"response_flag_filter": {"flags": ["UH"]}},
            "status_code": 429,
            "body": {"inline_string": "later"},
            "headers_to_add": [config.header("x-why", "%RESPONSE_FLAGS%")],
            "body_format_override": html,
        },
        {"filter": status_is(503), "status_code": 502},
        {"filter": status_is(404), "body": {"inline_string": "lost"}},
        {"filter": status_is(403), "status_code": 401},
    ]
    columns = {"code": "%RESPONSE_CODE%", "text": "%LOCAL_REPLY_BODY%", "key": "%REQ(x-key)%"}
    managers = {
        "mapped": config.hcm(*routes, local_reply_config={"mappers": mappers}),
        "json": config.hcm(*routes, local_reply_config={"body_format": {"json_format": columns}}),
        "text": config.hcm(
            *routes, local_reply_config={"body_format": text_format("%RESPONSE_CODE_DETAILS%")}
        ),
    }
    clusters = [config.cluster(name="empty"), config.cluster(shared_rig.address(), name="refused")]
    return Variants(shared_rig, managers, *clusters)


def test_first_matching_mapper_applies(sites):
    response = sites["mapped"].get("/empty")

    assert (response.status, response.text) == (429, "<p>429 later</p>\n")
    assert (response.headers["content-type"], response.headers["x-why"]) == ("text/html", "UH")


@pytest.mark.parametrize(
    ("path", "status", "body"),
    [
        ("/refused", 502, "upstream connect error"),
        ("/none", 404, "lost"),
        ("/direct", 401, "direct"),
    ],
)
def test_mapper_changes_only_what_it_names(sites, path, status, body):
    response = sites["mapped"].get(path)

    assert (response.status, response.headers["content-type"]) == (status, "text/plain")
    assert response.text.startswith(body)


def test_backends_replies_are_left_alone(sites):
    sites.backend.handler = lambda _: Response(503, body=b"mine")

    for name in ["mapped", "json"]:
        response = sites[name].get("/backend")
        assert (response.status, response.text) == (503, "mine")


def test_json_body(sites):
    response = sites["json"].get("/empty", headers={"x-key": '"\\'})

    assert response.headers["content-type"] == "application/json"
    assert json.loads(response.body) == {"code": 503, "text": "no healthy upstream", "key": '"\\'}


def test_format_applies_to_empty_replies(sites):
    assert sites["text"].get("/none").text == "route_not_found\n"


def test_format_applies_to_protocol_errors(sites):
    client = sites["json"].connect()
    client.send(b"GET / HTTP/1.1\r\nbad header\r\n\r\n")

    assert json.loads(client.finish().body)["code"] == 400


def test_grpc_status_follows_the_mapped_status(sites):
    request = Request("POST", "/direct", headers={"content-type": "application/grpc"})
    response = sites["mapped"].fetch(request, "h2")

    assert (response.status, response.headers["grpc-status"]) == (200, "16")
    assert response.headers["grpc-message"] == "direct"
