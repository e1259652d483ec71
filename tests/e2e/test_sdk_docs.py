"""The tutorial's commands, the examples' configs, and the ABI reference's table."""

import contextlib
import os
import re
import signal
import subprocess

import pytest

from support.program import BUILD_DIR, ROOT, Program
from support.sdk import ADMIN_PORT, BUILD_DEADLINE, LISTENER_PORT, SDK_MARKS, serve_file, shell

pytestmark = SDK_MARKS

EXAMPLES = ROOT / "examples/plugins"


@pytest.fixture(scope="module")
def program():
    return Program.mortise("auto")


def code_blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```$", page, re.MULTILINE | re.DOTALL)


def on_free_ports(script, listener, admin):
    script = script.replace(LISTENER_PORT, str(listener.port))
    script = re.sub(r"mortise plugin (list|reload|rollback)", rf"\g<0> --admin {admin}", script)
    edit = f"sed -i 's/: {LISTENER_PORT}/: {listener.port}/; s/: {ADMIN_PORT}/: {admin.port}/'"
    script, starts = re.subn(r"(?m)^mortise -c envoy.yaml", rf"{edit} envoy.yaml\n\g<0>", script)
    assert starts == 1
    return script.replace("$PWD/build/bin", str(BUILD_DIR / "bin"))


def run_script(script, tmp_path):
    """Returns what it printed. Whatever it leaves in the background is killed."""
    log = tmp_path / "output"
    with log.open("wb") as output:
        process = subprocess.Popen(
            ["bash", "-e", "-o", "pipefail", "-c", script],
            cwd=ROOT,
            env={**os.environ, "TMPDIR": str(tmp_path)},
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    try:
        assert process.wait(BUILD_DEADLINE) == 0, log.read_text()
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
    return log.read_text()


def test_tutorial(rig, tmp_path):
    """Runs each `sh` block, and expects the lines of each `text` block in order."""
    page = (ROOT / "docs/plugin-tutorial.md").read_text()
    script = on_free_ports("".join(code_blocks(page, "sh")), rig.address(), rig.address())

    printed = run_script(script, tmp_path)

    expected = "".join(code_blocks(page, "text")).splitlines()
    assert expected
    rest = printed
    for line in expected:
        _, found, rest = rest.partition(line)
        assert found, f"{line!r} is missing from:\n{printed}"
    (shown,) = code_blocks(page, "cpp")
    assert shown in (ROOT / "sdk/templates/cpp/filter.cpp").read_text()


def serve_example(rig, name):
    return serve_file(rig, EXAMPLES / name / "envoy.yaml", BUILD_DIR / "examples/plugins")


def test_rewrite_body_example(rig):
    response = serve_example(rig, "rewrite_body").get()
    assert response.text == "See https://example.com/docs\n"
    assert response.headers["content-length"] == str(len(response.body))


def test_authorize_example(rig):
    site = serve_example(rig, "authorize")
    assert site.get().status == 403
    assert site.get(headers={"authorization": "Bearer other"}).status == 403
    assert site.get(headers={"authorization": "Bearer sesame"}).text == "Welcome.\n"


def test_examples_build_on_their_own(rig, tmp_path):
    shell(f"cmake -S {EXAMPLES} -B . -DCMAKE_PREFIX_PATH={BUILD_DIR}", tmp_path)
    shell("cmake --build . --target authorize", tmp_path)
    result = rig.program.run("plugin", "check", tmp_path / "authorize.so")
    assert "authorize 1.0.0 loads" in result.stdout
    assert "Warning" not in result.stdout


def test_the_abi_reference_names_real_ids():
    page = (ROOT / "docs/abi.md").read_text()
    rows = re.findall(r"^\| `(mortise\.\w+/\d+)` \| \[.*?\]\((.+?)\)", page, re.MULTILINE)
    assert rows
    for identifier, header in rows:
        assert f'"{identifier}"' in (ROOT / "docs" / header).read_text()
