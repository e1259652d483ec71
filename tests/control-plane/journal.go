package main

import (
	"context"
	"encoding/json"
	"net/http"
	"strconv"
	"sync"

	core "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	discovery "github.com/envoyproxy/go-control-plane/envoy/service/discovery/v3"
	"github.com/envoyproxy/go-control-plane/pkg/server/v3"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
)

type entry struct {
	Kind    string          `json:"kind"` // request, response, load or health
	Node    string          `json:"node"`
	Stream  int64           `json:"stream"`
	Message json.RawMessage `json:"message"`
}

// A journal records what proxies sent, and the versions and nonces that they were sent.
type journal struct {
	mutex   sync.Mutex
	entries []entry
	offered map[subscription]string // The version last sent, in state-of-the-world.
}

type subscription struct {
	stream  int64
	typeURL string
}

func newJournal() *journal {
	return &journal{entries: []entry{}, offered: map[subscription]string{}}
}

func (j *journal) record(kind string, node *core.Node, stream int64, message proto.Message) {
	if node != nil {
		node.Extensions = nil // Envoy lists hundreds.
	}
	text := must(protojson.MarshalOptions{UseProtoNames: true}.Marshal(message))
	j.mutex.Lock()
	defer j.mutex.Unlock()
	j.entries = append(j.entries, entry{kind, node.GetId(), stream, text})
}

func (j *journal) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	from, _ := strconv.Atoi(r.FormValue("from"))
	j.mutex.Lock()
	defer j.mutex.Unlock()
	json.NewEncoder(w).Encode(j.entries[min(max(from, 0), len(j.entries)):])
}

func (j *journal) callbacks() server.Callbacks {
	return server.CallbackFuncs{
		StreamRequestFunc:  j.onRequest,
		StreamResponseFunc: j.onResponse,
		StreamDeltaRequestFunc: func(_ context.Context, stream int64, request *discovery.DeltaDiscoveryRequest) error {
			j.record("request", request.Node, stream, request)
			return nil
		},
		StreamDeltaResponseFunc: func(_ context.Context, stream int64, request *discovery.DeltaDiscoveryRequest, response *discovery.DeltaDiscoveryResponse) {
			j.record("response", request.Node, stream, &discovery.DiscoveryResponse{
				TypeUrl: response.TypeUrl, VersionInfo: response.SystemVersionInfo, Nonce: response.Nonce,
			})
		},
		FetchRequestFunc: func(_ context.Context, request *discovery.DiscoveryRequest) error {
			j.record("request", request.Node, 0, request)
			return nil
		},
	}
}

func (j *journal) onRequest(_ context.Context, stream int64, request *discovery.DiscoveryRequest) error {
	j.record("request", request.Node, stream, request)
	// A NACK carries the older version, which the cache would answer with the rejected one for ever.
	if request.ErrorDetail != nil {
		j.mutex.Lock()
		defer j.mutex.Unlock()
		request.VersionInfo = j.offered[subscription{stream, request.TypeUrl}]
	}
	return nil
}

func (j *journal) onResponse(_ context.Context, stream int64, request *discovery.DiscoveryRequest, response *discovery.DiscoveryResponse) {
	j.record("response", request.Node, stream, &discovery.DiscoveryResponse{
		TypeUrl: response.TypeUrl, VersionInfo: response.VersionInfo, Nonce: response.Nonce,
	})
	j.mutex.Lock()
	defer j.mutex.Unlock()
	j.offered[subscription{stream, response.TypeUrl}] = response.VersionInfo
}
