package main

import (
	"io"
	"net/http"

	"github.com/envoyproxy/go-control-plane/pkg/server/v3"
)

func restHandler(xds server.Server) http.HandlerFunc {
	gateway := server.HTTPGateway{Server: xds}
	return func(w http.ResponseWriter, r *http.Request) {
		body, status, err := gateway.ServeHTTP(r)
		if err != nil {
			http.Error(w, err.Error(), status)
			return
		}
		w.WriteHeader(status)
		w.Write(body)
	}
}

func putHandler(apply func(*http.Request, []byte) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err == nil {
			err = apply(r, body)
		}
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
		}
	}
}
