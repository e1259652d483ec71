// A control plane that has every proxy listen on one port and spread requests over a list of
// backends. The list comes from the arguments, and each line of standard input replaces it.
package main

import (
	"bufio"
	"context"
	"flag"
	"log"
	"net"
	"os"
	"strings"
	"time"

	core "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	discovery "github.com/envoyproxy/go-control-plane/envoy/service/discovery/v3"
	"github.com/envoyproxy/go-control-plane/pkg/cache/v3"
	"github.com/envoyproxy/go-control-plane/pkg/server/v3"
	"google.golang.org/grpc"
)

const fleet = "fleet"

// oneFleet gives every proxy the same snapshot.
type oneFleet struct{}

func (oneFleet) ID(*core.Node) string { return fleet }

func main() {
	xdsAddress := flag.String("xds", "127.0.0.1:18000", "where to serve ADS")
	listenAddress := flag.String("listen", "127.0.0.1:10000", "where the proxies listen")
	flag.Parse()

	ctx := context.Background()
	snapshots := cache.NewSnapshotCache(true, oneFleet{}, nil)
	publish := func(backends []string) error {
		// A clock, unlike a counter, does not repeat a version after a restart.
		snapshot, err := makeSnapshot(time.Now().Format(time.RFC3339Nano), *listenAddress, backends)
		if err != nil {
			return err
		}
		log.Printf("backends: %v", backends)
		return snapshots.SetSnapshot(ctx, fleet, snapshot)
	}
	if err := publish(flag.Args()); err != nil {
		log.Fatal(err)
	}
	go func() {
		for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
			if err := publish(strings.Fields(lines.Text())); err != nil {
				log.Print(err)
			}
		}
	}()

	listener, err := net.Listen("tcp", *xdsAddress)
	if err != nil {
		log.Fatal(err)
	}
	rpc := grpc.NewServer()
	discovery.RegisterAggregatedDiscoveryServiceServer(rpc, server.NewServer(ctx, snapshots, nil))
	log.Fatal(rpc.Serve(listener))
}
