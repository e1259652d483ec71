# build/bin/mortise -c examples/plugins/port_range/envoy.yaml --plugin-dir build/examples/plugins
# mkdir /tmp/site && printf ready > /tmp/site/state
# python3 -m http.server --bind 127.0.0.1 --directory /tmp/site 8002 &
# curl http://127.0.0.1:10000/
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
          - name: envoy.filters.http.router
            typed_config:
              "@type": type.googleapis.com/envoy.extensions.filters.http.router.v3.Router
          route_config:
            virtual_hosts:
            - name: all
              domains: ["*"]
              routes:
              - match: {prefix: /}
                route: {cluster: pool}

  clusters:
  - name: pool
    cluster_type:
      name: port_range
      typed_config:
        "@type": type.googleapis.com/examples.PortRange
        first_port: 8001
        last_port: 8003
    load_balancing_policy:
      policies:
      - typed_extension_config:
          name: fill_first
          typed_config:
            "@type": type.googleapis.com/examples.FillFirst
            requests: 2
    common_lb_config:
      healthy_panic_threshold: {value: 0}
    health_checks:
    - timeout: 5s
      interval: 0.2s
      no_traffic_interval: 0.2s
      healthy_threshold: 1
      unhealthy_threshold: 1
      custom_health_check:
        name: page
        typed_config:
          "@type": type.googleapis.com/examples.Page
          path: /state
          text: ready
