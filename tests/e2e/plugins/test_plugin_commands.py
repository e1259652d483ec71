"""`mortise plugin check`, `list`, `reload` and `rollback`."""

import pytest

from support.backend import HOLD
from support.message import Request
from support.plugins import built, marker, version
from support.program import PLUGIN_DIR

pytestmark = pytest.mark.plugins


@pytest.fixture
def command(program, site):
    return lambda *words: program.run("plugin", *words, "--admin", str(site.proxy.admin_address))


def test_check_says_what_a_plugin_offers(program, directory):
    result = program.run("plugin", "check", directory.file("marker"))

    assert result.returncode == 0
    assert result.stdout.startswith("marker v1 loads.\n  mortise.http_filter/1  test.marker")


def test_check_gives_the_cause_of_a_refusal(program, directory):
    file = directory.put("marker", marker(fault="crash"))
    result = program.run("plugin", "check", file)

    assert result.returncode == 1
    assert f"{file}: it crashed while loading" in result.stderr


def test_check_warns_of_a_plugin_that_cannot_unload(program, directory):
    result = program.run("plugin", "check", directory.put("resident", built("resident")))

    assert (result.returncode, "stays resident" in result.stdout) == (0, True)


def test_every_shipped_plugin_can_unload(program):
    results = [program.run("plugin", "check", file) for file in PLUGIN_DIR.glob("*.so")]

    assert {(result.returncode, "Warning" in result.stdout) for result in results} == {(0, False)}


def test_list_shows_plugins_and_what_pins_them(site, directory, command):
    site.connect().start(Request(headers=HOLD))
    site.backend.wait_for_requests(1)
    site.proxy.reload("name=marker&force")

    lines = [" ".join(line.split()) for line in command("list").stdout.splitlines()]

    assert lines[0] == "NAME VERSION GENERATION FILE"
    row = lines.index(f"marker v1 2 {directory.file('marker')}")
    assert lines[row + 1] == "generation 1 is draining: 1 streams, 0 connections"


def test_reload_and_rollback(site, directory, command):
    assert command("reload").stdout.startswith("nothing changed")
    directory.put("marker", marker("v2"))
    assert command("reload", "router", "--force").stdout.startswith("reloaded router")
    assert version(site) == "v1"

    assert command("reload").stdout == "reloaded marker v2 (generation 2)\n"
    assert version(site) == "v2"
    assert command("rollback", "marker").stdout == "rolled back marker v1 (generation 3)\n"
    assert version(site) == "v1"


def test_a_refusal_fails_the_command(directory, command):
    directory.put("marker", b"text")

    for words, cause in [(["reload"], "not an ELF file"), (["rollback", "markr"], "marker")]:
        result = command(*words)
        assert (result.returncode, result.stdout) == (1, "")
        assert cause in result.stderr


def test_an_absent_proxy_fails_the_command(rig):
    address = str(rig.address())
    result = rig.program.run("plugin", "list", "--admin", address)

    assert result.returncode == 1
    assert f"cannot reach the admin interface at {address}" in result.stderr
