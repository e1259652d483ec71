"""A bad candidate changes nothing, and is refused with its real cause."""

import os
import select
import signal
import subprocess
from pathlib import Path

import pytest

from support import config
from support.plugins import PluginDirectory, http_filter, marked_site, marker, post, version
from support.wait import DEADLINE, wait_until

pytestmark = pytest.mark.plugins

NOBODY = 65534


def patched(offset, replacement):
    image = marker("v2")
    return image[:offset] + replacement + image[offset + len(replacement) :]


def faulty(fault):
    return lambda: marker("v2", fault=fault)


# Each has a function that makes the file, and words of the cause.
BAD_FILES = {
    "empty": (lambda: b"", "truncated"),
    "half a header": (lambda: marker()[:30], "truncated"),
    "half copied": (lambda: marker()[: len(marker()) // 2], "truncated"),
    "one byte short": (lambda: marker()[:-1], "truncated"),
    "text": (lambda: b"<html>Not found</html>" * 10, "not an ELF file"),
    "other processor": (lambda: patched(18, b"\x16\0"), "wrong architecture"),
    "32 bits": (lambda: patched(4, b"\1"), "wrong architecture"),
    "object file": (lambda: patched(16, b"\1\0"), "not a shared object"),
    "undefined symbol": (lambda: marker().replace(b"\0pause\0", b"\0pauze\0"), "symbol: pauze"),
    "missing library": (lambda: marker().replace(b"libc.so", b"libq.so"), "libq.so"),
    "no entry": (lambda: marker().replace(b"mortise_plugin", b"mortise_plugon"), "not export"),
    "null entry": (faulty("null_entry"), "returned null"),
    "abi major": (faulty("abi_major"), "ABI major"),
    "abi minor": (faulty("abi_minor"), "needs ABI"),
    "bad name": (lambda: marker(name="a/b"), "must be letters"),
    "crash in constructor": (faulty("crash_in_constructor"), "crashed while loading"),
    "crash in load": (faulty("crash"), "crashed while loading: Segmentation fault"),
    "exit": (faulty("exit"), "exited with status 3"),
    "refusal": (faulty("refuse"), "the moon is in the wrong phase"),
}
BAD_SUCCESSORS = {
    "refuses state": (faulty("refuse_state"), "the saved state is too old"),
    "refuses config": (faulty("reject_config"), "signing is not on offer"),
    "ignores config": (faulty("ignore_config"), "does not read this field"),
    "drops a factory": (lambda: marker(provides="test.other"), "drops the factory"),
}


@pytest.fixture(scope="module")
def shared(shared_rig):
    directory = PluginDirectory(shared_rig, marker=marker())
    return marked_site(shared_rig, directory), directory


@pytest.fixture
def directory(shared):
    directory = shared[1]
    yield directory
    directory.path.chmod(0o755)
    for file in directory.path.iterdir():
        file.unlink()
    directory.put("marker", marker())


@pytest.fixture
def refusal(shared):
    """Reloads, checks that it was refused and that nothing changed, and returns why."""
    site = shared[0]
    before = site.proxy.plugins()

    def reload(query=""):
        status, answer = post(site.proxy, f"reload?{query}")
        assert status == 422, answer
        assert site.proxy.plugins() == before
        assert version(site) == "v1"
        site.proxy.wait_for_stats({"marker.configs": 1})
        return answer["error"]

    return reload


@pytest.mark.parametrize("case", BAD_FILES | BAD_SUCCESSORS)
def test_bad_candidate(directory, refusal, case):
    make, cause = (BAD_FILES | BAD_SUCCESSORS)[case]
    file = directory.put("marker", make())

    for query in ["", "name=marker"]:
        error = refusal(query)
        assert error.startswith(f"{file}: ")
        assert cause in error


def test_hang_while_loading(request, directory, refusal, io_backend):
    if io_backend == "io_uring" and not request.config.getoption("io_backend"):
        pytest.skip("it is slow, and the same on either back end")
    directory.put("marker", marker("v2", fault="hang"))

    assert "hung while loading" in refusal()


def test_a_hung_trial_does_not_outlive_its_parent(program, directory):
    file = directory.put("marker", marker(fault="hang"))
    with subprocess.Popen([*program.command, "plugin", "check", file]) as parent:
        children = Path(f"/proc/{parent.pid}/task/{parent.pid}/children")
        child = int(wait_until(children.read_text, "the trial to start"))
        handle = os.pidfd_open(child)
        wait_until(lambda: "marker.so" in Path(f"/proc/{child}/maps").read_text(), "the load")
        parent.kill()

    ended, _, _ = select.select([handle], [], [], DEADLINE)
    if not ended:
        signal.pidfd_send_signal(handle, signal.SIGKILL)
    os.close(handle)
    assert ended


def test_each_bad_file_is_named_and_no_good_one(directory, refusal):
    first = directory.put("a", marker(name="a", fault="crash"))
    good = directory.put("b", marker(name="b"))
    last = directory.put("c", marker(name="c", fault="refuse"))

    error = refusal()

    assert f"{first}: it crashed" in error
    assert f"{last}: it refused" in error
    assert str(good) not in error


@pytest.mark.parametrize("name", ["marker", "rival"], ids=["plugin", "factory"])
def test_name_clash(directory, refusal, name):
    rival = directory.put("rival", marker("v2", name, provides="test.marker"))

    error = refusal()

    assert error.startswith("name clash")
    assert str(rival) in error
    assert str(directory.file("marker")) in error


@pytest.mark.parametrize("target", ["file", "directory"])
def test_writable_by_other_users(directory, refusal, target):
    file = directory.put("marker", marker("v2"))
    (file if target == "file" else directory.path).chmod(0o777)

    subject = "it" if target == "file" else "its directory"
    assert f"{file}: {subject} is writable by other users" in refusal()


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")
def test_owned_by_another_user(directory, refusal):
    os.chown(directory.put("marker", marker("v2")), NOBODY, -1)

    assert "writable by other users" in refusal()


def test_not_a_file(directory, refusal):
    os.mkfifo(directory.file("pipe"))
    directory.file("dangling").symlink_to("nowhere")

    error = refusal()

    assert "pipe.so: it is not a regular file" in error
    assert "dangling.so: it cannot be read: No such file" in error


@pytest.mark.parametrize("case", ["half copied", "undefined symbol", "crash in load"])
def test_a_bad_file_stops_the_proxy_from_starting(rig, case):
    make, cause = BAD_FILES[case]
    directory = PluginDirectory(rig, marker=make())
    manager = config.hcm(config.direct("ok"), filters=[http_filter("marker"), config.router()])
    listener = config.listener(rig.address(), config.chain(manager))
    path = rig.write_config(config.bootstrap(rig.address(), [listener], []))

    result = rig.program.run("-c", path, *directory.args)

    assert result.returncode == 1
    assert f"{directory.file('marker')}: " in result.stderr
    assert cause in result.stderr
