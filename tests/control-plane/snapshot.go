package main

import (
	"context"
	"encoding/json"
	"fmt"

	discovery "github.com/envoyproxy/go-control-plane/envoy/service/discovery/v3"
	"github.com/envoyproxy/go-control-plane/pkg/cache/types"
	"github.com/envoyproxy/go-control-plane/pkg/cache/v3"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/types/known/anypb"

	// JSON can name only the types that are linked in.
	_ "github.com/cncf/xds/go/xds/type/v3"
	_ "github.com/envoyproxy/go-control-plane/envoy/extensions/access_loggers/file/v3"
	_ "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/header_mutation/v3"
	_ "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/on_demand/v3"
	_ "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/router/v3"
	_ "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/network/http_connection_manager/v3"
	_ "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/network/tcp_proxy/v3"
	_ "github.com/envoyproxy/go-control-plane/envoy/extensions/transport_sockets/tls/v3"
	_ "github.com/envoyproxy/go-control-plane/envoy/extensions/upstreams/http/v3"
)

// updateSnapshot replaces the types that the body holds, in one step, and keeps the others.
func updateSnapshot(ctx context.Context, snapshots cache.SnapshotCache, node string, body []byte) error {
	var updates []json.RawMessage
	if err := json.Unmarshal(body, &updates); err != nil {
		return err
	}
	next := &cache.Snapshot{}
	if previous, err := snapshots.GetSnapshot(node); err == nil {
		next.Resources = previous.(*cache.Snapshot).Resources
	}
	for _, text := range updates {
		var update discovery.DiscoveryResponse
		if err := protojson.Unmarshal(text, &update); err != nil {
			return err
		}
		index := cache.GetResponseType(update.TypeUrl)
		if index == types.UnknownType {
			return fmt.Errorf("%q is not a type of resource", update.TypeUrl)
		}
		resources := make([]types.ResourceWithTTL, len(update.Resources))
		for i, packed := range update.Resources {
			var err error
			if resources[i], err = unpack(packed); err != nil {
				return err
			}
		}
		next.Resources[index] = cache.NewResourcesWithTTL(update.VersionInfo, resources)
	}
	return snapshots.SetSnapshot(ctx, node, next)
}

// unpack takes a bare resource, or one that is wrapped in a Resource to give it a TTL.
func unpack(packed *anypb.Any) (types.ResourceWithTTL, error) {
	message, err := packed.UnmarshalNew()
	if wrapper, ok := message.(*discovery.Resource); ok {
		ttl := wrapper.Ttl.AsDuration()
		message, err = wrapper.Resource.UnmarshalNew()
		return types.ResourceWithTTL{Resource: message, TTL: &ttl}, err
	}
	return types.ResourceWithTTL{Resource: message}, err
}
