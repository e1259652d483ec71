# A proxy on port 10000 that balances over two backends, which are listeners of the same process.

admin:
  address:
    socket_address: {address: 127.0.0.1, port_value: 9901}

static_resources:
  listeners:
  - name: front
    address:
      socket_address: {address: 127.0.0.1, port_value: 10000}
    filter_chains:
    - filters:
      - name: http
        typed_config:
          "@type": &manager type.googleapis.com/envoy.extensions.filters.network.http_connection_manager.v3.HttpConnectionManager
          stat_prefix: front
          http_filters:
          - name: greet
            typed_config:
              "@type": type.googleapis.com/envoy.extensions.filters.http.header_mutation.v3.HeaderMutation
              mutations:
                response_mutations:
                - append:
                    header: {key: x-greeting, value: "Hello, %DOWNSTREAM_REMOTE_ADDRESS_WITHOUT_PORT%"}
          - &router
            name: router
            typed_config:
              "@type": type.googleapis.com/envoy.extensions.filters.http.router.v3.Router
          route_config:
            virtual_hosts:
            - name: all
              domains: ["*"]
              routes:
              - match: {prefix: /}
                route: {cluster: backends}

  - name: blue
    address:
      socket_address: &blue {address: 127.0.0.1, port_value: 10001}
    filter_chains:
    - filters:
      - name: http
        typed_config:
          "@type": *manager
          stat_prefix: blue
          http_filters: [*router]
          route_config:
            virtual_hosts:
            - name: all
              domains: ["*"]
              routes:
              - match: {prefix: /}
                direct_response: {status: 200, body: {inline_string: "The blue backend answered.\n"}}

  - name: green
    address:
      socket_address: &green {address: 127.0.0.1, port_value: 10002}
    filter_chains:
    - filters:
      - name: http
        typed_config:
          "@type": *manager
          stat_prefix: green
          http_filters: [*router]
          route_config:
            virtual_hosts:
            - name: all
              domains: ["*"]
              routes:
              - match: {prefix: /}
                direct_response: {status: 200, body: {inline_string: "The green backend answered.\n"}}

  clusters:
  - name: backends
    load_assignment:
      cluster_name: backends
      endpoints:
      - lb_endpoints:
        - endpoint: {address: {socket_address: *blue}}
        - endpoint: {address: {socket_address: *green}}
