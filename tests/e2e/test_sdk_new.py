"""What `mortise plugin new` refuses."""

import shutil

import pytest

from support.program import BUILD_DIR
from support.sdk import SDK_MARKS, shell

pytestmark = SDK_MARKS


def refusal(arguments, directory, program=BUILD_DIR / "bin/mortise"):
    """The message. The command must fail and leave the directory as it was."""
    before = sorted(directory.rglob("*"))
    message = shell(f"! {program} plugin new {arguments}", directory)
    assert sorted(directory.rglob("*")) == before
    return message


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        ("", "NAME is required"),
        ("''", "not a valid name"),
        ("a/b", "not a valid name"),
        ("'two words'", "not a valid name"),
        ("9lives", "not a valid name"),
        ("x" * 65, "not a valid name"),
        ("router", "would replace the shipped plugin"),
        ("std --lang rust", "a crate that Rust needs"),
        ("fine --lang go", "go not in {c,cpp,rust}"),
    ],
)
def test_bad_arguments(tmp_path, arguments, reason):
    assert reason in refusal(arguments, tmp_path)


@pytest.mark.parametrize("make", ["mkdir taken", "touch taken", "ln -s nowhere taken"])
def test_a_name_that_is_taken(tmp_path, make):
    shell(make, tmp_path)
    assert "already exists" in refusal("taken", tmp_path)


def test_a_program_without_its_sdk(tmp_path):
    (tmp_path / "bin").mkdir()
    program = shutil.copy(BUILD_DIR / "bin/mortise", tmp_path / "bin")
    assert "the SDK is not installed" in refusal("fine", tmp_path, program)
