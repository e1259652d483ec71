"""Plugins built outside the checkout, against an installed SDK, load and reload."""

import re
import shutil

import pytest

from support.load import Load
from support.message import Request
from support.program import BUILD_DIR, ROOT, Program
from support.sdk import SDK_MARKS, install, serve_file, shell
from support.wait import wait_until

pytestmark = SDK_MARKS

GCC = {"CC": "gcc", "CXX": "g++"}
CLANG = {"CC": "clang", "CXX": "clang++"}
STRICT = dict.fromkeys(["CFLAGS", "CXXFLAGS"], "-Wall -Werror") | {"RUSTFLAGS": "-Dwarnings"}
SOURCES = {"c": "filter.c", "cpp": "filter.cpp", "rust": "src/lib.rs"}


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    return install(tmp_path_factory.mktemp("sdk"))


@pytest.fixture(scope="module")
def program(prefix):
    return Program((str(prefix / "bin/mortise"),))


def new_plugin(prefix, directory, language, name="my-filter"):
    """Returns the folder, and the commands that were suggested to build, test and run it."""
    printed = shell(f"{prefix}/bin/mortise plugin new {name} --lang {language}", directory)
    _, build, test, run = re.findall(r"^  (.+)$", printed, re.MULTILINE)[:4]
    return directory / name, build, test, run


def wait_for_one_image(proxy, stem):
    def inodes():
        with open(f"/proc/{proxy.process.pid}/maps") as maps:
            return {line.split()[4] for line in maps if re.search(rf"{stem}\.so", line)}

    wait_until(lambda: len(inodes()) == 1, "the old generation to be unmapped")


def assert_reloads(site, program, source, rebuild):
    """Edits the greeting and reloads under load. The old image must leave the process."""
    assert site.get().headers["x-greeting"] == "hello, world"
    source.write_text(source.read_text().replace("hello, ", "howdy, "))
    rebuild()

    with Load(site, make_request=lambda _: Request()) as load:
        load.advance()
        result = program.run("plugin", "reload", "--admin", str(site.proxy.admin_address))
        load.advance()

    assert "reloaded my-filter 0.1.0 (generation 2)" in result.stdout, result.stderr
    assert load.failures == []
    assert site.get().headers["x-greeting"] == "howdy, world"
    wait_for_one_image(site.proxy, "my.filter")


@pytest.mark.parametrize(
    ("language", "compiler"),
    [("c", GCC), ("c", CLANG), ("cpp", GCC), ("cpp", CLANG), ("rust", {})],
    ids=["c-gcc", "c-clang", "cpp-gcc", "cpp-clang", "rust"],
)
def test_new_plugin_builds_passes_its_test_and_reloads(rig, prefix, tmp_path, language, compiler):
    folder, build, test, run = new_plugin(prefix, tmp_path, language)
    env = compiler | STRICT

    shell(build, folder, env)
    assert re.search(r"100% tests passed|ok\. 1 passed", shell(test, folder, env))
    site = serve_file(rig, folder / "envoy.yaml", folder / run.split()[-1])
    rebuild = "cargo build" if language == "rust" else "cmake --build build --target filter"
    assert_reloads(
        site, rig.program, folder / SOURCES[language], lambda: shell(rebuild, folder, env)
    )


@pytest.mark.parametrize("language", ["c", "rust"])
def test_the_build_tree_is_an_sdk_too(tmp_path, language):
    """The tutorial does the same for C++."""
    folder, build, test, _ = new_plugin(BUILD_DIR, tmp_path, language)
    shell(build, folder)
    assert re.search(r"100% tests passed|ok\. 1 passed", shell(test, folder))


def test_the_generated_test_fails_for_a_wrong_filter(prefix, tmp_path):
    folder, build, test, _ = new_plugin(prefix, tmp_path, "c")
    shell(f"sed -i s/hello/howdy/ filter.c && {build}", folder)
    assert "expected hello, tester, got howdy, tester" in shell(f"! {test}", folder)


def documented_command(start):
    """The one line of docs/sdk.md that starts so."""
    lines = (ROOT / "docs/sdk.md").read_text().splitlines()
    (command,) = [line for line in lines if line.startswith(start)]
    return command


@pytest.mark.parametrize(("language", "start"), [("c", "cc -shared"), ("cpp", "c++ -shared")])
def test_one_line_builds_a_plugin(rig, prefix, tmp_path, language, start):
    folder, *_ = new_plugin(prefix, tmp_path, language)
    env = {"PREFIX": str(prefix), "PKG_CONFIG_PATH": str(prefix / "lib/pkgconfig")}

    def build():
        shell(documented_command(start), folder, env)

    build()
    site = serve_file(rig, folder / "envoy.yaml", folder)
    assert_reloads(site, rig.program, folder / SOURCES[language], build)


def test_pkg_config_builds_a_test(prefix, tmp_path):
    folder, *_ = new_plugin(prefix, tmp_path, "c")
    env = {"PREFIX": str(prefix), "PKG_CONFIG_PATH": str(prefix / "lib/pkgconfig")}
    shell(documented_command("cc -shared"), folder, env)
    shell(documented_command("cc filter_test.c"), folder, env)

    assert "listening on" in shell("./filter_test my-filter.so", folder)
    assert "there is no file other.so" in shell("! ./filter_test other.so", folder)


def test_rust_declarations_agree_with_the_headers(prefix, tmp_path):
    printed = shell(f"cargo test --target-dir {tmp_path}", prefix / "share/mortise/rust")
    assert "declarations_agree_with_the_headers ... ok" in printed


def test_rust_crate_in_the_harness(rig, prefix, tmp_path):
    folder, _, test, _ = new_plugin(prefix, tmp_path, "rust", "probe")
    for part in ["src", "tests"]:
        shutil.copytree(ROOT / "tests/sdk/rust" / part, folder / part, dirs_exist_ok=True)

    assert "a_panic_is_a_500_for_that_stream_alone ... ok" in shell(test, folder)

    # Panicking uses more of the standard library, and none of it may pin the image.
    shell("cargo build", folder)
    shell("sed -i 's/plugins.probe.Config/test.Probe/; s/audience/label/' envoy.yaml", folder)
    site = serve_file(rig, folder / "envoy.yaml", folder / "target/debug")
    assert site.get("/panic/request").status == 500
    assert "src/lib.rs" in site.proxy.log
    site.proxy.reload("name=probe&force")
    wait_for_one_image(site.proxy, "libprobe")
