"""The Envoy config for a row. A tuned row has the settings of Envoy's benchmarking advice."""

from ..site import LOOPBACK, Site, backend_hosts

Message = dict[str, object]

UNLIMITED = 1_000_000_000
HTTP_PROTOCOL_OPTIONS = "envoy.extensions.upstreams.http.v3.HttpProtocolOptions"


def bootstrap(site: Site) -> Message:
    clusters = [_cluster(site, "backend")]
    clusters += [_cluster(site, f"other-{number}") for number in range(1, site.row.clusters)]
    if site.row.traced:
        clusters.append(_cluster(site, "zipkin"))
    return {"static_resources": {"listeners": [_listener(site)], "clusters": clusters}}


def _listener(site: Site) -> Message:
    chain: Message = {"filters": [_tcp_proxy() if site.row.tcp else _connection_manager(site)]}
    if site.row.tls:
        chain["transport_socket"] = _tls(site)
    return {"name": "bench", "address": _address(site.port), "filter_chains": [chain]}


def _tcp_proxy() -> Message:
    return _extension(
        "envoy.filters.network.tcp_proxy",
        "envoy.extensions.filters.network.tcp_proxy.v3.TcpProxy",
        {"stat_prefix": "bench", "cluster": "backend"},
    )


def _connection_manager(site: Site) -> Message:
    tuned = site.row.tuned
    router = _extension(
        "envoy.filters.http.router",
        "envoy.extensions.filters.http.router.v3.Router",
        {"dynamic_stats": False} if tuned else {},
    )
    prefixes = [*(f"/service-{number}/" for number in range(1, site.row.routes)), "/"]
    routes = [{"match": {"prefix": each}, "route": {"cluster": "backend"}} for each in prefixes]
    config: Message = {
        "stat_prefix": "bench",
        "route_config": {"virtual_hosts": [{"name": "all", "domains": ["*"], "routes": routes}]},
        "http_filters": [router],
    }
    if tuned:
        config["generate_request_id"] = False
    if site.row.logged:
        config["access_log"] = [_access_log(site)]
    if site.row.traced:
        config["tracing"] = {"provider": _zipkin()}
    return _extension(
        "envoy.filters.network.http_connection_manager",
        "envoy.extensions.filters.network.http_connection_manager.v3.HttpConnectionManager",
        config,
    )


def _access_log(site: Site) -> Message:
    empty_file = site.workspace.write("access.log", "")
    return _extension(
        "envoy.access_loggers.file",
        "envoy.extensions.access_loggers.file.v3.FileAccessLog",
        {"path": empty_file},
    )


def _zipkin() -> Message:
    collector: Message = {
        "collector_cluster": "zipkin",
        "collector_endpoint": "/spans",
        "collector_endpoint_version": "HTTP_JSON",
    }
    return _extension("envoy.tracers.zipkin", "envoy.config.trace.v3.ZipkinConfig", collector)


def _tls(site: Site) -> Message:
    certificate = {
        "certificate_chain": {"filename": str(site.workspace.certificate)},
        "private_key": {"filename": str(site.workspace.key)},
    }
    context = {"alpn_protocols": ["h2", "http/1.1"], "tls_certificates": [certificate]}
    return _extension(
        "envoy.transport_sockets.tls",
        "envoy.extensions.transport_sockets.tls.v3.DownstreamTlsContext",
        {"common_tls_context": context},
    )


def _cluster(site: Site, name: str) -> Message:
    endpoints = [
        {"endpoint": {"address": _address(site.backend_port, host)}}
        for host in backend_hosts(site.row)
    ]
    cluster: Message = {
        "name": name,
        "type": "STATIC",
        "load_assignment": {"cluster_name": name, "endpoints": [{"lb_endpoints": endpoints}]},
    }
    if site.row.balancer:
        cluster["lb_policy"] = site.row.balancer
    if site.row.tuned:
        limits = ("max_connections", "max_pending_requests", "max_requests", "max_retries")
        cluster["circuit_breakers"] = {"thresholds": [dict.fromkeys(limits, UNLIMITED)]}
    if site.row.backend == "h2":
        options: Message = {"explicit_http_config": {"http2_protocol_options": {}}}
        cluster["typed_extension_protocol_options"] = {
            HTTP_PROTOCOL_OPTIONS: _any(HTTP_PROTOCOL_OPTIONS, options)
        }
    return cluster


def _address(port: int, host: str = LOOPBACK) -> Message:
    return {"socket_address": {"address": host, "port_value": port}}


def _extension(name: str, type_name: str, fields: Message) -> Message:
    return {"name": name, "typed_config": _any(type_name, fields)}


def _any(type_name: str, fields: Message) -> Message:
    return {"@type": f"type.googleapis.com/{type_name}", **fields}
