"""Header changes made by the header_mutation filter and by the route configuration."""

import pytest

from support import config
from support.config import append, header
from support.message import Response

ACTIONS = {
    "APPEND_IF_EXISTS_OR_ADD": (["old", "new"], ["new"]),
    "ADD_IF_ABSENT": (["old"], ["new"]),
    "OVERWRITE_IF_EXISTS_OR_ADD": (["new"], ["new"]),
    "OVERWRITE_IF_EXISTS": (["new"], []),
}


def marks(name):
    return {"request": [append("x-order", name)], "response": [append("x-order", name)]}


def marking_filter(name):
    return config.header_mutation(name, **marks(name))


def test_decoders_run_in_order_and_encoders_in_reverse(rig):
    filters = [*map(marking_filter, "abc"), config.router()]
    routes = [config.direct("local", "/local"), config.route("/backend")]
    site = rig.site(config.hcm(*routes, filters=filters))

    for path in ["/backend", "/local", "/unrouted"]:
        assert site.get(path).headers.get_all("x-order") == ["c", "b", "a"], path
    assert site.backend.last.headers.get_all("x-order") == ["a", "b", "c"]


def in_filter(options, removed):
    steps = [{"append": option} for option in options] + [{"remove": removed}]
    return config.hcm(filters=[config.header_mutation("mutate", steps, steps), config.router()])


def in_route(options, removed):
    changes = {
        "request_headers_to_add": options,
        "response_headers_to_add": options,
        "request_headers_to_remove": [removed],
        "response_headers_to_remove": [removed],
    }
    return config.hcm(config.route() | changes)


@pytest.mark.parametrize("manager", [in_filter, in_route])
def test_append_actions_and_removal(rig, manager):
    options = [header(f"x-{action}", "new", action) for action in ACTIONS]
    options += [header("x-empty", ""), header("x-kept-empty", "", keep_empty_value=True)]
    site = rig.site(manager(options, "x-secret"))
    existing = [(f"x-{action}", "old") for action in ACTIONS] + [("x-secret", "1")] * 2

    for column, headers in enumerate([existing, []]):
        site.backend.handler = lambda _, headers=headers: Response(headers=headers)
        response = site.get(headers=headers)
        for message in [site.backend.last, response]:
            for action, expected in ACTIONS.items():
                assert message.headers.get_all(f"x-{action.lower()}") == expected[column], action
            assert not message.headers.names() & {"x-secret", "x-empty"}
            assert message.headers["x-kept-empty"] == ""


def test_steps_apply_in_order(rig):
    steps = [append("x-key", "1"), {"remove": "x-key"}, append("x-key", "2")]
    site = rig.site(config.hcm(filters=[config.header_mutation("m", steps), config.router()]))

    assert site.forwarded(headers={"x-key": "0"}).headers.get_all("x-key") == ["2"]


def three_levels(fields_for, **manager):
    routes = [config.route("/special") | fields_for("route"), config.route()]
    host = config.virtual_host("all", ["*"], *routes, **fields_for("host"))
    return config.hcm(route_config={"virtual_hosts": [host], **fields_for("table")}, **manager)


def test_per_route_config_adds_to_the_filters_own(rig):
    def per_filter(level):
        return {"typed_per_filter_config": {"a": config.header_mutation_per_route(**marks(level))}}

    filters = [marking_filter("a"), marking_filter("b"), config.router()]
    site = rig.site(three_levels(per_filter, filters=filters))

    assert site.get("/special").headers["x-order"] == "b,a,route,host,table"
    assert site.backend.last.headers["x-order"] == "a,route,host,table,b"
    assert site.get("/other").headers["x-order"] == "b,a,host,table"
    assert site.backend.last.headers["x-order"] == "a,host,table,b"


def test_route_headers_apply_from_the_route_outwards(rig):
    def additions(level):
        options = [header("x-order", level)]
        return {"request_headers_to_add": options, "response_headers_to_add": options}

    site = rig.site(three_levels(additions))

    assert site.get("/special").headers["x-order"] == "route,host,table"
    assert site.backend.last.headers["x-order"] == "route,host,table"
    assert site.get("/other").headers["x-order"] == "host,table"


def test_route_headers_apply_to_direct_responses(rig):
    json = header("content-type", "application/json", "OVERWRITE_IF_EXISTS_OR_ADD")
    site = rig.serve(config.hcm(config.direct("{}") | {"response_headers_to_add": [json]}))

    assert site.get().headers["content-type"] == "application/json"
