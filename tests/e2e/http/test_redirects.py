"""Redirects and direct responses."""

import pytest

from support import config
from support.config import direct, header
from support.message import KIB, Request
from support.variants import INTERNAL, Variants

SWAP = {"pattern": {"regex": "^/(\\w+)/(\\w+)$"}, "substitution": "/\\2/\\1"}

# The redirect action, the request's port and path, and the location. HOST is the request's host.
REDIRECTS = {
    "host": ({"host_redirect": "new.test"}, ":81/old/a?q", "http://new.test/old/a?q"),
    "port": ({"port_redirect": 8443}, ":81/old", "http://HOST:8443/old"),
    "https": ({"https_redirect": True}, "/old?q", "https://HOST/old?q"),
    "https-drops-80": ({"https_redirect": True}, ":80/old", "https://HOST/old"),
    "https-keeps-81": ({"https_redirect": True}, ":81/old", "https://HOST:81/old"),
    "scheme": ({"scheme_redirect": "ftp"}, "/old", "ftp://HOST/old"),
    "path": ({"path_redirect": "/new"}, "/old/a?q=1", "http://HOST/new?q=1"),
    "path-with-query": ({"path_redirect": "/new?n=1"}, "/old?q=1", "http://HOST/new?n=1"),
    "path-without-slash": ({"path_redirect": "new"}, "/old", "http://HOST/new"),
    "strip": ({"path_redirect": "/new", "strip_query": True}, "/old?q", "http://HOST/new"),
    "strip-keeps-own": (
        {"path_redirect": "/n?n", "strip_query": True},
        "/old?q",
        "http://HOST/n?n",
    ),
    "prefix": ({"prefix_rewrite": "/new"}, "/old/a?q", "http://HOST/new/a?q"),
    "prefix-strip": ({"prefix_rewrite": "/n", "strip_query": True}, "/old/a?q", "http://HOST/n/a"),
    "regex": ({"regex_rewrite": SWAP}, "/old/a?q", "http://HOST/a/old?q"),
    "everything": (
        {"https_redirect": True, "host_redirect": "a", "port_redirect": 1, "path_redirect": "/p"},
        ":81/old",
        "https://a:1/p",
    ),
}
CODES = {
    "MOVED_PERMANENTLY": 301,
    "FOUND": 302,
    "SEE_OTHER": 303,
    "TEMPORARY_REDIRECT": 307,
    "PERMANENT_REDIRECT": 308,
}


def redirect(prefix, **action):
    return {"match": {"prefix": prefix}, "redirect": action}


def respond(prefix, **response):
    return {"match": {"prefix": prefix}, "direct_response": {"status": 200, **response}}


@pytest.fixture(scope="module")
def sites(shared_rig, authority):
    page = shared_rig.path("page")
    page.write_bytes(b"f" * (8 * KIB))
    marked = {"response_headers_to_add": [header("x-mark", "%REQ(:METHOD)%")]}
    formatted = {"text_format_source": {"inline_string": "%REQ(:PATH)%: %LOCAL_REPLY_BODY%"}}
    others = [
        *(redirect(f"/{code}", path_redirect="/", response_code=code) for code in CODES),
        redirect("/marked", path_redirect="/") | marked,
        redirect("/plain", scheme_redirect="http"),
        respond("/file", body={"filename": str(page)}),
        respond("/bytes", body={"inline_bytes": "AP8="}),
        respond("/formatted", body={"inline_string": "body"}, body_format=formatted),
        direct("teapot", "/teapot", 418),
    ]
    hosts = [
        *(
            config.virtual_host(name, [name], redirect("/old", **action))
            for name, (action, _, _) in REDIRECTS.items()
        ),
        config.virtual_host("all", ["all"], direct("in"), require_tls="ALL"),
        config.virtual_host("external", ["external"], direct("in"), require_tls="EXTERNAL_ONLY"),
        config.virtual_host("others", ["*"], *others),
    ]
    table = {
        "virtual_hosts": hosts,
        "ignore_port_in_host_matching": True,
        "max_direct_response_body_size_bytes": 8 * KIB,
    }
    managers = {
        "plain": config.hcm(route_config=table),
        "tls": config.hcm(route_config=table),
        "internal": config.hcm(route_config=table, **INTERNAL),
    }
    tls = config.downstream_tls(authority.issue("proxy.test"))
    sites = Variants(shared_rig, managers, tls={"tls": tls})
    sites["tls"].tls = authority.client_context()
    return sites


@pytest.mark.parametrize("name", REDIRECTS)
def test_location(sites, name):
    _, target, location = REDIRECTS[name]
    port, _, path = target.partition("/")
    response = sites["plain"].get("/" + path, authority=name + port)

    assert (response.status, response.text) == (301, "")
    assert response.headers["location"] == location.replace("HOST", name)


@pytest.mark.parametrize("code", CODES)
def test_response_code(sites, code):
    assert sites["plain"].get(f"/{code}").status == CODES[code]


def test_scheme_follows_the_request(sites):
    forwarded = sites["plain"].get("/FOUND", headers={"x-forwarded-proto": "https"})

    assert forwarded.headers["location"] == "https://proxy.test/"
    assert sites["tls"].get("/FOUND").headers["location"] == "https://proxy.test/"


def test_leaving_https_drops_its_port(sites):
    response = sites["tls"].get("/plain", authority="proxy.test:443")

    assert response.headers["location"] == "http://proxy.test/plain"


def test_redirects_get_the_routes_response_headers(sites):
    assert sites["plain"].get("/marked").headers["x-mark"] == "GET"


@pytest.mark.parametrize("host", ["all", "external"])
def test_require_tls(sites, host):
    response = sites["plain"].get("/a?q", authority=host)

    assert (response.status, response.headers["location"]) == (301, f"https://{host}/a?q")
    assert sites["tls"].get(authority=host).text == "in"
    assert sites["plain"].get(authority=host, headers={"x-forwarded-proto": "https"}).text == "in"


def test_external_only_lets_internal_requests_in(sites):
    assert sites["internal"].get(authority="external").text == "in"
    assert sites["internal"].get(authority="all").status == 301


@pytest.mark.parametrize(
    ("path", "body"),
    [("/file", b"f" * (8 * KIB)), ("/bytes", b"\0\xff"), ("/formatted", b"/formatted: body")],
    ids=["file", "bytes", "formatted"],
)
def test_direct_response_body(sites, path, body):
    assert sites["plain"].get(path).body == body


def test_direct_response_to_grpc(sites):
    request = Request("POST", "/teapot", headers={"content-type": "application/grpc"})
    response = sites["plain"].fetch(request, "h2")

    assert (response.status, response.headers["grpc-status"]) == (200, "2")
    assert response.headers["grpc-message"] == "teapot"


@pytest.mark.parametrize(("size", "valid"), [(4 * KIB, True), (4 * KIB + 1, False)])
def test_direct_response_size_is_limited(rig, size, valid):
    listener = config.listener(rig.address(), config.chain(config.hcm(direct("x" * size))))
    path = rig.write_config(config.bootstrap(rig.address(), [listener], []))

    assert (rig.program.run("--mode", "validate", "-c", path).returncode == 0) == valid
