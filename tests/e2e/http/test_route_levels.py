"""Header changes and filter config on weighted clusters, routes, virtual hosts and tables."""

import pytest

from support import config
from support.config import append, header, route
from support.message import Response
from support.variants import Variants

OVERWRITE = "OVERWRITE_IF_EXISTS_OR_ADD"
FILTER_CONFIG = "type.googleapis.com/envoy.config.route.v3.FilterConfig"
UNKNOWN = {"@type": "type.googleapis.com/google.protobuf.Duration", "value": "1s"}


def four_levels(fields_for, table=(), **manager):
    share = {"name": "backend", "weight": 1, **fields_for("share")}
    split = {"match": {"prefix": "/"}, "route": {"weighted_clusters": {"clusters": [share]}}}
    host = config.virtual_host("all", ["*"], split | fields_for("route"), **fields_for("host"))
    fields = {"virtual_hosts": [host], **fields_for("table"), **dict(table)}
    return config.hcm(route_config=fields, **manager)


def changes(level):
    options = [header("x-order", level), header("x-winner", level, OVERWRITE)]
    return {
        "request_headers_to_add": options,
        "response_headers_to_add": options,
        "request_headers_to_remove": [f"x-not-{level}"],
        "response_headers_to_remove": [f"x-not-{level}"],
    }


def marking(name, **fields):
    return config.header_mutation(name, response=[append("x-ran", name)]) | fields


def mark(text):
    return config.header_mutation_per_route(response=[append("x-ran", text)])


def wrapped(**fields):
    return {"@type": FILTER_CONFIG, **fields}


def per_filter(**configs):
    return {"typed_per_filter_config": configs}


def switches():
    off = per_filter(usual=wrapped(disabled=True))
    routes = [
        route("/off") | off,
        route("/opt-in-bare") | per_filter(rare=wrapped(config={})),
        route("/opt-in") | per_filter(rare=mark("route")),
        route("/wrapped") | per_filter(usual=wrapped(config=mark("route"))),
        route("/optional") | per_filter(absent=wrapped(config=UNKNOWN, is_optional=True)),
        route("/on") | per_filter(usual=mark("route")),
        route(),
    ]
    hosts = [
        config.virtual_host("on", ["*"], *routes),
        config.virtual_host("off", ["off.test"], *routes, **off),
    ]
    absent = {"name": "absent", "typed_config": UNKNOWN, "is_optional": True}
    filters = [marking("usual"), marking("rare", disabled=True), absent, config.router()]
    return config.hcm(route_config={"virtual_hosts": hosts}, filters=filters)


def values():
    request = [
        header("x-client", "%DOWNSTREAM_REMOTE_ADDRESS_WITHOUT_PORT% %PROTOCOL%"),
        header("x-copy", "%REQ(x-absent?x-source)%"),
        header("x-percent", "100%%"),
        header("x-dropped", "%REQ(x-absent)%"),
        header("x-kept", "%REQ(x-absent)%", keep_empty_value=True),
        header("x-default", "route", "ADD_IF_ABSENT"),
        header("x-existing", "route", "OVERWRITE_IF_EXISTS"),
        header("x-replaced", "route"),
    ]
    response = [header("x-summary", "%RESPONSE_CODE% %RESP(x-path)% %UPSTREAM_REMOTE_ADDRESS%")]
    fields = {
        "request_headers_to_add": request,
        "request_headers_to_remove": ["x-replaced"],
        "response_headers_to_add": response,
    }
    failing = route("/failing", "empty") | {"response_headers_to_add": [header("x-mark", "1")]}
    return config.hcm(failing, route() | fields)


@pytest.fixture(scope="module")
def shared_sites(shared_rig):
    managers = {
        "outwards": four_levels(changes),
        "inwards": four_levels(changes, {"most_specific_header_mutations_wins": True}),
        "configs": four_levels(
            lambda level: per_filter(a=mark(level)), filters=[marking("a"), config.router()]
        ),
        "switches": switches(),
        "values": values(),
        "cached": config.hcm(
            config.direct("again", {"prefix": "/", "headers": [{"name": "x-added"}]}),
            config.direct("first"),
            filters=[config.header_mutation("a", [append("x-added", "1")]), config.router()],
        ),
    }
    return Variants(shared_rig, managers, config.cluster(name="empty"))


@pytest.fixture
def sites(shared_sites):
    return shared_sites.fresh()


@pytest.mark.parametrize(
    ("name", "order"),
    [("outwards", "share,route,host,table"), ("inwards", "share,table,host,route")],
)
def test_order_of_header_changes(sites, name, order):
    response = sites[name].get()

    for headers in [sites.backend.last.headers, response.headers]:
        assert (headers["x-order"], headers["x-winner"]) == (order, order.split(",")[-1])


def test_every_level_removes_headers(sites):
    unwanted = {f"x-not-{level}": "1" for level in ["share", "route", "host", "table"]}
    sites.backend.handler = lambda _: Response(headers=unwanted)
    response = sites["outwards"].get(headers=unwanted)

    assert not response.headers.names() & unwanted.keys()
    assert not sites.backend.last.headers.names() & unwanted.keys()


def test_values_are_format_strings(sites):
    response = sites["values"].get("/p", headers={"x-source": "%PROTOCOL%"})
    headers = sites.backend.last.headers

    assert headers["x-client"] == "127.0.0.1 HTTP/1.1"
    assert (headers["x-copy"], headers["x-percent"]) == ("%PROTOCOL%", "100%")
    assert (headers.get("x-dropped"), headers.get("x-kept")) == (None, "")
    assert response.headers["x-summary"] == f"200 /p {sites.backend.address}"


def test_append_actions_and_removal_before_addition(sites):
    names = ["x-default", "x-existing", "x-replaced"]

    bare = sites["values"].forwarded().headers
    assert [bare.get(name) for name in names] == ["route", None, "route"]
    full = sites["values"].forwarded(headers=dict.fromkeys(names, "client")).headers
    assert [full.get(name) for name in names] == ["client", "route", "route"]


def test_local_replies_get_the_routes_response_headers(sites):
    response = sites["values"].get("/failing")

    assert (response.status, response.headers["x-mark"]) == (503, "1")


def test_route_is_not_chosen_again_when_a_filter_changes_headers(sites):
    assert sites["cached"].get().text == "first"
    assert sites["cached"].get(headers={"x-added": "1"}).text == "again"


def test_filter_config_on_a_weighted_cluster(sites):
    assert sites["configs"].get().headers["x-ran"] == "a,share,route,host,table"


@pytest.mark.parametrize(
    ("host", "path", "ran"),
    [
        ("on.test", "/", "usual"),
        ("on.test", "/off", None),
        ("on.test", "/opt-in", "rare,route,usual"),
        ("on.test", "/opt-in-bare", "rare,usual"),
        ("on.test", "/wrapped", "usual,route"),
        ("on.test", "/optional", "usual"),
        ("off.test", "/", None),
        ("off.test", "/on", "usual,route"),
    ],
)
def test_most_specific_level_switches_a_filter(sites, host, path, ran):
    assert sites["switches"].get(path, authority=host).headers.get("x-ran") == ran


@pytest.mark.parametrize(
    "fields",
    [
        per_filter(absent=wrapped(config=UNKNOWN)),
        {"request_headers_to_add": [header(":path", "/")]},
        {"request_headers_to_remove": ["host"]},
        {"request_headers_to_add": [header("x-a", "%NO_SUCH_OPERATOR%")]},
    ],
    ids=["unknown-filter", "pseudo-header", "host", "operator"],
)
def test_refused_routes(rig, fields):
    listener = config.listener(rig.address(), config.chain(config.hcm(config.direct("") | fields)))
    path = rig.write_config(config.bootstrap(rig.address(), [listener], []))

    assert rig.program.run("--mode", "validate", "-c", path).returncode == 1
