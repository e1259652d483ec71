# build/bin/mortise -c examples/plugins/authorize/envoy.yaml --plugin-dir build/examples/plugins
# curl -i http://127.0.0.1:10000/
# curl -i http://127.0.0.1:10000/ -H 'authorization: Bearer sesame'
admin:
  address:
    socket_address: {address: 127.0.0.1, port_value: 9901}

static_resources:
  listeners:
  - name: ingress
    address:
      socket_address: {address: 127.0.0.1, port_value: 10000}
    filter_chains:
    - filters:
      - name: envoy.filters.network.http_connection_manager
        typed_config:
          "@type": type.googleapis.com/envoy.extensions.filters.network.http_connection_manager.v3.HttpConnectionManager
          stat_prefix: ingress
          http_filters:
          - name: authorize
            typed_config:
              "@type": type.googleapis.com/examples.Authorize
              cluster: authority
              timeout: 1s
          - name: envoy.filters.http.router
            typed_config:
              "@type": type.googleapis.com/envoy.extensions.filters.http.router.v3.Router
          route_config:
            virtual_hosts:
            - name: all
              domains: ["*"]
              routes:
              - match: {prefix: /}
                direct_response:
                  status: 200
                  body: {inline_string: "Welcome.\n"}

  # Stands in for a real authorization service.
  - name: authority
    address:
      socket_address: {address: 127.0.0.1, port_value: 10001}
    filter_chains:
    - filters:
      - name: envoy.filters.network.http_connection_manager
        typed_config:
          "@type": type.googleapis.com/envoy.extensions.filters.network.http_connection_manager.v3.HttpConnectionManager
          stat_prefix: authority
          http_filters:
          - name: envoy.filters.http.router
            typed_config:
              "@type": type.googleapis.com/envoy.extensions.filters.http.router.v3.Router
          route_config:
            virtual_hosts:
            - name: all
              domains: ["*"]
              routes:
              - match:
                  path: /check
                  headers: [{name: authorization, string_match: {exact: Bearer sesame}}]
                direct_response: {status: 200}
                response_headers_to_add: [{header: {key: x-user, value: ali}}]
              - match: {prefix: /}
                direct_response: {status: 403}

  clusters:
  - name: authority
    load_assignment:
      cluster_name: authority
      endpoints:
      - lb_endpoints:
        - endpoint:
            address:
              socket_address: {address: 127.0.0.1, port_value: 10001}
