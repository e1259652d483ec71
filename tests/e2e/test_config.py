"""Config as people write it loads, and mistakes are reported with their place."""

import json
import re
from string import Template

import pytest
import yaml

from support import config
from support.client import fetch
from support.message import Request

TEMPLATE = Template("""\
admin:
  address:
    socket_address: {address: 127.0.0.1, port_value: $admin_port}
static_resources:
  listeners:
  - name: ingress
    address:
      socket_address:
        address: 127.0.0.1
        port_value: $port
    filter_chains:
    - filters:
      - name: envoy.filters.network.http_connection_manager
        typed_config:
          "@type": $hcm
          stat_prefix: ingress
          codec_type: AUTO
          route_config:
            virtual_hosts:
            - name: all
              domains: ["*"]
              routes:
              - match: {prefix: /}
                route:
                  cluster: backend
                  timeout: 5s
          http_filters:
          - name: envoy.filters.http.router
            typed_config:
              "@type": type.googleapis.com/envoy.extensions.filters.http.router.v3.Router
  clusters:
  - name: backend
    type: STATIC
    connect_timeout: 10s
    lb_policy: ROUND_ROBIN
    load_assignment:
      cluster_name: backend
      endpoints:
      - lb_endpoints:
        - endpoint:
            address:
              socket_address: {address: 127.0.0.1, port_value: $backend_port}
""")


class Sample:
    """The template, filled in with live addresses."""

    def __init__(self, rig):
        self.admin, self.address, self.backend = rig.address(), rig.address(), rig.backend()
        self.path = rig.directory / "envoy.yaml"
        self.text = TEMPLATE.substitute(
            admin_port=self.admin.port,
            port=self.address.port,
            backend_port=self.backend.address.port,
            hcm=config.EXTENSIONS + config.HCM,
        )

    def write(self, text):
        self.text = text
        self.path.write_bytes(text.encode())
        return self.path

    def lines_with(self, *fragments):
        lines = enumerate(self.text.splitlines(), 1)
        return {number for number, line in lines if any(part in line for part in fragments)}

    def assert_served(self):
        assert fetch(self.address, Request()).status == 200
        assert self.backend.last.headers["x-envoy-expected-rq-timeout-ms"] == "5000"


@pytest.fixture
def sample(rig):
    return Sample(rig)


def replacing(old, new):
    def edit(text):
        assert old in text
        return text.replace(old, new, 1)

    return edit


def camel_case(text):
    return re.sub(r"_([a-z])(?=\w*:)", lambda match: match[1].upper(), text)


def with_anchors(text):
    anchors = "!ignore anchors:\n- &timeout 5s\n- &everything {prefix: /}\n"
    return anchors + text.replace("5s", "*timeout").replace("{prefix: /}", "*everything")


SPELLINGS = {
    "plain": str,
    "camel-case": camel_case,
    "lower-case-enums": lambda text: re.sub(
        "AUTO|STATIC|ROUND_ROBIN", lambda m: m[0].lower(), text
    ),
    "numbers-as-strings": lambda text: re.sub(r"port_value: (\d+)", r'port_value: "\1"', text),
    "one-string-for-a-list": replacing('["*"]', '"*"'),
    "one-message-for-a-list": replacing("- match:", "  match:"),
    "nulls": replacing("    type: STATIC", "    type: ~\n    circuit_breakers:"),
    "duration-as-a-message": replacing("5s", "{seconds: 5}"),
    "fractional-duration": replacing("5s", "5.000s"),
    "anchors": with_anchors,
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "byte-order-mark": lambda text: "\ufeff" + text,
    "comments-and-document-marker": lambda text: f"# A comment.\n---\n{text}",
    "freely-named-extension": replacing("envoy.filters.http.router", "my-router"),
    "node": lambda text: text + "node: {id: one, cluster: edge, metadata: {any: [thing]}}\n",
}


@pytest.mark.parametrize("spell", SPELLINGS.values(), ids=SPELLINGS)
def test_spellings(rig, sample, spell):
    rig.launch(sample.admin, ["-c", sample.write(spell(sample.text))])
    sample.assert_served()


def test_json(rig, sample):
    path = rig.path("envoy.json")
    path.write_text(json.dumps(yaml.safe_load(sample.text), indent="\t"))
    rig.launch(sample.admin, ["-c", path])
    sample.assert_served()


def test_config_on_the_command_line(rig, sample):
    rig.launch(sample.admin, ["--config-yaml", sample.text])
    sample.assert_served()


def test_config_on_the_command_line_is_merged_into_the_file(rig, sample):
    listeners, clusters = sample.text.split("  clusters:\n")
    extra = f"static_resources:\n  clusters:\n{clusters}"
    rig.launch(sample.admin, ["-c", sample.write(listeners), "--config-yaml", extra])
    sample.assert_served()


def test_validate_opens_no_socket(rig, sample):
    taken = str(sample.backend.address.port)
    text = re.sub(r"(?<=port_value: )\d+", taken, sample.text)
    result = rig.program.run("--mode", "validate", "-c", sample.write(text))

    assert result.returncode == 0, result.stderr
    assert "OK" in result.stdout
    assert sample.backend.peers == []


MISSING_CA = """\
    transport_socket:
      name: tls
      typed_config:
        "@type": type.googleapis.com/envoy.extensions.transport_sockets.tls.v3.UpstreamTlsContext
        common_tls_context:
          validation_context:
            trusted_ca: {filename: /no/such/ca.pem}
"""

# Text to replace, its replacement, what marks the line at fault, and words the message must have.
MISTAKES = {
    "misspelt-field": (
        "    address:\n      socket_address:\n",
        "    adress:\n      socket_address:\n",
        "adress",
        ["static_resources.listeners[0].adress", '"address"'],
    ),
    "misspelt-field-in-an-extension": (
        "codec_type",
        "codec_typ",
        "codec_typ",
        ["filters[0].typed_config.codec_typ", '"codec_type"'],
    ),
    "misspelt-enum": ("ROUND_ROBIN", "ROUND_ROBBIN", "ROBBIN", ["lb_policy", '"ROUND_ROBIN"']),
    "misspelt-extension": ("v3.Router", "v3.Ruoter", "Ruoter", ["http_filters[0]", "v3.Router"]),
    "word-for-a-number": ("  port_value: ", "  port_value: http", "e: http", ["port_value"]),
    "list-for-a-string": ("stat_prefix: ingress", "stat_prefix: [a, b]", "[a, b]", ["stat_prefix"]),
    "duration-without-a-unit": ("5s", "5", "timeout: 5", ["route.timeout"]),
    "port-out-of-range": ("  port_value: ", "  port_value: 99", "  port_value", ["65535"]),
    "empty-required-field": ("prefix: ingress", 'prefix: ""', "stat_prefix", ["stat_prefix"]),
    "unknown-cluster": ("cluster: backend", "cluster: backnd", "backnd", ["backnd", '"backend"']),
    "bad-regex": ("{prefix: /}", '{safe_regex: {regex: "("}}', "safe_regex", ["regex"]),
    "missing-file": ("    type: STATIC\n", MISSING_CA, "trusted_ca", ["trusted_ca", "/no/such/ca"]),
    "broken-yaml": ("codec_type: AUTO", "codec_type: AUTO: 1", "codec_type", []),
}
EVERY_MISTAKE = pytest.mark.parametrize("mistake", MISTAKES.values(), ids=MISTAKES)


def assert_reported(result, sample, lines, words):
    assert result.returncode == 1
    (message,) = result.stderr.splitlines()
    assert any(f"{sample.path.name}:{line}:" in message for line in lines), (lines, message)
    for word in words:
        assert word in message


@EVERY_MISTAKE
def test_validate_refuses(rig, sample, mistake):
    path = sample.write(replacing(*mistake[:2])(sample.text))

    assert rig.program.run("--mode", "validate", "-c", path).returncode == 1


@pytest.mark.differs
@EVERY_MISTAKE
def test_mistake_is_reported_with_its_place(rig, sample, mistake):
    old, new, marker, words = mistake
    result = rig.program.run("-c", sample.write(replacing(old, new)(sample.text)))

    assert_reported(result, sample, sample.lines_with(marker), words)


@pytest.mark.differs
def test_field_that_nothing_reads_is_refused(rig, sample):
    result = rig.program.run("-c", sample.write(sample.text + "hds_config: {api_type: GRPC}\n"))

    assert_reported(result, sample, sample.lines_with("hds_config"), ["hds_config"])


def test_missing_config_file(rig):
    result = rig.program.run("-c", rig.directory / "absent.yaml")

    assert result.returncode == 1
    assert "absent.yaml" in result.stderr


def run_on_a_taken_port(rig, sample, address):
    taken = rig.backend().address.port
    text = replacing(f"port_value: {address.port}", f"port_value: {taken}")(sample.text)
    return taken, rig.program.run("-c", sample.write(text))


@pytest.mark.parametrize("which", ["address", "admin"])
def test_port_in_use(rig, sample, which):
    port, result = run_on_a_taken_port(rig, sample, getattr(sample, which))

    assert result.returncode == 1
    assert str(port) in result.stderr
    assert "in use" in result.stderr


@pytest.mark.differs
def test_port_in_use_is_reported_with_its_place(rig, sample):
    _, result = run_on_a_taken_port(rig, sample, sample.address)
    (first,) = sample.lines_with("name: ingress")

    assert_reported(result, sample, range(first, first + 5), ["listeners[0].address"])


@pytest.mark.differs
def test_a_message_does_not_quote_a_private_key(rig):
    certificate = {"private_key": {"inline_bytes": "-----BEGIN PRIVATE KEY----- TOPSECRET!"}}
    secret = {"name": "key", "tls_certificate": certificate}
    path = rig.write_config({"static_resources": {"secrets": [secret]}})

    message = rig.program.run("-c", path).stderr

    assert "private_key.inline_bytes: expected base64" in message
    assert "TOPSECRET" not in message
