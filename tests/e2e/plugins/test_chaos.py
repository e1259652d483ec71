"""A filter that calls every action, twice, from every hook cannot crash or hang the host."""

import itertools
import random
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import pytest

from support import config
from support.client import PROTOCOLS, connect
from support.message import Request
from support.plugins import PluginDirectory, built, http_filter
from support.site import Site

pytestmark = pytest.mark.plugins

MODES = range(3)
SAMPLES = 1000
AT_ONCE = 25
SHAPES = [
    {"method": "POST", "body": [b"body"], "trailers": {"x-sum": "1"}},
    {"method": "POST", "body": b"x" * 5000},
    {"method": "GET"},
    {"method": "HEAD"},
]
# The backend is a second listener, which is much faster than one written in Python.
BACKEND_SCRIPT = (
    "request.headers: buffer; request.body: discard, buffer;"
    "request.end: hold, send_headers 200, send_body answer, send_trailers done"
)


def start_site(rig, protocol, filter_count):
    front, back = rig.address(), rig.address()
    trailers = {"enable_trailers": True}
    limit = {"per_connection_buffer_limit_bytes": 4096}

    def listener(name, address, filters, **fields):
        routes = [config.route(prefix) for prefix in ["/pair", "/random", "/calm"]]
        manager = config.hcm(
            *routes,
            filters=[*filters, config.router()],
            stat_prefix=name,
            http_protocol_options=trailers,
        )
        return config.listener(address, config.chain(manager), name=name, **fields)

    chaos = [http_filter("chaos", f"chaos{n}", number=n) for n in range(filter_count)]
    http = config.speaks(protocol, **trailers if protocol == "h1" else {})
    proxy = rig.proxy(
        [
            listener("front", front, chaos, **limit),
            listener("back", back, [http_filter("scripted", script=BACKEND_SCRIPT)]),
        ],
        [config.cluster(back, http=http, **limit), config.cluster(rig.address(), name="dead")],
        PluginDirectory(rig, chaos=built("chaos"), scripted=built("scripted")).args,
    )
    return Site(proxy, front)


def send_all(site, protocol, requests):
    """Any answer will do, and so will none, but each stream must end."""

    def over_http1(request):
        try:
            with suppress(ConnectionError):
                site.fetch(request, "h1")
        except Exception as error:
            raise AssertionError(f"{request.method} {request.path}: {error!r}") from None

    if protocol == "h1":
        with ThreadPoolExecutor(8) as pool:
            list(pool.map(over_http1, requests))
        return
    for first in range(0, len(requests), AT_ONCE):
        with closing(connect(site.address, "h2")) as client:
            batch = [(client.start(each), each) for each in requests[first : first + AT_ONCE]]
            for stream, each in batch:
                client.pump_until(lambda s=stream: s.received.ended, f"{each.method} {each.path}")
            assert not client.closed, "one stream took the connection with it"


def assert_unharmed(site):
    gauges = ["chaos.open", "chaos.tickets", "scripted.open"]
    gauges += ["http.front.downstream_rq_active", "cluster.backend.upstream_rq_active"]
    site.proxy.wait_for_stats(dict.fromkeys(gauges, 0))
    assert "broken rule" not in site.proxy.log
    assert site.get("/calm").text == "answer"


def names(site):
    listing = site.get("/list").headers
    return listing.get_all("site"), listing.get_all("action")


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_every_action_from_every_hook(rig, protocol):
    site = start_site(rig, protocol, 1)
    places, actions = names(site)
    plans = itertools.product(range(len(places)), MODES, range(len(actions)))
    paths = [f"/pair/{place}/{mode}/{action}/{action}" for place, mode, action in plans]

    send_all(site, protocol, [Request(path=path, **SHAPES[0]) for path in paths])

    assert_unharmed(site)
    stats = site.proxy.stats()
    turns = {place: stats[f"chaos.turns.{place}"] for place in places}
    assert turns == dict.fromkeys(places, len(MODES) * len(actions))


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_mixed_actions_in_a_chain(rig, protocol):
    site = start_site(rig, protocol, 3)
    places, actions = names(site)
    dice = random.Random(protocol)
    sides = [len(places), len(MODES), len(actions), len(actions)]
    pairs = ["/pair/" + "/".join(str(dice.randrange(n)) for n in sides) for _ in range(SAMPLES)]
    paths = pairs + [f"/random/{seed}" for seed in range(SAMPLES)]

    send_all(site, protocol, [Request(path=path, **dice.choice(SHAPES)) for path in paths])

    assert_unharmed(site)
