"""Installing and packaging, each tried from a scratch folder."""

import os
import shutil
import sys

import pytest
from support.command import BUILD, MODELS, ROOT, run_program

DIGITS = MODELS / "digits.onnx"
EXAMPLE = ROOT / "examples" / "run.c"
JOBS = str(os.cpu_count())

pytestmark = pytest.mark.usefixtures("in_scratch_folder")


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """An installation that has been moved since it was made."""
    folder = tmp_path_factory.mktemp("install")
    run_program("cmake", "--install", BUILD, "--prefix", folder / "first", "--strip")
    return (folder / "first").rename(folder / "moved")


def flags(prefix, *options):
    environment = {**os.environ, "PKG_CONFIG_PATH": prefix / "lib" / "pkgconfig"}
    words = ["pkg-config", "--cflags", "--libs", *options, "plait"]
    return run_program(*words, env=environment).stdout.split()


def assert_runs_digits(*words, **options):
    assert "logits" in run_program(*words, DIGITS, **options).stdout


def test_the_command_needs_no_environment(prefix):
    assert_runs_digits(prefix / "bin" / "plait", "run", "--random", env={})
    assert r"\-\-batch\-size" in (prefix / "share/man/man1/plait.1").read_text()
    run_program("bash", "-n", prefix / "share/bash-completion/completions/plait")


def test_the_shared_library_is_small_versioned_and_tidy(prefix):
    library = prefix / "lib" / "libplait.so"
    assert library.stat().st_size <= 3 * 2**20
    assert "soname: [libplait.so.0]" in run_program("readelf", "-d", library).stdout
    symbols = run_program("nm", "-D", "--defined-only", "-j", library).stdout.split()
    assert symbols and all(symbol.startswith("plait_") for symbol in symbols)


def test_pkg_config_links_either_library(prefix):
    run_program("cc", EXAMPLE, *flags(prefix), "-o", "shared")
    assert_runs_digits("./shared", env={"LD_LIBRARY_PATH": prefix / "lib"})
    static = ["-l:libplait.a" if flag == "-lplait" else flag for flag in flags(prefix, "--static")]
    run_program("cc", EXAMPLE, *static, "-o", "static")
    assert_runs_digits("./static", env={})


def test_each_header_stands_alone_in_c_and_cpp(prefix):
    strict = ["-fsyntax-only", "-Wall", "-Wextra", "-Wpedantic", "-Werror", f"-I{prefix}/include"]
    headers = list(prefix.glob("include/plait/*.h"))
    run_program("cc", "-std=c99", *strict, "-x", "c", *headers)
    run_program("c++", "-std=c++11", *strict, "-x", "c++", *headers)


def test_cpp_links_every_exported_function(prefix, tmp_path):
    names = run_program("nm", "-D", "--defined-only", "-j", prefix / "lib/libplait.so").stdout
    addresses = ", ".join(f"(void *){name}" for name in names.split())
    source = f"#include <plait/plait.h>\nvoid *all[] = {{{addresses}}};\nint main() {{}}\n"
    (tmp_path / "all.cpp").write_text(source)
    run_program("c++", "all.cpp", *flags(prefix))


def test_cmake_finds_the_package(prefix, tmp_path):
    (tmp_path / "CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.22)
        project(user C)
        find_package(plait 0.1 REQUIRED)
        foreach(kind plait static)
          add_executable(with_${{kind}} {EXAMPLE})
          target_link_libraries(with_${{kind}} plait::${{kind}})
        endforeach()""")
    run_program("cmake", "-B", "out", f"-DCMAKE_PREFIX_PATH={prefix}")
    run_program("cmake", "--build", "out")
    assert_runs_digits("out/with_plait", env={})
    assert_runs_digits("out/with_static", env={})


def test_cpack_makes_a_deb(tmp_path):
    run_program("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", tmp_path)
    (package,) = tmp_path.glob("plait_*.deb")
    assert "libprotobuf-c" in run_program("dpkg-deb", "--field", package, "Depends").stdout
    run_program("dpkg-deb", "--extract", package, "root")
    assert_runs_digits("root/usr/bin/plait", "run", "--random")


@pytest.mark.packaging
def test_the_core_links_statically(tmp_path):
    run_program("cmake", "-S", ROOT, "--preset", "core", "-B", tmp_path / "out")
    run_program("cmake", "--build", "out", "--parallel", JOBS)
    run_program("cmake", "--install", "out", "--prefix", tmp_path / "core")
    static = flags(tmp_path / "core", "--static")
    assert {flag for flag in static if flag[:2] == "-l"} == {"-lplait", "-lprotobuf-c", "-lm"}
    run_program("cc", "-static", EXAMPLE, *static, "-o", "alone")
    assert_runs_digits("./alone", env={})


@pytest.mark.packaging
def test_pip_installs_from_git_what_runs_outside_the_checkout():
    run_program(sys.executable, "-m", "venv", "env")
    run_program("env/bin/pip", "install", f"git+{ROOT.as_uri()}")
    shutil.copy(DIGITS, "m.onnx")
    program = """import numpy, plait
session = plait.InferenceSession("m.onnx")
print(session.run(None, {"image": numpy.ones((2, 1, 8, 8), "f")})[0].shape)"""
    assert run_program("env/bin/python", "-c", program, env={}).stdout == "(2, 10)\n"
    assert_runs_digits("env/bin/plait", "run", "--random", env={})
    assert_runs_digits("env/bin/python", "-m", "plait", "run", "--random", env={})
