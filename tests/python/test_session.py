"""The Python package's sessions and models."""

import gc
import os
import pickle
import signal
import threading
import tracemalloc
from pathlib import Path

import ml_dtypes
import numpy as np
import onnx
import onnxruntime
import plait
import pytest
from onnx import helper
from support import assert_close, parse, single_node

MODELS = Path(__file__).parents[2] / "models"
ARITHMETIC = parse("g (float[n, m] x) => (float[n, m] y, float[n, m] z) { y = Neg(x) z = Abs(x) }")
ENDLESS = parse("""g (float x) => (float y) {
    go = Constant<value = bool {1}>()
    y = Loop("", go, x) <body = b (int64 i, bool c, float a) => (bool d, float s) {
        d = Identity(c) s = Add(a, x) }> }""")


@pytest.fixture
def session():
    return plait.InferenceSession(ARITHMETIC)


def identity(type_):
    node = helper.make_node("Identity", ["x"], ["y"])
    ports = [[helper.make_value_info(name, type_)] for name in "xy"]
    model = helper.make_model(helper.make_graph([node], "g", *ports))
    return plait.InferenceSession(model)


@pytest.mark.parametrize(
    "name", ["digits", "toys/bert.script", "pipelines/forest_classifier", "pipelines/text_tfidf"]
)
def test_describes_models_as_onnx_runtime_does(name):
    ours, theirs = (e.InferenceSession(str(MODELS / f"{name}.onnx")) for e in (plait, onnxruntime))
    for ports in ("get_inputs", "get_outputs"):
        for a, b in zip(getattr(ours, ports)(), getattr(theirs, ports)(), strict=True):
            assert (a.name, a.type, len(a.shape)) == (b.name, b.type, len(b.shape))
            assert a.shape == b.shape or ports == "get_outputs"
    for field, value in vars(ours.get_modelmeta()).items():
        assert value == getattr(theirs.get_modelmeta(), field) or field == "version"


@pytest.mark.parametrize("number", sorted(set(onnx.TensorProto.DataType.values()) - {0, 8}))
def test_every_element_type_crosses(number):
    x = np.array([[1, 1], [0.5, 1]]).astype(helper.tensor_dtype_to_np_dtype(number))
    # Identity takes no 6-bit floats, and Cast no complex numbers.
    op, attrs = ("Cast", {"to": number}) if "float6_" in x.dtype.name else ("Identity", {})
    (y,) = plait.InferenceSession(single_node(op, [x], opset=28, **attrs)[0]).run(None, {"x0": x.T})
    assert y.dtype == x.dtype and y.tobytes() == x.T.tobytes()


def test_negative_narrow_integers_keep_their_values():
    x = np.array([-8, -1, 7], ml_dtypes.int4)
    model, feeds = single_node("Cast", [x], to=onnx.TensorProto.INT32)
    assert plait.InferenceSession(model).run(None, feeds)[0].tolist() == [-8, -1, 7]


@pytest.mark.parametrize("make", [np.array, lambda x: np.array(x, object), list])
def test_strings_cross(make):
    words = [["naïve", ""], ["a\0b", "語"]]
    session = identity(helper.make_tensor_type_proto(onnx.TensorProto.STRING, None))
    (y,) = session.run(None, {"x": make(words)})
    assert y.dtype == object and y.tolist() == words


def test_strings_that_repeat_or_have_the_same_ends_cross():
    words = [f"a{middle}yz" for middle in np.random.default_rng(0).integers(0, 30, 500)]
    session = identity(helper.make_tensor_type_proto(onnx.TensorProto.STRING, None))
    assert session.run(None, {"x": words})[0].tolist() == words


def test_sequences_and_optionals_cross():
    sequence = helper.make_sequence_type_proto(helper.make_tensor_type_proto(1, None))
    items = [np.ones(2, "f"), np.zeros((0, 3), "f")]
    assert_close(identity(sequence).run(None, {"x": items}), [items])
    optional = identity(helper.make_optional_type_proto(sequence))
    assert optional.run(None, {"x": None}) == optional.run(None, {}) == [None]
    assert optional.run(None, {"x": []}) == [[]]


def test_maps_cross():
    model = parse("""g (map(string, float) x) => (seq(map(int64, float)) y) {
        row = ai.onnx.ml.DictVectorizer<string_vocabulary = ["a", "b"]>(x)
        y = ai.onnx.ml.ZipMap<classlabels_int64s = [7, 8]>(row) }""")
    assert plait.InferenceSession(model).run(None, {"x": {"b": 2.5}}) == [[{7: 0.0, 8: 2.5}]]


def odd_layouts():
    x = np.arange(24, dtype="f").reshape(4, 6)
    packed = np.zeros((4, 6), [("pad", "u1"), ("x", "f")])
    packed["x"] = x
    unaligned = np.frombuffer(b"." + x.tobytes(), "f", offset=1).reshape(4, 6)
    views = [x.T, x[::-1, ::2], np.broadcast_to(x[0], (3, 6)), x[:0]]
    return [*views, x.astype(">f4"), packed["x"], unaligned, x.tolist()]


@pytest.mark.parametrize("x", odd_layouts())
def test_inputs_come_in_any_layout(session, x):
    np.testing.assert_array_equal(session.run(["y"], {"x": x})[0], -np.array(x))


def test_strided_inputs_are_not_copied():
    session = plait.InferenceSession(parse("g (float[n, m] x) => (int64[2] y) { y = Shape(x) }"))
    terabytes = np.broadcast_to(np.float32(1), (10**6, 10**6))
    assert session.run(None, {"x": terabytes})[0].tolist() == [10**6, 10**6]


def test_outputs_are_the_callers_own():
    session = identity(helper.make_tensor_type_proto(1, None))
    x = np.ones(1000, "f")
    (first,) = session.run(None, {"x": x})
    first += 1
    session.run(None, {"x": x * 5})
    del session
    gc.collect()
    assert (first == 2).all() and (x == 1).all()


def test_outputs_come_in_the_order_asked(session):
    x = np.full((1, 1), -2, "f")
    assert [y.item() for y in session.run(["z", "y", "z"], {"x": -x})] == [2, -2, 2]
    assert len(session.run([], input_feed={"x": x})) == 2


@pytest.mark.parametrize(
    ("names", "feeds", "words"),
    [
        (None, {}, "'x'"),
        (None, {"X": np.ones((1, 1), "f")}, "did you mean 'x'"),
        (["w"], {"x": np.ones((1, 1), "f")}, "no output 'w'"),
        ("y", {}, "in a list"),
        (None, {"x": np.ones((1, 1))}, "float64"),
        (None, {"x": np.ones(3, "f")}, "'x'"),
        (None, {"x": np.ones((1,) * 20, "f")}, "'x'"),
        (None, {"x": object()}, "'x'"),
        (None, {"x": [[1], [2, 3]]}, "'x'"),
        (None, {"x": np.zeros(1, "M8[s]")}, "datetime"),
        (None, [np.ones((1, 1), "f")], "dict"),
    ],
)
def test_bad_calls_raise_error(session, names, feeds, words):
    with pytest.raises(plait.Error, match=words):
        session.run(names, feeds)


@pytest.mark.parametrize("source", [b"", b"not a model", "missing.onnx"])
def test_bad_models_raise_error(source):
    with pytest.raises(plait.Error):
        plait.InferenceSession(source)


def test_plain_numbers_are_not_truncated():
    session = identity(helper.make_tensor_type_proto(onnx.TensorProto.INT64, None))
    assert session.run(None, {"x": [2.0, 3]})[0].tolist() == [2, 3]
    with pytest.raises(plait.Error, match="fraction"):
        session.run(None, {"x": [2.5]})


def test_runs_leak_no_python_objects(session):
    def work():
        for _ in range(500):
            session.run(["z"], {"x": np.ones((2, 2), "f")})
            with pytest.raises(plait.Error):
                session.run(["z"], {"x": [["a"]]})
        gc.collect()
        return tracemalloc.get_traced_memory()[0]

    tracemalloc.start()
    before, after = work(), work()
    tracemalloc.stop()
    assert after - before < 5000


def test_another_thread_can_end_a_run():
    # The timer can only fire if the run has let go of the interpreter's lock.
    options = plait.RunOptions()
    threading.Timer(0.05, setattr, (options, "terminate", True)).start()
    with pytest.raises(plait.Error, match="cancelled"):
        plait.InferenceSession(ENDLESS).run(None, {"x": 1.0}, options)


def test_a_timeout_ends_a_run():
    with pytest.raises(plait.Error, match="timed out"):
        plait.InferenceSession(ENDLESS).run(None, {"x": 1.0}, plait.RunOptions(timeout=0.05))


def test_a_memory_budget_bounds_a_run():
    model = parse("g (int64[1] n) => (float[?] y) { y = ConstantOfShape(n) }")
    session = plait.InferenceSession(plait.load(model, max_memory=1 << 20))
    with pytest.raises(plait.Error, match="budget"):
        session.run(None, {"n": [1 << 20]})
    assert session.run(None, {"n": [10]})[0].shape == (10,)


def test_ctrl_c_ends_a_run():
    session = plait.InferenceSession(ENDLESS)
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        threading.Timer(0.05, os.kill, (os.getpid(), signal.SIGINT)).start()
        session.run(None, {"x": 1.0})
    signal.signal(signal.SIGINT, previous)


def test_models_and_sessions_pickle(tmp_path):
    options = plait.SessionOptions()
    options.add_free_dimension_override_by_name("n", 1)
    plait.load(ARITHMETIC).save(tmp_path / "m.onnx")
    pickled = pickle.dumps(plait.InferenceSession(tmp_path / "m.onnx", options))
    (tmp_path / "m.onnx").unlink()
    session = pickle.loads(pickled)
    assert session.run(["y"], {"x": [[3]]})[0] == -3
    with pytest.raises(plait.Error):
        session.run(None, {"x": [[3], [4]]})


def test_inner_values_can_be_exposed():
    model = plait.load(parse("g (float x) => (float y) { inner = Neg(x) y = Abs(inner) }"))
    assert plait.InferenceSession(model.expose("inner")).run(None, {"x": 2}) == [2, -2]
    with pytest.raises(plait.Error, match="did you mean 'inner'"):
        model.expose("iner")


def test_the_backend_runs_models_and_nodes():
    x = np.full((1, 1), -2, "f")
    assert plait.backend.prepare(ARITHMETIC).run([x]).z == 2
    assert plait.backend.run_node(helper.make_node("Mul", ["a", "b"], ["c"]), [x, x]) == (4,)
