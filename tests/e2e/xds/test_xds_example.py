"""examples/control-plane, on free ports."""

import subprocess

from support.client import fetch
from support.message import Request
from support.program import ROOT
from support.wait import wait_until


def test_traffic_follows_the_list_of_backends(rig, blue, green):
    admin, xds, ingress = rig.address(), rig.address(), rig.address()
    program = ROOT / "build/tools/example-control-plane"
    command = [program, "-xds", str(xds), "-listen", str(ingress), str(blue.address)]
    plane = rig.enter_context(subprocess.Popen(command, stdin=subprocess.PIPE, bufsize=0))
    rig.callback(plane.kill)
    text = (ROOT / "examples/control-plane/bootstrap.yaml").read_text()
    text = text.replace(" 9901}", f" {admin.port}}}").replace(" 18000}", f" {xds.port}}}")
    rig.launch(admin, ["--config-yaml", text])
    assert fetch(ingress, Request()).text == "blue"

    plane.stdin.write(f"not-an-address\n{green.address}\n".encode())

    wait_until(lambda: fetch(ingress, Request()).text == "green", "traffic to move")
