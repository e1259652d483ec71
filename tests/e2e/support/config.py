"""Builders of Envoy configuration. Extra keyword arguments become fields of the message built."""

from collections.abc import Mapping, Sequence
from typing import Any

from support.certs import Authority, Identity
from support.client import Protocol
from support.net import Address

Config = dict[str, Any]

EXTENSIONS = "type.googleapis.com/envoy.extensions."
HCM = "filters.network.http_connection_manager.v3.HttpConnectionManager"
PROTOCOL_OPTIONS = "upstreams.http.v3.HttpProtocolOptions"


def typed(message: str, /, **fields: Any) -> Config:
    return {"@type": EXTENSIONS + message, **fields}


def extension(name: str, message: str, /, **fields: Any) -> Config:
    return {"name": name, "typed_config": typed(message, **fields)}


def address(where: Address) -> Config:
    if where.port is None:
        return {"pipe": {"path": where.host}}
    return {"socket_address": {"address": where.host, "port_value": where.port}}


def bootstrap(admin: Address, listeners: Sequence[Config], clusters: Sequence[Config]) -> Config:
    return {
        "admin": {"address": address(admin)},
        "static_resources": {"listeners": list(listeners), "clusters": list(clusters)},
    }


def listener(where: Address, *chains: Config, name: str = "ingress", **fields: Any) -> Config:
    return {"name": name, "address": address(where), "filter_chains": list(chains), **fields}


def tls_inspector() -> Config:
    message = "filters.listener.tls_inspector.v3.TlsInspector"
    return extension("envoy.filters.listener.tls_inspector", message)


def chain(manager: Config, tls: Config | None = None, **fields: Any) -> Config:
    return {"filters": [manager], **_given(transport_socket=tls), **fields}


def hcm(*routes: Config, filters: Sequence[Config] = (), **fields: Any) -> Config:
    """A connection manager. By default it sends everything to the cluster named "backend"."""
    defaults = {
        "stat_prefix": "ingress",
        "route_config": {"virtual_hosts": [virtual_host("all", ["*"], *routes or [route()])]},
        "http_filters": list(filters) or [router()],
    }
    return extension("envoy.filters.network.http_connection_manager", HCM, **defaults | fields)


def router(**fields: Any) -> Config:
    return extension("envoy.filters.http.router", "filters.http.router.v3.Router", **fields)


def virtual_host(name: str, domains: Sequence[str], *routes: Config, **fields: Any) -> Config:
    return {"name": name, "domains": list(domains), "routes": list(routes), **fields}


def route(match: str | Config = "/", cluster: str = "backend", **action: Any) -> Config:
    """A route to a cluster. A string `match` is a prefix."""
    return {"match": _route_match(match), "route": {"cluster": cluster, **action}}


def direct(body: str, match: str | Config = "/", status: int = 200) -> Config:
    response = {"status": status, **_given(body=body and {"inline_string": body})}
    return {"match": _route_match(match), "direct_response": response}


def header(key: str, value: str, action: str | None = None, **fields: Any) -> Config:
    """A HeaderValueOption."""
    return {"header": {"key": key, "value": value}, **_given(append_action=action), **fields}


def append(key: str, value: str, action: str | None = None) -> Config:
    """One step of a header mutation."""
    return {"append": header(key, value, action)}


def header_mutation(
    name: str, request: Sequence[Config] = (), response: Sequence[Config] = ()
) -> Config:
    message = "filters.http.header_mutation.v3.HeaderMutation"
    return extension(name, message, mutations=_mutations(request, response))


def header_mutation_per_route(
    request: Sequence[Config] = (), response: Sequence[Config] = ()
) -> Config:
    message = "filters.http.header_mutation.v3.HeaderMutationPerRoute"
    return typed(message, mutations=_mutations(request, response))


def endpoint(where: Address, **fields: Any) -> Config:
    return {"endpoint": {"address": address(where)}, **fields}


def cluster(
    *endpoints: Address | Config,
    name: str = "backend",
    http: Config | None = None,
    tls: Config | None = None,
    **fields: Any,
) -> Config:
    """A static cluster. `http` holds the fields of its HttpProtocolOptions."""
    hosts = [endpoint(host) if isinstance(host, Address) else host for host in endpoints]
    options = http and {f"envoy.extensions.{PROTOCOL_OPTIONS}": typed(PROTOCOL_OPTIONS, **http)}
    return {
        "name": name,
        "type": "STATIC",
        "connect_timeout": "10s",
        "load_assignment": {"cluster_name": name, "endpoints": [{"lb_endpoints": hosts}]},
        **_given(typed_extension_protocol_options=options, transport_socket=tls),
        **fields,
    }


def speaks(protocol: Protocol, **options: Any) -> Config:
    """The `http` argument of `cluster`, for one protocol and its options."""
    key = "http_protocol_options" if protocol == "h1" else "http2_protocol_options"
    return {"explicit_http_config": {key: options}}


def trust(authority: Authority, *alt_names: Config, **fields: Any) -> Config:
    """A validation context."""
    return {
        "trusted_ca": {"filename": str(authority.cert)},
        **_given(match_typed_subject_alt_names=list(alt_names)),
        **fields,
    }


def alt_name(kind: str, **matcher: str) -> Config:
    return {"san_type": kind, "matcher": matcher}


def downstream_tls(
    *identities: Identity, require_client_certificate: bool = False, **common: Any
) -> Config:
    """A listener's transport socket. Extra arguments go in its common_tls_context."""
    fields = _given(require_client_certificate=require_client_certificate)
    return _tls_socket("DownstreamTlsContext", identities, common, fields)


def upstream_tls(*identities: Identity, sni: str | None = None, **common: Any) -> Config:
    """A cluster's transport socket. Extra arguments go in its common_tls_context."""
    return _tls_socket("UpstreamTlsContext", identities, common, _given(sni=sni))


def _tls_socket(
    message: str, identities: Sequence[Identity], common: Config, fields: Config
) -> Config:
    certificates = [
        {
            "certificate_chain": {"filename": str(identity.cert)},
            "private_key": {"filename": str(identity.key)},
        }
        for identity in identities
    ]
    context = _given(common_tls_context=_given(tls_certificates=certificates) | common)
    message = f"transport_sockets.tls.v3.{message}"
    return extension("envoy.transport_sockets.tls", message, **context, **fields)


def _route_match(match: str | Mapping[str, Any]) -> Config:
    return {"prefix": match} if isinstance(match, str) else dict(match)


def _mutations(request: Sequence[Config], response: Sequence[Config]) -> Config:
    return _given(request_mutations=list(request), response_mutations=list(response))


def _given(**fields: Any) -> Config:
    return {name: value for name, value in fields.items() if value}
