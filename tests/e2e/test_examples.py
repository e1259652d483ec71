"""The example that scripts/run serves, on free ports."""

from support.client import connect
from support.message import Request
from support.program import ROOT


def test_hello(rig):
    text = (ROOT / "examples/hello.yaml").read_text()
    addresses = {port: rig.address() for port in ["9901", "10000", "10001", "10002"]}
    for port, address in addresses.items():
        text = text.replace(f"port_value: {port}}}", f"port_value: {address.port}}}")
    rig.launch(addresses["9901"], ["--config-yaml", text])

    client = connect(addresses["10000"], "h1")
    rig.callback(client.close)
    responses = [client.fetch(Request()) for _ in range(2)]

    assert sorted(response.text for response in responses) == [
        "The blue backend answered.\n",
        "The green backend answered.\n",
    ]
    assert responses[0].headers["x-greeting"] == "Hello, 127.0.0.1"
