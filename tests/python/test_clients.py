"""Libraries that import ONNX Runtime give its results with plait in its place."""

import os
import pickle
import sys
from pathlib import Path

import catalog
import export_optimum
import feeds
import numpy as np
import onnx
import pytest
from support import assert_close, parse
from support.command import BUILD, MODELS, ROOT, run_program

pytestmark = [pytest.mark.clients, pytest.mark.usefixtures("in_scratch_folder")]

PROGRAMS = Path(__file__).with_name("clients") / "programs.py"
BINDINGS = pytest.mark.parametrize("binding", ["bound", "unbound"])


@pytest.fixture(scope="module")
def agree():
    """Runs a program on both engines. `tolerance` is for the rounding of a deep network."""
    requirements = ROOT / "tests/requirements-clients.txt"
    clients = export_optimum.install_apart(requirements, feeds.cache_folder() / "clients")
    path = [BUILD / "python", export_optimum.optimum_packages(), clients]
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(map(str, path))}

    def results(launcher, name, arguments):
        command = sys.executable, *launcher, PROGRAMS, name, "results", *arguments
        run_program(*command, env=environment, timeout=1200)
        return pickle.loads(Path("results").read_bytes())

    def check(name, *arguments, tolerance=1e-4):
        expected, real = results([], name, arguments)
        got, stand_in = results(["-m", "plait.onnxruntime"], name, arguments)
        assert (real, stand_in) == ({"onnxruntime"}, {"plait"})
        assert_close(got, expected, tolerance)

    return check


@BINDINGS
def test_optimum_extracts_features(agree, binding):
    agree("optimum_features", binding)


@BINDINGS
@pytest.mark.parametrize(
    ("kind", "name"), [("ORTModelForCausalLM", "distilgpt2"), ("ORTModelForSeq2SeqLM", "t5_small")]
)
def test_optimum_generates(agree, binding, kind, name):
    run_program(sys.executable, MODELS / "export_optimum.py", name, timeout=1800)
    agree("optimum_generate", binding, kind, export_optimum.folder_of(name))


@pytest.mark.parametrize("name", ["sentence_transformers", "fastembed", "magika", "rapidocr"])
def test_a_library_with_a_published_model(agree, name):
    agree(name)


def test_piper_speaks(agree):
    agree("piper", tolerance=1e-3)


def test_silero_finds_speech(agree):
    run_program(sys.executable, MODELS / "fetch.py", "piper", "silero_vad", timeout=1800)
    agree("silero_vad", catalog.MODELS["silero_vad"].real_sample_path())


@pytest.mark.parametrize("method", ["MinMax", "Entropy", "Percentile"])
def test_the_quantiser_calibrates(agree, method):
    agree("calibrator", method)


def with_random_weights(text, shapes):
    model, random = parse(text, opset=13), np.random.default_rng(0)
    for name, shape in shapes.items():
        weight = random.normal(size=shape) / np.sqrt(np.prod(shape[1:]))
        model.graph.initializer.append(onnx.numpy_helper.from_array(np.float32(weight), name))
    return model


def face_detector():
    """SCRFD's interface: scores, boxes and points of two anchors, at each of three strides."""
    widths, strides = {"score": 1, "box": 4, "points": 10}, (8, 16, 32)
    heads = [(f"{kind}{step}", width, step) for kind, width in widths.items() for step in strides]
    nodes = [
        f"""{name}_map = Conv<strides = [{step}, {step}]>(image, {name}_w)
            {name}_last = Transpose<perm = [0, 2, 3, 1]>({name}_map)
            {name}_rows = Constant<value = int64[2] {{-1, {width}}}>()
            {name}_raw = Reshape({name}_last, {name}_rows)
            {name} = {"Sigmoid" if width == 1 else "Softplus"}({name}_raw)"""
        for name, width, step in heads
    ]
    outputs = ", ".join(f"float[?, {width}] {name}" for name, width, _ in heads)
    text = f"g (float[1, 3, ?, ?] image) => ({outputs}) {{ {' '.join(nodes)} }}"
    return with_random_weights(text, {f"{n}_w": (2 * w, 3, step, step) for n, w, step in heads})


def face_encoder():
    text = """g (float[batch, 3, 112, 112] face) => (float[1, 64] embedding) {
        a = Conv<strides = [8, 8]>(face, first) b = PRelu(a, slope) c = Flatten(b)
        embedding = Gemm<transB = 1>(c, last) }"""
    shapes = {"first": (8, 3, 8, 8), "slope": (8, 1, 1), "last": (64, 8 * 14 * 14)}
    return with_random_weights(text, shapes)


def test_insightface_finds_and_encodes_faces(agree):
    """Its own weights are not openly licensed, so small networks with their interfaces serve."""
    Path("faces").mkdir()
    onnx.save(face_detector(), "faces/detector.onnx")
    onnx.save(face_encoder(), "faces/encoder.onnx")
    agree("insightface", "faces")
