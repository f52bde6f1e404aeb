"""Each option of ONNX Runtime's is honoured, or warned about."""

import copyreg
import gc
import json
import os
import pickle
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import plait
import pytest
from support import assert_close, parse, run_ort
from support.command import MODELS

pytestmark = [pytest.mark.usefixtures("in_scratch_folder"), pytest.mark.filterwarnings("error")]

FOLDER = "session.model_external_initializers_file_folder_path"
W = np.arange(1024, dtype=np.float32)
ONE = {"x": np.ones((1, 1), np.float32)}
NOISE = parse("""g (float[n] x) => (a, b, c, d) <bool on = {1}, float half = {0.5}> {
    a = RandomNormalLike(x) b = RandomNormalLike(x) c = Bernoulli(x) d = Dropout(x, half, on) }""")

options_of_both = pytest.mark.parametrize("kind", [onnxruntime, plait])
both_engines = pytest.mark.parametrize("ort", [onnxruntime, plait])


def scaling():
    return parse("g (float[n, 1] x) => (float[n, 1024] y) { y = Mul(x, w) }", constants={"w": W})


def options_with(kind=plait, entries=None, **attributes):
    options = kind.SessionOptions()
    for name, value in attributes.items():
        setattr(options, name, value)
    for entry in (entries or {}).items():
        options.add_session_config_entry(*entry)
    return options


def result_of(session):
    return session.run(None, ONE)[0][0]


@pytest.fixture
def split_model():
    """The bytes of a model whose weight is in data/w.bin."""
    os.mkdir("data")
    onnx.save(scaling(), "data/m.onnx", save_as_external_data=True, location="w.bin")
    return Path("data/m.onnx").read_bytes()


# Weights from elsewhere


@options_of_both
def test_bytes_find_their_data_in_the_named_folder(kind, split_model):
    with pytest.raises(plait.Error, match="name the data's folder"):
        plait.InferenceSession(split_model)
    session = plait.InferenceSession(split_model, options_with(kind, {FOLDER: "data"}))
    pickled = pickle.dumps(session)
    assert_close(result_of(session), W)
    os.remove("data/w.bin")
    assert_close(result_of(pickle.loads(pickled)), W)


def test_data_stays_within_the_named_folder(split_model):
    os.mkdir("other")
    with pytest.raises(plait.Error, match="it belongs in .*other"):
        plait.load("data/m.onnx", data_folder="other")
    os.symlink("../data/w.bin", "other/w.bin")
    with pytest.raises(plait.Error, match="leads outside"):
        plait.load(split_model, data_folder="other")
    with pytest.raises(plait.Error, match="cannot open the folder"):
        plait.load(split_model, data_folder="absent")


@both_engines
def test_files_of_data_come_from_memory(ort, split_model):
    options, content = ort.SessionOptions(), (2 * W).tobytes() + b"beyond its length"
    options.add_external_initializers_from_files_in_memory(["w.bin"], [content], [W.nbytes])
    assert_close(result_of(ort.InferenceSession(split_model, options)), 2 * W)


@both_engines
def test_initializers_are_replaced(ort, split_model):
    value, first, second = ort.OrtValue.ortvalue_from_numpy(-W), *map(options_with, [ort, ort])
    first.add_external_initializers(["w"], [value])
    second.add_initializer("w", value)
    original = ort.InferenceSession("data/m.onnx")
    assert_close(result_of(ort.InferenceSession(split_model, first)), -W)
    assert_close(result_of(ort.InferenceSession("data/m.onnx", second)), -W)
    assert_close(result_of(original), W)


def test_wrong_replacements(split_model):
    with pytest.raises(plait.Error, match=r"'w': it is float32\[1024\], and cannot be replaced"):
        plait.load(scaling(), initializers={"w": W[1:]})
    with pytest.raises(plait.Error, match="past the end"):
        plait.load(split_model, data_files={"w.bin": b"\0" * 8})
    assert "no initializer 'v'" in plait.load(scaling(), initializers={"v": W}).warnings[0]


# Files that are written


@options_of_both
@pytest.mark.parametrize("name", ["resnet.script", "bert.dynamo"])
def test_the_optimized_model_keeps_its_opset_and_its_results(kind, name):
    source = MODELS / "toys" / f"{name}.onnx"
    session = plait.InferenceSession(source, options_with(kind, optimized_model_filepath="o.onnx"))
    written, original = onnx.load("o.onnx"), onnx.load(source)
    assert len(written.graph.node) <= len(original.graph.node)
    assert plait.load(written).opset == plait.load(original).opset
    feeds = {
        each.name: np.ones(
            [size if isinstance(size, int) else 16 for size in each.shape],
            np.int64 if "int64" in each.type else np.float32,
        )
        for each in session.get_inputs()
    }
    assert_close(run_ort(written, feeds), run_ort(original, feeds), 1e-4)


@pytest.mark.parametrize(("level", "nodes"), [(0, 2), (1, 1)])
def test_the_optimized_model_is_folded_unless_that_is_disabled(level, nodes):
    model = parse("g (float[1] x) => (y) <float[1] w = {2}> { v = Neg(w) y = Mul(x, v) }")
    options = options_with(optimized_model_filepath=Path("o.onnx"), graph_optimization_level=level)
    plait.InferenceSession(model, options)
    assert len(onnx.load("o.onnx").graph.node) == nodes


@options_of_both
def test_a_profile_has_each_step_of_each_run(kind):
    session = plait.InferenceSession(
        scaling(), options_with(kind, enable_profiling=True, profile_file_prefix="times")
    )
    result_of(session), result_of(session)
    name = session.end_profiling()
    assert os.listdir() == [name] and name.startswith("times_") and session.end_profiling() == ""
    events = json.loads(Path(name).read_text())
    runs = [each for each in events if each["name"] == "model_run"]
    steps = [each for each in events if each["cat"] == "Node"]
    assert len(runs) == 2 and session.get_profiling_start_time_ns() > 0
    for run, step in zip(runs, steps, strict=True):
        assert (step["name"], step["args"]["provider"]) == ("y_kernel_time", "CPUExecutionProvider")
        assert run["ts"] <= step["ts"] <= step["ts"] + step["dur"] <= run["ts"] + run["dur"]


def test_a_profile_is_written_with_its_sessions_end():
    plait.InferenceSession(scaling(), options_with(enable_profiling=True))
    gc.collect()
    assert len(os.listdir()) == 1
    with pytest.raises(plait.Error, match="cannot write a profile"):
        plait.InferenceSession(
            scaling(), options_with(enable_profiling=1, profile_file_prefix="a/b")
        )


# Others


def test_a_seed_repeats_the_draws(monkeypatch):
    def draws():
        session = plait.InferenceSession(NOISE)
        return np.array([session.run(None, {"x": np.full(64, 0.5, "f")}) for _ in range(2)])

    monkeypatch.setattr(plait._environment.current, "seed", None)
    assert (draws() != draws()).any(axis=2).all()
    plait.set_seed(1)
    first, again = draws(), draws()
    plait.set_seed(2)
    assert (first == again).all() and (first != draws()).any(axis=2).all()
    assert (first[0] != first[1]).any(axis=1).all() and (first[0, 0] != first[0, 1]).all()


@both_engines
def test_a_fixed_size_shows_in_the_signature(ort):
    options = ort.SessionOptions()
    options.add_free_dimension_override_by_name("n", 1)
    session = ort.InferenceSession(scaling().SerializeToString(), options)
    session.get_inputs()[0].shape[0] = 5
    assert [each.shape for each in session.get_inputs() + session.get_outputs()] == [
        [1, 1],
        [1, 1024],
    ]


def test_the_global_pool_serves_sessions_that_ask_for_it(monkeypatch):
    monkeypatch.setattr(plait._environment.current, "thread_pool", None)
    plait.set_global_thread_pool_sizes(5, 1)
    model = parse("g (float[n, n] x) => (y) { y = MatMul(x, x) }")
    options = options_with(use_per_session_threads=False, enable_profiling=True)
    session = plait.InferenceSession(model, options)
    session.run(None, {"x": np.ones((512, 512), np.float32)})
    events = json.loads(Path(session.end_profiling()).read_text())
    assert [each["args"]["threads"] for each in events if each["cat"] == "Node"] == [5]


def test_options_choose_providers():
    (device,) = [each for each in plait.get_ep_devices() if each.ep_name.startswith("OpenCL")][:1]
    options = options_with(entries={"session.disable_cpu_ep_fallback": "1"})
    with pytest.raises(plait.Error, match="node 'y' would run on the CPU"):
        plait.InferenceSession(scaling(), options)
    options.add_provider_for_devices([device], {})
    session = plait.InferenceSession(parse("g (float[n,m] x) => (y) { y = Neg(x) }"), options)
    (assigned,) = session.get_provider_graph_assignment_info()
    assert (
        options.has_providers() and assigned.ep_name == session.get_providers()[0] == device.ep_name
    )
    assert session.get_input_epdevices() == [device]
    assert session.get_output_memory_infos()[0].device.kind == "opencl"


def test_loading_can_be_cancelled():
    options = plait.SessionOptions()
    options.set_load_cancellation_flag(True)
    with pytest.raises(plait.Error, match="cancelled"):
        plait.InferenceSession(scaling(), options)


def test_onnx_runtimes_own_options_are_read():
    level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    given = options_with(onnxruntime, intra_op_num_threads=3, graph_optimization_level=level)
    session, run = plait.InferenceSession(scaling(), given), onnxruntime.RunOptions()
    options = session.get_session_options()
    assert (options.intra_op_num_threads, options.graph_optimization_level) == (3, 0)
    assert_close(session.run(None, ONE, run)[0][0], W)
    run.terminate = True
    with pytest.raises(plait.Error, match="cancelled"):
        session.run(None, ONE, run)


def open_with(*arguments, **keywords):
    return plait.InferenceSession(scaling(), *arguments, **keywords)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: options_with(intra_op_threads=1), "did you mean 'intra_op_num_threads'"),
        (lambda: setattr(plait.RunOptions(), "terminated", True), "did you mean 'terminate'"),
        (lambda: open_with(provider=["CPUExecutionProvider"]), "did you mean 'providers'"),
        (lambda: open_with(session_options=None), "did you mean 'sess_options'"),
        (lambda: open_with(None, ["CUDAExecutionProvder"]), "did you mean 'CUDAExecutionProvider'"),
        (lambda: open_with(None, ["CPUExecutionProvider"], [{"deviceid": 0}]), "mean 'device_id'"),
        (lambda: options_with(entries={FOLDER[:-1]: "."}), f"did you mean '{FOLDER}'"),
        (lambda: options_with(entries={"session.novel": "1"}), "no effect in plait$"),
        (lambda: options_with(entries={"ep.context_enable": "1"}), "no compiled model is written"),
        (
            lambda: open_with(options_with(onnxruntime, {"session.set_denormal_as_zero": "1"})),
            "kept",
        ),
        (lambda: open_with(options_with(optimized_model_filepath="m.ort")), "is not written"),
        (lambda: open_with(options_with(fixed_sizes={"nn": 1})), "did you mean 'n'"),
        (lambda: options_with().add_free_dimension_override_by_denotation("A", 1), "stay free"),
        (lambda: options_with().register_custom_ops_library("ops.so"), "ops.so is not loaded"),
        (
            lambda: plait.create_and_register_allocator(0, plait.OrtArenaCfg({"max_mem": 9})),
            "max_mem",
        ),
    ],
)
def test_warnings_name_the_cause_and_the_callers_line(call, words):
    with pytest.warns(UserWarning, match=words) as caught:
        call()
    assert [each.filename for each in caught] == [__file__]


def test_what_only_tunes_onnx_runtime_gets_no_warning():
    entries = {"session.intra_op.allow_spinning": "0", "session.set_denormal_as_zero": "0"}
    options = options_with(entries=entries, enable_cpu_mem_arena=False, intra_op_num_threads=-1)
    provider = "CPUExecutionProvider", {"arena_extend_strategy": "kSameAsRequested"}
    session = open_with(options, [provider], disabled_optimizers=["ConstantSharing"])
    assert session.get_session_options().get_session_config_entry(next(iter(entries))) == "0"


def test_a_session_pickled_by_the_first_release_opens():
    class Earlier:
        def __init__(self, *reduced):
            self.reduced = reduced

        def __reduce__(self):
            return self.reduced

    state = {"intra_op_num_threads": 1, "fixed_sizes": {"n": 1}, "_entries": {}}
    options = Earlier(copyreg._reconstructor, (plait.SessionOptions, object, None), state)
    earlier = Earlier(plait.InferenceSession, (plait.load(scaling()), options))
    assert_close(result_of(pickle.loads(pickle.dumps(earlier))), W)
