"""What ./run says on a machine that it cannot set up, and that it takes up interrupted work."""

import os
import platform
import shutil
import subprocess

import pytest

from support.data import ROOT

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="needs x86_64")


@pytest.fixture
def machine(tmp_path):
    """A copy of the script, and a PATH of its own with the usual tools."""
    shutil.copy(ROOT / "run", tmp_path)
    shutil.copytree(ROOT / "portable", tmp_path / "portable")
    (tmp_path / "bin").mkdir()
    for tool in ("bash", "cat", "dirname", "flock", "mkdir", "rm", "sha256sum", "uname"):
        (tmp_path / "bin" / tool).symlink_to(shutil.which(tool))
    for tool in ("cc", "c++", "make", "cmake", "python3"):
        provide(tmp_path, tool, "exit 0")
    return tmp_path


def provide(machine, tool, script):
    path = machine / "bin" / tool
    path.unlink(missing_ok=True)
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)


def run(machine, *arguments):
    env = {"PATH": str(machine / "bin"), "HOME": os.environ.get("HOME", "")}
    return subprocess.run([machine / "run", *arguments], env=env, capture_output=True, text=True)


def test_a_missing_compiler_is_named_with_what_to_install(machine):
    (machine / "bin" / "c++").unlink()
    result = run(machine, "demo")
    assert result.returncode == 1
    assert "c++ is missing" in result.stderr
    assert "apt install build-essential" in result.stderr


def test_an_unsupported_platform_is_told_the_ways_that_work(machine):
    provide(machine, "uname", "echo Darwin arm64")
    result = run(machine, "test")
    assert result.returncode == 1
    assert all(words in result.stderr for words in ("Darwin arm64", "ROS 2 Jazzy", "pip install"))


def test_a_path_with_a_space_is_refused_before_anything_is_installed(machine, tmp_path_factory):
    moved = shutil.copytree(machine, tmp_path_factory.mktemp("home") / "my robots", symlinks=True)
    assert "Move it to a path without one" in run(moved, "build").stderr
    assert not (moved / ".run").exists()


def test_an_unusable_python_is_named(machine):
    provide(machine, "python3", "exit 1")
    assert "not Python 3.10 to 3.14" in run(machine, "build").stderr


def test_an_interrupted_set_up_starts_again_from_clean(machine):
    provide(machine, "python3", '[ "$1" = -c ] || { mkdir "$3" && echo creating; kill $PPID; }')
    for _ in range(2):
        result = run(machine, "build")
        assert result.returncode != 0
        assert "creating" in result.stderr


def test_an_unknown_command_gets_the_usage(machine):
    result = run(machine, "dmeo")
    assert result.returncode == 1
    assert "Usage" in result.stderr
