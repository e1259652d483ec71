"""A proxy on a control plane, and two backends that answer with their names."""

import pytest

from support.message import Response
from support.xds import AGGREGATED, Node


@pytest.fixture
def blue(rig):
    return rig.backend(handler=lambda _: Response(body=b"blue"))


@pytest.fixture
def green(rig):
    return rig.backend(handler=lambda _: Response(body=b"green"))


@pytest.fixture
def node(rig):
    """A proxy on state-of-the-world ADS, not yet started."""
    return Node(rig)


@pytest.fixture(params=AGGREGATED)
def either_node(rig, request):
    """The same, on state-of-the-world and on delta ADS."""
    return Node(rig, request.param)


@pytest.fixture
def serving(node, blue):
    """A running proxy whose listener, routes, cluster and endpoints lead to the blue backend."""
    node.push_site(blue.address)
    node.start()
    return node


@pytest.fixture
def either_serving(either_node, blue):
    either_node.push_site(blue.address)
    either_node.start()
    return either_node
