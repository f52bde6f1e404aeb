"""The wheel of scripts/wheel, on a system that has only an old glibc; and what it may bundle."""

import json
import os
import re
import shutil
import struct
import sys
import zipfile
from pathlib import Path

import numpy as np
import onnx
import pytest
from PIL import Image, ImageOps
from support import assert_close, parse, run_ort
from support.command import MODELS, ROOT, run_program

pytestmark = pytest.mark.usefixtures("in_scratch_folder")

TOOLS = ROOT / "build-wheel" / "tools"
OLD_GLIBC = TOOLS / "x86_64-conda-linux-gnu" / "sysroot" / "lib64"
LOADER = "ld-linux-x86-64.so.2"
GLIBC_FILES = [
    "libc.so.6",
    "libm.so.6",
    "libdl.so.2",
    "libpthread.so.0",
    "librt.so.1",
    "libutil.so.1",
]

THREE_JOBS = """import os, numpy as np, plait, plait.onnxruntime
assert os.confstr("CS_GNU_LIBC_VERSION") == "glibc 2.28"
(logits,) = plait.InferenceSession("digits.onnx").run(None, dict(np.load("digits_samples.npz")))
assert plait.load("digits.onnx").check().shape("logits") == ["batch", 10]
feeds = {"x": np.float32([1, 2, 3]), "y_grad": np.ones(3, "f")}
np.savez("results", logits=logits, slope=plait.load("square.onnx").gradients(feeds)["x_grad"])"""


def run_bare(*words, **options):
    """Runs a program where there is nothing but glibc 2.28 and the current folder."""
    here = os.getcwd()
    mounts = ["--dev", "/dev", "--tmpfs", "/tmp", "--bind", here, here]
    for name in LOADER, *GLIBC_FILES:
        mounts += ["--ro-bind", OLD_GLIBC / name, f"/lib64/{name}"]
    # Without /proc, the loader must be told where Python is.
    settings = ["--clearenv", "--setenv", "LD_ORIGIN_PATH", f"{here}/env/bin", "--chdir", here]
    return run_program("bwrap", *settings, *mounts, *words, **options)


def run_model(graph, *inputs, output="y.npy", **options):
    onnx.save(parse(graph), "m.onnx")
    return run_bare("env/bin/plait", "run", "m.onnx", *inputs, "-o", output, **options)


def install(wheel):
    """Into a later Python than the one that built it. numpy itself needs the C++ runtime."""
    create = ["create", "--yes", "--prefix", "./env", "--override-channels", "-c", "conda-forge"]
    environment = os.environ | {"CONDA_PKGS_DIRS": f"{TOOLS}-cache"}
    run_program("micromamba", *create, "python=3.13", "pip", "libstdcxx", env=environment)
    pip = ["env/bin/python", "-I", "-m", "pip"]
    run_program(*pip, "download", "-c", ROOT / "tests/requirements.txt", "-d", "wheels", wheel)
    run_bare(*pip, "install", "--no-index", "--find-links", "wheels", "plait")


def assert_libraries_have_licences(wheel):
    with zipfile.ZipFile(wheel) as archive:
        texts = {name: archive.read(name) for name in archive.namelist() if "/licenses/" in name}
        names = "\n".join(archive.namelist())
    libraries = set(re.findall(r"^plait\.libs/lib(.+)-\w{8}\.so", names, re.M))
    packages = {"bz2": "bzip2", "crypto": "openssl", "jpeg": "libjpeg-turbo", "z": "libzlib"}
    packages |= {"openjp2": "openjpeg", "pcre2-8": "pcre2", "png16": "libpng"}
    packages |= dict.fromkeys(["webp", "sharpyuv"], "libwebp-base")
    assert "exif" in libraries
    for library in libraries - {"Lerc"}:  # That one is plait's own stand-in.
        folder = rf"/bundled/(lib)?{packages.get(library, library)}/"
        assert any(b"copyright" in texts[n].lower() for n in texts if re.search(folder, n)), library


def assert_loads_only_its_own_libraries():
    """Python's environment has some of the same libraries, so this leaves Python out."""
    (package,) = Path("env/lib/python3.13/site-packages").absolute().glob("plait")
    for binary in package / "_core.abi3.so", package / "bin" / "plait":
        listing = run_bare(f"/lib64/{LOADER}", "--list", binary).stdout
        folders = {Path(path).parent.name for path in re.findall(r"=> (\S+)", listing)}
        assert folders == {"lib64", "plait.libs"}, listing


def assert_does_the_three_jobs():
    for name in "digits.onnx", "digits_samples.npz":
        shutil.copy(MODELS / name, name)
    onnx.save(parse("g (float[n] x) => (float[n] y) { y = Mul(x, x) }"), "square.onnx")
    (logits,) = run_ort(onnx.load("digits.onnx"), dict(np.load("digits_samples.npz")))
    run_bare("env/bin/python", "-c", THREE_JOBS)
    assert_close(np.load("results.npz")["logits"], logits, 1e-4)
    assert np.load("results.npz")["slope"].tolist() == [2, 4, 6]

    run_bare("env/bin/plait", "run", "digits.onnx", "digits_samples.npz", "-o", "y.npz")
    assert_close(np.load("y.npz")["logits"], logits, 1e-4)
    assert "float32[batch, 10]" in run_bare("env/bin/plait", "check", "digits.onnx").stdout
    done = run_bare("env/bin/plait", "grad", "digits.onnx", "digits_samples.npz", "--verify")
    assert "the gradients match" in done.stdout


def assert_reads_pictures():
    echo = "g (uint8[h, w, 3] x) => (uint8[h, w, 3] y) { y = Identity(x) }"
    picture = Image.fromarray(np.random.default_rng(0).integers(0, 256, (5, 7, 3), "u1"))
    sideways = Image.Exif()
    sideways[274] = 6
    forms = {"p.png": {}, "p.webp": {"lossless": True}, "p.jp2": {}, "p.jpg": {"exif": sideways}}
    for name, options in (forms | {"p.tif": {"compression": "tiff_adobe_deflate"}}).items():
        picture.save(name, **options)
        run_model(echo, name)
        with Image.open(name) as stored:
            np.testing.assert_array_equal(np.load("y.npy"), ImageOps.exif_transpose(stored))

    deflate, lerc = (struct.pack("<HHIH", 259, 3, 1, number) for number in (8, 34887))
    Path("p.tif").write_bytes(Path("p.tif").read_bytes().replace(deflate, lerc))
    assert "lacks its kind of compression" in run_model(echo, "p.tif", status=1).stderr


def assert_handles_text():
    graph = r"""g (string[n] x) => (bool[n] y) {
        upper = StringNormalizer<case_change_action = "UPPER">(x)
        y = RegexFullMatch<pattern = "É[A-Z]+">(upper) }"""
    run_model(graph, 'x=["école", "ecole"]')
    assert np.load("y.npy").tolist() == [True, False]


@pytest.mark.packaging
def test_the_wheel_needs_only_glibc():
    """One test, since parallel ones would each build the wheel, in one folder."""
    run_program(ROOT / "scripts" / "wheel", "dist")
    (wheel,) = Path("dist").glob("plait-*-cp311-abi3-manylinux_2_28_x86_64.whl")
    assert len(list(Path("dist").glob("plait-*.tar.gz"))) == 1
    assert wheel.stat().st_size < 10_000_000
    assert_libraries_have_licences(wheel)
    install(wheel)
    assert_loads_only_its_own_libraries()
    assert_does_the_three_jobs()
    assert_reads_pictures()
    assert_handles_text()


def bundle_one_library(licence, texts, status):
    """What bundle.py says of a wheel that needs the one library of a package."""
    for folder in "wheel/w.dist-info", "env/conda-meta", "package/lib", "package/info/licenses":
        Path(folder).mkdir(parents=True)
    shared = ["cc", "-shared", "-x", "c", os.devnull, "-o"]
    run_program(*shared, "package/lib/libone.so")
    run_program(*shared, "wheel/core.so", "-Wl,--no-as-needed", "-Lpackage/lib", "-lone")
    for name in texts:
        Path("package/info/licenses", name).write_text("terms")
    Path("package/info/about.json").write_text('{"home": "its home"}')
    record = {"name": "one", "version": "1.0", "license": licence, "files": ["lib/libone.so"]}
    record["extracted_package_dir"] = "package"
    Path("env/conda-meta/one.json").write_text(json.dumps(record))
    script = ROOT / "scripts" / "bundling" / "bundle.py"
    return run_program(sys.executable, script, "wheel", "env", status=status).stderr


@pytest.mark.packaging
def test_a_bundled_library_brings_its_licence_and_source():
    bundle_one_library("MIT AND LGPL-2.1-only", ["COPYING"], 0)
    folder = Path("wheel/w.dist-info/licenses/bundled")
    assert (folder / "one" / "COPYING").read_text() == "terms"
    assert "its home" in (folder / "NOTICE").read_text()


@pytest.mark.packaging
@pytest.mark.parametrize(
    ("licence", "texts", "message"),
    [
        ("MIT", [], "one, which has no licence file"),
        ("MIT AND GPL-2.0-or-later", ["COPYING"], "may not carry one"),
    ],
)
def test_a_library_without_a_fit_licence_is_refused(licence, texts, message):
    assert message in bundle_one_library(licence, texts, 1)
