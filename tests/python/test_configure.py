"""What CMake says when a system package is missing."""

import os
import shutil
import sys
from pathlib import Path

import pytest
from support.command import ROOT, run_program

pytestmark = pytest.mark.usefixtures("in_scratch_folder")


def link_all(folders, into, but):
    """Makes a folder with links to the files of others, less those that start as in `but`."""
    Path(into).mkdir()
    files = {path.name: path for folder in reversed(folders) for path in Path(folder).glob("*")}
    for name, path in files.items():
        if not name.startswith(but):
            Path(into, name).symlink_to(path)
    return os.path.abspath(into)


def without(*modules):
    """An environment in which pkg-config does not find these."""
    folders = run_program("pkg-config", "--variable=pc_path", "pkg-config").stdout.strip()
    return os.environ | {"PKG_CONFIG_LIBDIR": link_all(folders.split(":"), "modules", modules)}


def configure(*options, status=0, env=None):
    words = [shutil.which("cmake"), "-S", ROOT, "-B", "out", *options]
    return run_program(*words, status=status, env=env).stderr


def packages(message, installer):
    (line,) = (line for line in message.splitlines() if f"{installer} install" in line)
    return set(line.split()[2:])


def test_all_that_is_missing_is_named_at_once():
    environment = without("libprotobuf-c", "jansson", "libexif") | {"CC": "false"}
    environment["PATH"] = link_all(["/usr/bin"], "programs", ("protoc-",))
    options = ["-DPLAIT_PYTHON=ON", f"-DPython_INCLUDE_DIR={os.getcwd()}"]
    options += ["-DCMAKE_IGNORE_PATH=/usr/bin;/bin", f"-DPython_EXECUTABLE={sys.executable}"]
    message = configure(*options, status=1, env=environment)
    assert message.count("CMake Error") == 1 and "a C compiler that works" in message
    assert packages(message, "apt-get") == {
        *("gcc", "libc6-dev", "protobuf-c-compiler", "python3-dev"),
        *("libprotobuf-c-dev", "libjansson-dev", "libexif-dev"),
    }
    assert packages(message, "dnf") == {
        *("gcc", "glibc-devel", "protobuf-c-compiler", "python3-devel"),
        *("protobuf-c-devel", "jansson-devel", "libexif-devel"),
    }


def test_the_same_folder_serves_once_the_packages_are_installed():
    message = configure(status=1, env=without("libprotobuf-c") | {"CC": "false"})
    assert packages(message, "apt-get") == {"gcc", "libc6-dev", "libprotobuf-c-dev"}
    assert configure() == ""


def test_without_pkg_config_the_libraries_are_named_too():
    message = configure("-DPKG_CONFIG_EXECUTABLE=/bin/false", status=1)
    assert packages(message, "apt-get") > {"pkg-config", "libprotobuf-c-dev", "libzip-dev"}


def test_a_missing_optional_library_gets_a_warning_until_it_is_turned_off():
    environment = without("libexif")
    message = configure(env=environment)
    assert "plait will lack features" in message and "for turning photos upright" in message
    assert "-DPLAIT_WITH_EXIF=OFF" in message
    assert "cannot be built" in configure("-DPLAIT_REQUIRE_FEATURES=ON", status=1, env=environment)
    assert configure("-DPLAIT_WITH_EXIF=OFF", env=environment) == ""
    commands = Path("out/compile_commands.json").read_text()
    assert "PL_WITH_PNG" in commands and "PL_WITH_EXIF" not in commands


@pytest.mark.packaging
def test_pip_shows_what_it_cannot_build_without():
    pip = [sys.executable, "-m", "pip", "wheel", "--no-deps", ROOT]
    message = run_program(*pip, status=1, env=without("libexif", "libprotobuf-c")).stderr
    assert packages(message, "apt-get") == {"libexif-dev", "libprotobuf-c-dev"}
    assert "CMAKE_ARGS='-DPLAIT_WITH_EXIF=OFF'" in message
