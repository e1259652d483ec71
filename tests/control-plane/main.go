// The control plane that the tests and the bench drive: go-control-plane's snapshot cache and
// server, plus receivers of load and health reports.
//
// The address given by -http serves REST discovery, and these:
//
//	PUT /snapshot/NODE  a JSON array of DiscoveryResponses; each replaces the resources of its type
//	PUT /load           the LoadStatsResponse that new LRS streams get
//	PUT /health         the HealthCheckSpecifier that new HDS streams get
//	GET /log?from=N     the messages exchanged with proxies, from the Nth on
package main

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"flag"
	"log"
	"net"
	"net/http"
	"os"

	cds "github.com/envoyproxy/go-control-plane/envoy/service/cluster/v3"
	discovery "github.com/envoyproxy/go-control-plane/envoy/service/discovery/v3"
	eds "github.com/envoyproxy/go-control-plane/envoy/service/endpoint/v3"
	hds "github.com/envoyproxy/go-control-plane/envoy/service/health/v3"
	lds "github.com/envoyproxy/go-control-plane/envoy/service/listener/v3"
	lrs "github.com/envoyproxy/go-control-plane/envoy/service/load_stats/v3"
	rds "github.com/envoyproxy/go-control-plane/envoy/service/route/v3"
	rtds "github.com/envoyproxy/go-control-plane/envoy/service/runtime/v3"
	sds "github.com/envoyproxy/go-control-plane/envoy/service/secret/v3"
	"github.com/envoyproxy/go-control-plane/pkg/cache/v3"
	"github.com/envoyproxy/go-control-plane/pkg/server/sotw/v3"
	"github.com/envoyproxy/go-control-plane/pkg/server/v3"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
)

var (
	grpcAddress = flag.String("grpc", "127.0.0.1:18000", "where to serve gRPC")
	httpAddress = flag.String("http", "127.0.0.1:18001", "where to serve REST and the controls")
	ordered     = flag.Bool("ordered", false, "answer in ADS order, once all of a type is asked for")
	heartbeat   = flag.Duration("heartbeat", 0, "how often to renew resources that have a TTL")
	certFile    = flag.String("cert", "", "serve gRPC over mutual TLS, with this certificate")
	keyFile     = flag.String("key", "", "the certificate's key")
	caFile      = flag.String("ca", "", "the authority of the clients' certificates")
)

func main() {
	flag.Parse()
	ctx := context.Background()
	messages := newJournal()
	snapshots := newCache(ctx)
	xds := server.NewServer(ctx, snapshots, messages.callbacks(), sotw.WithOrderedADS())
	reports := &reportReceiver{journal: messages}

	rpc := grpc.NewServer(serverOptions()...)
	discovery.RegisterAggregatedDiscoveryServiceServer(rpc, xds)
	cds.RegisterClusterDiscoveryServiceServer(rpc, xds)
	eds.RegisterEndpointDiscoveryServiceServer(rpc, xds)
	lds.RegisterListenerDiscoveryServiceServer(rpc, xds)
	rds.RegisterRouteDiscoveryServiceServer(rpc, xds)
	sds.RegisterSecretDiscoveryServiceServer(rpc, xds)
	rtds.RegisterRuntimeDiscoveryServiceServer(rpc, xds)
	lrs.RegisterLoadReportingServiceServer(rpc, reports)
	hds.RegisterHealthDiscoveryServiceServer(rpc, reports)

	http.Handle("POST /v3/", restHandler(xds))
	http.Handle("PUT /snapshot/{node}", putHandler(func(r *http.Request, body []byte) error {
		return updateSnapshot(ctx, snapshots, r.PathValue("node"), body)
	}))
	http.Handle("PUT /load", putHandler(reports.setLoadReply))
	http.Handle("PUT /health", putHandler(reports.setHealthReply))
	http.Handle("GET /log", messages)

	listener := must(net.Listen("tcp", *grpcAddress))
	go func() { log.Fatal(rpc.Serve(listener)) }()
	log.Fatal(http.ListenAndServe(*httpAddress, nil))
}

func newCache(ctx context.Context) cache.SnapshotCache {
	if *heartbeat > 0 {
		return cache.NewSnapshotCacheWithHeartbeating(ctx, *ordered, cache.IDHash{}, nil, *heartbeat)
	}
	return cache.NewSnapshotCache(*ordered, cache.IDHash{}, nil)
}

func serverOptions() []grpc.ServerOption {
	if *certFile == "" {
		return nil
	}
	clients := x509.NewCertPool()
	if !clients.AppendCertsFromPEM(must(os.ReadFile(*caFile))) {
		log.Fatalf("%s holds no certificate", *caFile)
	}
	return []grpc.ServerOption{grpc.Creds(credentials.NewTLS(&tls.Config{
		Certificates: []tls.Certificate{must(tls.LoadX509KeyPair(*certFile, *keyFile))},
		ClientAuth:   tls.RequireAndVerifyClientCert,
		ClientCAs:    clients,
	}))}
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
