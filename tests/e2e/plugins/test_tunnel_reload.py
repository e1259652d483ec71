"""A tunnel keeps the generations of the codecs that carry it."""

from contextlib import closing

import pytest

from support import config
from support.plugins import post, wait_until_drained
from support.tunnel import WebSocketEcho, websocket
from support.wait import DEADLINE, wait_until

pytestmark = pytest.mark.plugins


def echoes(client):
    client.send("hi")
    return client.recv(DEADLINE) == "hi"


def test_websocket_survives_reloads_of_both_codecs(rig):
    server = rig.enter_context(closing(WebSocketEcho(rig.address())))
    manager = config.hcm(
        upgrade_configs=[{"upgrade_type": "websocket"}],
        http2_protocol_options={"allow_connect": True},
        drain_timeout="0.01s",
        delayed_close_timeout="0.02s",
    )
    far = rig.serve(manager, config.cluster(server.address))
    near = rig.serve(manager, config.cluster(far.address, http=config.speaks("h2")))
    proxies = [far.proxy, near.proxy]

    with websocket(near.address) as old:
        for proxy in proxies:
            for codec in ["http1", "http2"]:
                assert post(proxy, f"reload?name={codec}&force")[0] == 200
                assert echoes(old)
        wait_until(lambda: far.proxy.stats().get("http2.goaway_sent", 0) >= 2, "the final GOAWAY")

        with websocket(near.address) as new:
            assert echoes(new)
        assert echoes(old)
        for proxy in proxies:
            plugins = proxy.plugins()
            assert [len(plugins[codec]["generations"]) for codec in ["http1", "http2"]] == [2, 2]

    for proxy in proxies:
        wait_until_drained(proxy)
