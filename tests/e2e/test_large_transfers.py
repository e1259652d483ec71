"""1 GiB goes each way unchanged, in flat memory. curl and nghttpd keep up where Python cannot."""

import os
import shutil
import subprocess
from types import SimpleNamespace

import pytest

from support import config
from support.message import GIB, MIB, Digest, Payload, Response
from support.net import is_listening
from support.site import ALL_PAIRS
from support.wait import wait_until

pytestmark = pytest.mark.large

WINDOWS = {"initial_stream_window_size": 4 * MIB, "initial_connection_window_size": 4 * MIB}


@pytest.fixture(scope="session")
def upload(tmp_path_factory):
    path = tmp_path_factory.mktemp("large") / "upload"
    with path.open("wb") as file:
        file.writelines(Payload(GIB))
    yield SimpleNamespace(path=path, digest=Payload(GIB).digest())
    path.unlink()


def start_nghttpd(rig, tls):
    """An HTTP/2 backend that stores an upload and sends it back."""
    address = rig.address()
    identity = rig.authority.issue("backend.test")
    nghttpd = shutil.which("nghttpd", path=f"{os.environ['PATH']}:/usr/sbin") or "nghttpd"
    options = ["--echo-upload", "--window-bits=22", "--connection-window-bits=22"]
    place = [f"--htdocs={rig.directory}", f"--address={address.host}", str(address.port)]
    security = [identity.key, identity.cert] if tls else ["--no-tls"]
    process = rig.enter_context(subprocess.Popen([nghttpd, *options, *place, *security]))
    rig.callback(process.kill)
    wait_until(lambda: is_listening(address), "nghttpd to listen")
    return SimpleNamespace(address=address)


def post_with_curl(site, authority, path):
    """Uploads a file and returns the digest of the response."""
    version = "--http1.1" if site.pair.downstream == "h1" else "--http2-prior-knowledge"
    url = f"{'https' if site.pair.tls else 'http'}://{site.address}/echo"
    command = ["curl", "--disable", "--silent", "--show-error", "--fail", "--noproxy", "*"]
    command += ["--max-time", "150", "--cacert", authority.cert, version]
    command += ["--request", "POST", "--upload-file", path, url]
    with subprocess.Popen(command, stdout=subprocess.PIPE, bufsize=0, pipesize=MIB) as curl:
        digest = Digest.of(iter(lambda: curl.stdout.read(MIB), b""))
    assert curl.returncode == 0
    return digest


@pytest.mark.parametrize("pair", ALL_PAIRS, ids=str)
def test_a_gibibyte_each_way(rig, upload, pair):
    manager = config.hcm(config.route(timeout="0s"), http2_protocol_options=WINDOWS)
    if pair.upstream == "h2":
        site = rig.site(manager, pair, start_nghttpd(rig, pair.tls), upstream_options=WINDOWS)
    else:
        site = rig.site(manager, pair)
        site.backend.handler = lambda seen: (
            Response(body=Payload(GIB)) if seen.digest == upload.digest else Response(422)
        )

    with site.proxy.memory_growth_below(64 * MIB):
        assert post_with_curl(site, rig.authority, upload.path) == upload.digest
