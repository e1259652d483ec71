"""curl and nghttp."""

import random
import subprocess

import pytest

from support import config
from support.message import MIB
from support.variants import Variants
from support.wait import DEADLINE

UPLOAD = random.Random(1).randbytes(2 * MIB)


@pytest.fixture(scope="module")
def shared_sites(shared_rig, authority):
    tunnel = [{"upgrade_type": "CONNECT", "connect_config": {}}]
    manager = config.hcm(
        config.route({"connect_matcher": {}}, upgrade_configs=tunnel),
        {"match": {"path": "/moved"}, "redirect": {"path_redirect": "/hello"}},
        config.direct("hello", "/hello"),
        config.route(),
    )
    tls = config.downstream_tls(authority.issue("127.0.0.1"), alpn_protocols=["h2", "http/1.1"])
    return Variants(shared_rig, {"http": manager, "https": manager}, tls={"https": tls})


@pytest.fixture
def sites(shared_sites):
    return shared_sites.fresh()


def run(*command, stdin=b""):
    result = subprocess.run(command, input=stdin, capture_output=True, timeout=DEADLINE)
    assert result.returncode == 0, result.stderr
    return result.stdout


def curl(*args, **options):
    return run("curl", "--disable", "--silent", "--show-error", "--fail", *args, **options)


@pytest.mark.parametrize(
    ("scheme", "flag", "version"),
    [
        ("http", "--http1.1", b"1.1"),
        ("http", "--http2", b"1.1"),
        ("http", "--http2-prior-knowledge", b"2"),
        ("https", "--http1.1", b"1.1"),
        ("https", "--http2", b"2"),
    ],
)
def test_curl_uploads_and_downloads(sites, authority, scheme, flag, version):
    options = ["--noproxy", "*", "--cacert", authority.cert, "--write-out", "%{http_version}", flag]
    url = f"{scheme}://{sites[scheme].address}/"

    assert curl(*options, "--data-binary", "@-", url, stdin=UPLOAD) == UPLOAD + version
    assert curl(*options, "--upload-file", "-", url, stdin=UPLOAD) == UPLOAD + version


def test_curl_follows_a_redirect_on_the_same_connection(sites):
    url = f"http://{sites['http'].address}/moved"

    assert (
        curl("--noproxy", "*", "--location", "--write-out", " %{num_connects}", url) == b"hello 1"
    )


@pytest.mark.parametrize("tunnel", [False, True], ids=["absolute-url", "connect"])
def test_curl_uses_it_as_a_proxy(sites, tunnel):
    options = ["--noproxy", "", "--proxy", f"http://{sites['http'].address}"]
    options += ["--proxytunnel"] if tunnel else []

    assert curl(*options, "--data", "hi", "http://far.test/a") == b"hi"
    seen = sites.backend.last
    assert (seen.authority, seen.path) == ("far.test", "/a")
    assert ("x-request-id" in seen.headers) != tunnel


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_nghttp_multiplexes(sites, scheme):
    assert (
        run("nghttp", "--multiply=50", f"{scheme}://{sites[scheme].address}/hello") == b"hello" * 50
    )


def test_nghttp_with_small_windows_and_padding(sites, tmp_path):
    (tmp_path / "upload").write_bytes(UPLOAD)
    options = ["--window-bits=14", "--padding=100", "--continuation", f"--data={tmp_path}/upload"]

    assert run("nghttp", *options, f"http://{sites['http'].address}/") == UPLOAD
