package main

import (
	"net/http"
	"sync/atomic"

	hds "github.com/envoyproxy/go-control-plane/envoy/service/health/v3"
	lrs "github.com/envoyproxy/go-control-plane/envoy/service/load_stats/v3"
	"google.golang.org/protobuf/encoding/protojson"
)

// A reportReceiver tells each proxy what to report, and puts the reports in the journal.
type reportReceiver struct {
	hds.UnimplementedHealthDiscoveryServiceServer
	journal     *journal
	loadReply   atomic.Pointer[lrs.LoadStatsResponse]
	healthReply atomic.Pointer[hds.HealthCheckSpecifier]
}

func (r *reportReceiver) setLoadReply(_ *http.Request, body []byte) error {
	var reply lrs.LoadStatsResponse
	defer r.loadReply.Store(&reply)
	return protojson.Unmarshal(body, &reply)
}

func (r *reportReceiver) setHealthReply(_ *http.Request, body []byte) error {
	var reply hds.HealthCheckSpecifier
	defer r.healthReply.Store(&reply)
	return protojson.Unmarshal(body, &reply)
}

func (r *reportReceiver) StreamLoadStats(stream lrs.LoadReportingService_StreamLoadStatsServer) error {
	report, err := stream.Recv()
	node := report.GetNode()
	if err == nil {
		err = stream.Send(r.loadReply.Load())
	}
	for ; err == nil; report, err = stream.Recv() {
		r.journal.record("load", node, 0, report)
	}
	return err
}

func (r *reportReceiver) StreamHealthCheck(stream hds.HealthDiscoveryService_StreamHealthCheckServer) error {
	report, err := stream.Recv()
	node := report.GetHealthCheckRequest().GetNode()
	if err == nil {
		err = stream.Send(r.healthReply.Load())
	}
	for ; err == nil; report, err = stream.Recv() {
		r.journal.record("health", node, 0, report)
	}
	return err
}
