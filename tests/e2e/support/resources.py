"""Builders of xDS resources. Extra keyword arguments become fields of the message built."""

from typing import Any

from support import config
from support.certs import Identity
from support.config import Config
from support.net import Address

CDS = "type.googleapis.com/envoy.config.cluster.v3.Cluster"
EDS = "type.googleapis.com/envoy.config.endpoint.v3.ClusterLoadAssignment"
LDS = "type.googleapis.com/envoy.config.listener.v3.Listener"
RDS = "type.googleapis.com/envoy.config.route.v3.RouteConfiguration"
SDS = "type.googleapis.com/envoy.extensions.transport_sockets.tls.v3.Secret"
RTDS = "type.googleapis.com/envoy.service.runtime.v3.Runtime"
WRAPPER = "type.googleapis.com/envoy.service.discovery.v3.Resource"


def identify(resource: Config) -> tuple[str, str]:
    """The type and the name."""
    bare = resource["resource"] if resource["@type"] == WRAPPER else resource
    return bare["@type"], bare.get("name") or bare["cluster_name"]


def with_ttl(resource: Config, ttl: str) -> Config:
    return {"@type": WRAPPER, "resource": resource, "ttl": ttl}


def static_cluster(*hosts: Address | Config, **fields: Any) -> Config:
    return {"@type": CDS, **config.cluster(*hosts, **fields)}


def eds_cluster(source: Config, service_name: str = "", **fields: Any) -> Config:
    eds = {"eds_config": source, **({"service_name": service_name} if service_name else {})}
    cluster = static_cluster(type="EDS", eds_cluster_config=eds, **fields)
    del cluster["load_assignment"]
    return cluster


def endpoints(*hosts: Address | Config, name: str = "backend", **group: Any) -> Config:
    """An assignment with one group of endpoints, which gets the extra fields."""
    members = [config.endpoint(host) if isinstance(host, Address) else host for host in hosts]
    return {"@type": EDS, "cluster_name": name, "endpoints": [{"lb_endpoints": members, **group}]}


def http_health_check(**fields: Any) -> Config:
    return {
        "timeout": "60s",
        "interval": "0.05s",
        "no_traffic_interval": "0.05s",
        "healthy_threshold": 1,
        "unhealthy_threshold": 1,
        "http_health_check": {"path": "/health"},
        **fields,
    }


def listener(where: Address, manager: Config, tls: Config | None = None, **fields: Any) -> Config:
    return {"@type": LDS, **config.listener(where, config.chain(manager, tls), **fields)}


def rds_hcm(source: Config, name: str = "routes", **fields: Any) -> Config:
    manager = config.hcm(rds={"config_source": source, "route_config_name": name}, **fields)
    del manager["typed_config"]["route_config"]
    return manager


def routes(*entries: Config, name: str = "routes", **fields: Any) -> Config:
    """By default, everything goes to the cluster named "backend"."""
    host = config.virtual_host("all", ["*"], *entries or [config.route()])
    return {"@type": RDS, "name": name, "virtual_hosts": [host], **fields}


def certificate(identity: Identity, name: str = "cert") -> Config:
    pair = {
        "certificate_chain": {"inline_string": identity.cert.read_text()},
        "private_key": {"inline_string": identity.key.read_text()},
    }
    return {"@type": SDS, "name": name, "tls_certificate": pair}


def validation(context: Config, name: str = "trust") -> Config:
    return {"@type": SDS, "name": name, "validation_context": context}


def secret_from(source: Config, name: str = "cert") -> Config:
    """An SdsSecretConfig."""
    return {"name": name, "sds_config": source}


def sds_tls(source: Config, name: str = "cert", **common: Any) -> Config:
    """A listener's transport socket whose certificate is discovered."""
    secrets = [secret_from(source, name)]
    return config.downstream_tls(tls_certificate_sds_secret_configs=secrets, **common)


def runtime(layer: Config, name: str = "layer") -> Config:
    return {"@type": RTDS, "name": name, "layer": layer}
