"""When a cluster or listener goes live, and what serves until then."""

import threading
from datetime import datetime

import pytest

from support import config
from support.backend import Fault
from support.message import Response
from support.resources import (
    CDS,
    EDS,
    LDS,
    RDS,
    SDS,
    certificate,
    eds_cluster,
    endpoints,
    http_health_check,
    listener,
    rds_hcm,
    routes,
    sds_tls,
    secret_from,
    static_cluster,
    validation,
)
from support.wait import DEADLINE, wait_until

WARMING_CLUSTERS = "cluster_manager.warming_clusters"
WARMING_LISTENERS = "listener_manager.total_listeners_warming"
EDITED = {"cluster_manager.cluster_modified": 1, WARMING_CLUSTERS: 0}


def within(timeout, source):
    return source | {"initial_fetch_timeout": timeout}


def forget_endpoints(node):
    """Leaves the server with no answer when the proxy asks for its endpoints again."""
    node.push(remove=[(EDS, "backend")])
    node.accepted(EDS)


def answers(node, count=6):
    return {node.get().text for _ in range(count)}


def test_the_old_cluster_serves_until_the_new_one_has_endpoints(either_serving, green):
    node = either_serving
    node.push(node.cluster(service_name="later"))
    node.proxy.wait_for_stats({WARMING_CLUSTERS: 1})
    assert node.get().text == "blue"

    node.push(endpoints(green.address, name="later"))

    node.wait_for("green")
    node.proxy.wait_for_stats(EDITED)


def test_the_old_listener_serves_until_the_new_one_has_routes(either_serving):
    node = either_serving
    node.push(node.listener(name="later"))
    node.proxy.wait_for_stats({WARMING_LISTENERS: 1})
    assert node.get().text == "blue"

    node.push(routes(config.direct("new"), name="later"))

    node.wait_for("new")
    node.proxy.wait_for_stats({WARMING_LISTENERS: 0})


def test_the_old_listener_serves_until_the_new_one_has_its_secret(serving, authority):
    serving.push(serving.listener(sds_tls(serving.source(SDS))))
    serving.proxy.wait_for_stats({WARMING_LISTENERS: 1})
    assert serving.get().text == "blue"

    serving.push(certificate(authority.issue("proxy.test")))

    serving.proxy.wait_for_stats({WARMING_LISTENERS: 0})
    serving.tls = authority.client_context()
    serving.wait_for("blue")


def test_secrets_and_endpoints_come_before_health_checks(serving, rig, authority):
    checked = threading.Event()

    def answer(request):
        checked.wait(DEADLINE)
        return Response(503) if request.path == "/health" else Response(body=b"secure")

    secure = rig.backend(handler=answer, tls=authority.issue("backend.test").server_context())
    trust = secret_from(serving.source(SDS), "trust")
    tls = config.upstream_tls(sni="backend.test", validation_context_sds_secret_config=trust)
    serving.push(
        serving.cluster(service_name="secure", tls=tls, health_checks=[http_health_check()]),
        endpoints(secure.address, name="secure"),
    )
    wait_until(lambda: serving.subscribed(SDS) == {"trust"}, "the subscription")
    assert (serving.get().text, secure.peers) == ("blue", [])

    serving.push(validation(config.trust(authority)))
    secure.wait_for_requests(1)
    assert (serving.get().text, serving.proxy.stats()[WARMING_CLUSTERS]) == ("blue", 1)

    checked.set()
    serving.wait_for("secure")  # The check failed, so this is by panic routing.


def test_a_cluster_goes_live_empty_when_its_timeout_fires(serving):
    serving.push(eds_cluster(within("0.2s", serving.source(EDS)), "never"))

    serving.wait_for("no healthy upstream")
    serving.proxy.wait_for_stats({"cluster.backend.init_fetch_timeout": 1, WARMING_CLUSTERS: 0})


def test_a_listener_goes_live_without_routes_when_its_timeout_fires(serving):
    serving.push(listener(serving.address, rds_hcm(within("0.2s", serving.source(RDS)), "never")))

    serving.wait_for(404)
    serving.proxy.wait_for_stats({"http.ingress.rds.never.init_fetch_timeout": 1})

    serving.push(routes(name="never"))
    serving.wait_for("blue")


def test_start_up_goes_on_when_the_timeouts_fire(node, blue):
    brief = {"initial_fetch_timeout": "0.2s"}
    proxy = node.start({"dynamic_resources": {"cds_config": brief, "lds_config": brief}})
    proxy.wait_for_stats(
        {"cluster_manager.cds.init_fetch_timeout": 1, "listener_manager.lds.init_fetch_timeout": 1}
    )

    node.push_site(blue.address)
    node.wait_for("blue")


def test_start_up_waits_for_endpoints_and_routes(node, blue):
    node.push(node.listener(), eds_cluster(within("0s", node.source(EDS))))
    proxy = node.start(ready=False)
    wait_until(lambda: node.subscribed(EDS), "the subscription to endpoints")
    assert proxy.admin("/ready").status == 503

    node.push(endpoints(blue.address))
    wait_until(lambda: node.subscribed(RDS), "the subscription to routes")
    assert proxy.admin("/ready").status == 503

    node.push(routes())
    proxy.wait_until_ready()
    assert node.get().text == "blue"


@pytest.mark.differs
def test_start_up_serves_what_is_warm_and_the_rest_warms_on(node, rig, blue, green):
    stuck = listener(rig.address(), rds_hcm(node.source(RDS), "never"), name="stuck")
    node.push_site(blue.address)
    node.push(node.cluster(name="late"), stuck)

    proxy = node.start()

    assert node.get().text == "blue"
    assert node.warming().keys() == {("cluster", "late"), ("listener", "stuck")}
    assert "late" in proxy.log
    node.push(endpoints(green.address, name="late"), routes(config.route(cluster="late")))
    node.wait_for("green")


@pytest.mark.differs
def test_an_edit_keeps_endpoints_and_connections(either_serving, blue):
    node = either_serving
    assert node.get().text == "blue"

    node.push(node.cluster(connect_timeout="7s"))

    node.proxy.wait_for_stats(EDITED)
    assert node.get().text == "blue"
    assert len(blue.peers) == 1


@pytest.mark.differs
def test_an_edit_of_the_protocol_asks_for_endpoints_again(serving, rig):
    forget_endpoints(serving)
    asked = len(serving.requests(EDS))

    serving.push(serving.cluster(http=config.speaks("h2")))

    wait_until(lambda: len(serving.requests(EDS)) > asked, "another request for endpoints")
    assert serving.get().text == "blue"
    [awaited] = serving.warming()["cluster", "backend"]
    assert awaited["deadline"]
    serving.push(endpoints(rig.backend("h2", lambda _: Response(body=b"h2")).address))
    serving.wait_for("h2")


@pytest.mark.differs
def test_an_edit_of_the_protocol_goes_live_when_the_server_repeats_itself(either_node, rig):
    node = either_node
    node.push_site(rig.backend("h2", lambda _: Response(body=b"h2")).address)
    node.start()

    node.push(node.cluster(http=config.speaks("h2")))

    node.accepted(CDS)
    wait_until(lambda: not node.warming(), "the cluster", deadline=10)  # Not after 15 s.
    assert node.get().text == "h2"


@pytest.mark.differs
@pytest.mark.large
def test_an_edit_of_the_protocol_goes_live_with_known_endpoints_in_the_end(serving):
    forget_endpoints(serving)
    serving.push(serving.cluster(http=config.speaks("h2")))
    serving.proxy.wait_for_stats({WARMING_CLUSTERS: 1})

    serving.proxy.wait_for_stats(EDITED)

    assert serving.proxy.stats()["cluster.backend.membership_total"] == 1


@pytest.mark.differs
def test_a_stuck_cluster_holds_nothing_back(either_serving, blue, green):
    node = either_serving
    patient = within("0s", node.source(EDS))
    node.push(eds_cluster(patient, name="replaced"), eds_cluster(patient, name="removed"))
    node.proxy.wait_for_stats({WARMING_CLUSTERS: 2})

    node.push(static_cluster(green.address))
    node.wait_for("green")

    node.push(static_cluster(blue.address, name="replaced"), remove=[(CDS, "removed")])
    node.proxy.wait_for_stats({WARMING_CLUSTERS: 0})
    node.push(routes(config.route(cluster="replaced")))
    node.wait_for("blue")


def test_a_stuck_listener_can_be_replaced_or_removed(serving):
    serving.push(serving.listener(name="never"))
    serving.proxy.wait_for_stats({WARMING_LISTENERS: 1})
    serving.push(listener(serving.address, config.hcm(config.direct("replaced"))))
    serving.wait_for("replaced")

    serving.push(serving.listener(name="never"))
    serving.proxy.wait_for_stats({WARMING_LISTENERS: 1})
    serving.push(remove=[(LDS, "ingress")])
    serving.proxy.wait_for_stats({WARMING_LISTENERS: 0, "listener_manager.listener_removed": 1})


@pytest.mark.differs
def test_a_route_waits_for_its_cluster(either_serving, green):
    node = either_serving
    node.push(routes(config.route(cluster="next")))
    node.accepted(RDS)
    assert node.get().text == "blue"

    node.push(node.cluster(name="next"))
    node.accepted(CDS)
    assert node.get().text == "blue"

    node.push(endpoints(green.address, name="next"))
    wait_until(lambda: answers(node) == {"green"}, "the new route")


@pytest.mark.differs
def test_a_removed_cluster_stays_until_its_route_has_moved(either_serving, green):
    node = either_serving
    node.push(static_cluster(green.address, name="next"), remove=[(CDS, "backend")])
    node.accepted(CDS)
    assert node.get().text == "blue"

    node.push(routes(config.route(cluster="next")))

    node.wait_for("green")
    node.proxy.wait_for_stats({"cluster_manager.active_clusters": 2})


@pytest.mark.differs
def test_routes_wait_for_a_missing_cluster_once_and_not_for_ever(serving):
    missing = config.route("/missing", "missing")
    serving.push(routes(missing, config.route()), remove=[(CDS, "backend")])
    serving.wait_for(503, "/missing")
    serving.wait_for(503)

    serving.push(routes(missing, config.direct("again")))

    serving.accepted(RDS)
    assert serving.warming() == {}
    serving.wait_for("again", deadline=4)  # Another wait would take 5 s.


@pytest.mark.differs
def test_an_edit_keeps_health(node, blue, green):
    green.handler = lambda _: Response(503)
    checks = [http_health_check(healthy_threshold=100_000)]
    node.push_site(blue.address, green.address)
    node.push(node.cluster(health_checks=checks))
    proxy = node.start()
    green.handler = lambda _: Response(body=b"green")

    node.push(node.cluster(health_checks=checks, connect_timeout="7s"))

    proxy.wait_for_stats(EDITED)
    green.wait_for_requests(len(green.requests) + 2)
    assert answers(node) == {"blue"}


@pytest.mark.differs
def test_an_edit_keeps_ejections(node, blue, green):
    green.handler = lambda _: Response(503)
    outliers = {"consecutive_5xx": 1, "base_ejection_time": "300s", "max_ejection_percent": 50}
    node.push_site(blue.address, green.address)
    node.push(node.cluster(outlier_detection=outliers))
    proxy = node.start()
    node.wait_for(503)
    proxy.wait_for_stats({"cluster.backend.outlier_detection.ejections_active": 1})

    node.push(node.cluster(outlier_detection=outliers, connect_timeout="7s"))

    proxy.wait_for_stats(EDITED)
    assert answers(node) == {"blue"}


@pytest.mark.differs
def test_an_edit_keeps_slow_start(node, blue, green):
    ramp = {"slow_start_window": "2s", "aggression": {"default_value": 0.1, "runtime_key": "a"}}
    balancer = {"slow_start_config": ramp | {"min_weight_percent": {"value": 1}}}
    node.push_site(blue.address)
    node.push(node.cluster(round_robin_lb_config=balancer))
    proxy = node.start()
    wait_until(lambda: proxy.uptime() >= 3, "the first host's ramp to end")
    node.push(endpoints(blue.address, green.address))
    node.accepted(EDS)

    node.push(node.cluster(round_robin_lb_config=balancer, connect_timeout="7s"))

    # Had both ramps begun again, the hosts would share equally from the start.
    proxy.wait_for_stats(EDITED)
    assert [node.get().text for _ in range(10)].count("green") < 4


def test_an_endpoint_that_moves_keeps_its_health(node, blue):
    no_panic = {"healthy_panic_threshold": {"value": 0}}
    node.push_site(blue.address)
    node.push(node.cluster(health_checks=[http_health_check()], common_lb_config=no_panic))
    node.start()
    blue.handler = lambda seen: Fault.HANG if seen.path == "/health" else Response(body=b"blue")

    node.push(endpoints(blue.address, locality={"zone": "b"}))
    node.accepted(EDS)
    assert answers(node) == {"blue"}

    demoted = endpoints(blue.address, locality={"zone": "b"}, priority=1)
    demoted["endpoints"].append({"locality": {"zone": "a"}})
    node.push(demoted)
    node.accepted(EDS)
    assert answers(node) == {"blue"}


@pytest.mark.differs
def test_the_warming_page_says_what_is_awaited(serving):
    assert serving.warming() == {}
    manager = rds_hcm(within("0s", serving.source(RDS)), "missing")
    tls = sds_tls(within("300s", serving.source(SDS)))

    serving.push(serving.cluster(service_name="backends"), listener(serving.address, manager, tls))

    wait_until(lambda: len(serving.warming()) == 2, "a cluster and a listener to warm")
    warming = serving.warming()
    [hosts] = warming["cluster", "backend"]
    assert (hosts["what"], hosts["name"], hosts["deadline"]) == ("endpoints", "backends", None)
    assert "xds" in hosts["server"]
    assert hosts["near_misses"] == ["backend"]
    table, secret = sorted(warming["listener", "ingress"], key=lambda awaited: awaited["what"])
    assert (table["what"], table["name"], table["deadline"]) == ("routes", "missing", None)
    assert (secret["what"], secret["name"]) == ("secret", "cert")
    allowed = datetime.fromisoformat(secret["deadline"]) - datetime.fromisoformat(secret["since"])
    assert allowed.total_seconds() == pytest.approx(300, abs=1)


@pytest.mark.differs
def test_the_warming_page_during_start_up(node):
    node.start(ready=False)

    [((kind, _), awaits)] = wait_until(node.warming, "the server to be listed").items()

    assert kind == "server"
    assert "clusters" in [awaited["what"] for awaited in awaits]
