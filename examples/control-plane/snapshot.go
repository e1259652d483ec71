package main

import (
	"fmt"
	"net/netip"

	cluster "github.com/envoyproxy/go-control-plane/envoy/config/cluster/v3"
	core "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	endpoint "github.com/envoyproxy/go-control-plane/envoy/config/endpoint/v3"
	listener "github.com/envoyproxy/go-control-plane/envoy/config/listener/v3"
	route "github.com/envoyproxy/go-control-plane/envoy/config/route/v3"
	router "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/router/v3"
	hcm "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/network/http_connection_manager/v3"
	"github.com/envoyproxy/go-control-plane/pkg/cache/types"
	"github.com/envoyproxy/go-control-plane/pkg/cache/v3"
	"github.com/envoyproxy/go-control-plane/pkg/resource/v3"
	"google.golang.org/protobuf/types/known/anypb"
)

const (
	clusterName = "backends"
	routesName  = "routes"
)

var overADS = &core.ConfigSource{ConfigSourceSpecifier: &core.ConfigSource_Ads{}}

func makeSnapshot(version, listenAddress string, backends []string) (*cache.Snapshot, error) {
	ingress, err := makeListener(listenAddress)
	if err != nil {
		return nil, err
	}
	endpoints, err := makeEndpoints(backends)
	if err != nil {
		return nil, err
	}
	return cache.NewSnapshot(version, map[resource.Type][]types.Resource{
		resource.ListenerType: {ingress},
		resource.RouteType:    {makeRoutes()},
		resource.ClusterType:  {makeCluster()},
		resource.EndpointType: {endpoints},
	})
}

func makeListener(where string) (*listener.Listener, error) {
	address, err := parseAddress(where)
	if err != nil {
		return nil, err
	}
	routerConfig, err := anypb.New(&router.Router{})
	if err != nil {
		return nil, err
	}
	manager, err := anypb.New(&hcm.HttpConnectionManager{
		StatPrefix: "ingress",
		RouteSpecifier: &hcm.HttpConnectionManager_Rds{
			Rds: &hcm.Rds{ConfigSource: overADS, RouteConfigName: routesName},
		},
		HttpFilters: []*hcm.HttpFilter{{
			Name:       "router",
			ConfigType: &hcm.HttpFilter_TypedConfig{TypedConfig: routerConfig},
		}},
	})
	return &listener.Listener{
		Name:    "ingress",
		Address: address,
		FilterChains: []*listener.FilterChain{{Filters: []*listener.Filter{{
			Name:       "http",
			ConfigType: &listener.Filter_TypedConfig{TypedConfig: manager},
		}}}},
	}, err
}

func makeRoutes() *route.RouteConfiguration {
	everything := &route.Route{
		Match: &route.RouteMatch{PathSpecifier: &route.RouteMatch_Prefix{Prefix: "/"}},
		Action: &route.Route_Route{Route: &route.RouteAction{
			ClusterSpecifier: &route.RouteAction_Cluster{Cluster: clusterName},
		}},
	}
	return &route.RouteConfiguration{
		Name: routesName,
		VirtualHosts: []*route.VirtualHost{
			{Name: "all", Domains: []string{"*"}, Routes: []*route.Route{everything}},
		},
	}
}

func makeCluster() *cluster.Cluster {
	return &cluster.Cluster{
		Name:                 clusterName,
		ClusterDiscoveryType: &cluster.Cluster_Type{Type: cluster.Cluster_EDS},
		EdsClusterConfig:     &cluster.Cluster_EdsClusterConfig{EdsConfig: overADS},
	}
}

func makeEndpoints(backends []string) (*endpoint.ClusterLoadAssignment, error) {
	group := &endpoint.LocalityLbEndpoints{}
	for _, backend := range backends {
		address, err := parseAddress(backend)
		if err != nil {
			return nil, err
		}
		group.LbEndpoints = append(group.LbEndpoints, &endpoint.LbEndpoint{
			HostIdentifier: &endpoint.LbEndpoint_Endpoint{Endpoint: &endpoint.Endpoint{Address: address}},
		})
	}
	return &endpoint.ClusterLoadAssignment{
		ClusterName: clusterName,
		Endpoints:   []*endpoint.LocalityLbEndpoints{group},
	}, nil
}

func parseAddress(text string) (*core.Address, error) {
	parsed, err := netip.ParseAddrPort(text)
	if err != nil {
		return nil, fmt.Errorf("%q is not IP:PORT: %w", text, err)
	}
	return &core.Address{Address: &core.Address_SocketAddress{SocketAddress: &core.SocketAddress{
		Address:       parsed.Addr().String(),
		PortSpecifier: &core.SocketAddress_PortValue{PortValue: uint32(parsed.Port())},
	}}}, nil
}
