"""LoRA: adding, training, merging, saving and swapping adapters."""

import json
import pickle
import struct
import threading

import numpy as np
import onnx
import plait
import pytest
from onnx import numpy_helper
from support import assert_close, parse, run_ort, run_plait
from support.command import MODELS, run_command

RNG = np.random.default_rng(0)


def normal(*shape):
    return RNG.standard_normal(shape, np.float32)


def proto(model):
    return onnx.load_from_string(model.to_bytes())


def initializers(model):
    return {each.name: numpy_helper.to_array(each) for each in proto(model).graph.initializer}


def randomized(model, spread=0.1):
    """The model with adapters that do something."""
    edited = proto(model)
    for each in edited.graph.initializer:
        if each.name.endswith("/lora_B"):
            dtype = numpy_helper.to_array(each).dtype
            values = (spread * normal(*each.dims)).astype(dtype)
            each.CopyFrom(numpy_helper.from_array(values, each.name))
    return plait.load(edited)


def change_of(model, layer):
    """What an adapter adds to its layer's matrix."""
    (scale,) = [each["alpha"] / each["rank"] for each in model.adapters if each["layer"] == layer]
    values = initializers(model)
    return scale * values[f"{layer}/lora_A"] @ values[f"{layer}/lora_B"]


WEIGHTS = {"up.weight": normal(12, 8), "up.bias": normal(12), "down.weight": normal(12, 3)}
X = {"x": normal(5, 8)}
DATA = X | {"t": normal(5, 3)}


def perceptron(opset=21):
    text = """g (float[N,8] x) => (float[N,3] y) {
        [first] h = Gemm<transB = 1>(x, "up.weight", "up.bias")
        a = Tanh(h)
        [second] y = MatMul(a, "down.weight") }"""
    return plait.load(parse(text, opset, WEIGHTS))


def test_fresh_adapters_start_as_in_peft():
    base = plait.load(parse("g (float[N,400] x) => (float[N,3] y) { y = MatMul(x, w) }", 21,
                            {"w": normal(400, 3)}))  # fmt: skip
    model = base.add_lora(16, alpha=32)
    assert model.adapters == [{"layer": "w", "inputs": 400, "outputs": 3, "rank": 16, "alpha": 32}]
    a, b = (initializers(model)[f"w/lora_{part}"] for part in "AB")
    assert not b.any() and 0.049 < np.abs(a).max() <= 0.05
    assert a.std() == pytest.approx(0.05 / np.sqrt(3), rel=0.03)
    assert np.array_equal(a, initializers(base.add_lora(16))["w/lora_A"])
    assert not np.array_equal(a, initializers(base.add_lora(16, seed=1))["w/lora_A"])
    assert base.adapters == [] and model.inputs == base.inputs


def test_steps_are_numpys_also_after_saving():
    model = plait.load(perceptron().add_lora(2, alpha=6, to="down").to_bytes())
    a, b = (np.float64(initializers(model)[f"down/lora_{part}"]) for part in "AB")
    h = np.tanh(X["x"] @ WEIGHTS["up.weight"].T + WEIGHTS["up.bias"])
    for _ in range(5):
        grad = 3 * h.T @ (h @ (WEIGHTS["down.weight"] + 3 * a @ b) - DATA["t"]) * 2 / 15
        a, b = a - 0.01 * grad @ b.T, b - 0.01 * a.T @ grad
    trainer = plait.Trainer(model, DATA, loss="mse", target="t", optimizer="sgd", lr=0.01)
    trainer.fit(DATA, epochs=5, batch_size=5)
    assert list(trainer.weights) == ["down/lora_A", "down/lora_B"]
    assert_close(list(trainer.weights.values()), [np.float32(a), np.float32(b)], 1e-5)
    assert "up.bias" in plait.Trainer(model, DATA, loss="mse", target="t", wrt="*bias").weights


def nbits(extra=""):
    codes, scales = RNG.integers(0, 256, (6, 2, 8), np.uint8), normal(12) / 10
    levels = np.stack([codes & 15, codes >> 4], -1).reshape(6, 2, 16) - np.float32(8)
    matrix = (levels * scales.reshape(6, 2, 1)).reshape(6, 32).T
    call = f"com.microsoft.MatMulNBits<K = 32, N = 6, bits = 4, block_size = 16>(x, w, s{extra})"
    return f"y = {call}", {"w": codes, "s": scales}, matrix


def forms():
    """Each is y = x @ matrix + bias, as text and constants."""
    w, bias, none = normal(32, 6), normal(6), np.zeros(6, "f")
    codes, scales = RNG.integers(-99, 99, (32, 6), np.int8), np.abs(normal(6)) / 50
    yield "matmul", "y = MatMul(x, w)", {"w": w}, w, none
    yield "gemm", "y = Gemm<transB = 1>(x, w, b)", {"w": w.T, "b": bias}, w, bias
    yield "transposed", "t = Transpose(w) y = MatMul(x, t)", {"w": w.T}, w, none
    text = "t = Transpose(x) y = Gemm<transA = 1, transB = 1>(t, w)"
    yield "transposed data", text, {"w": w.T}, w, none
    half = np.float16(w)
    yield "stored half", "t = Cast<to = 1>(w) y = MatMul(x, t)", {"w": half}, half, none
    text = "t = DequantizeLinear<axis = 1>(w, s) y = MatMul(x, t)"
    yield "qdq", text, {"w": codes, "s": scales}, codes * scales, none
    yield "4 bits", *nbits(), none
    text, constants, matrix = nbits(', "", "", b')
    yield "4 bits and a bias", text, constants | {"b": bias}, matrix, bias
    branch = "t () => (float[N,6] r) { r = MatMul(x, w) }"
    text = f"y = If(c) <then_branch = {branch}, else_branch = {branch}>"
    yield "branches", text, {"w": w, "c": np.array(True)}, w, none


@pytest.mark.parametrize("form", list(forms()), ids=lambda form: form[0])
def test_each_form_of_weights_is_adapted_trained_and_merged(form):
    _, text, constants, matrix, bias = form
    base = plait.load(parse(f"g (float[N,32] x) => (float[N,6] y) {{ {text} }}", 21, constants))
    model, feeds = randomized(base.add_lora(3, alpha=5)), {"x": normal(4, 32)}
    expected = [np.float32(feeds["x"] @ (matrix + change_of(model, "w")) + bias)]
    merged = model.merge_lora()
    for each in (model, merged):
        onnx.checker.check_model(proto(each), full_check=True)
        assert_close(run_ort(proto(each), feeds), expected, 1e-5)
        assert_close(run_plait(proto(each), feeds), expected, 1e-5)
    assert merged.adapters == [] and not any("lora" in name for name in initializers(merged))
    assert bool(merged.warnings) == (constants["w"].dtype.kind != "f")
    assert np.array_equal(initializers(model)["w"], constants["w"])

    data = feeds | {"t": normal(4, 6)}
    trainer = plait.Trainer(model, data, loss="mse", target="t", optimizer="sgd", lr=1e-3)
    a, b = (np.float64(weight) for weight in trainer.weights.values())
    trainer.step(data)
    grad = 5 / 3 * feeds["x"].T @ (expected[0] - data["t"]) * 2 / 24
    wanted = [np.float32(a - 1e-3 * grad @ b.T), np.float32(b - 1e-3 * a.T @ grad)]
    assert_close(list(trainer.weights.values()), wanted, 1e-5)


@pytest.mark.parametrize("dtype", [np.float16, np.float64])
def test_adapters_are_never_narrower_than_float32(dtype):
    name = {np.float16: "float16", np.float64: "double"}[dtype]
    w, feeds = normal(8, 3).astype(dtype), {"x": X["x"].astype(dtype)}
    base = plait.load(
        parse(f"g ({name}[N,8] x) => ({name}[N,3] y) {{ y = MatMul(x, w) }}", 21, {"w": w})
    )
    model = randomized(base.add_lora(2, alpha=3))
    assert initializers(model)["w/lora_A"].dtype == np.promote_types(dtype, np.float32)
    expected = [(feeds["x"] @ (w + change_of(model, "w"))).astype(dtype)]
    for each in (model, model.merge_lora()):
        assert_close(run_plait(each, feeds), expected, 8 * np.finfo(dtype).eps)


def test_bitsandbytes_weights_and_functions():
    bnb4 = "com.microsoft.MatMulBnb4<K = 8, N = 4, block_size = 16, quant_type = 1>(x, w, s)"
    constants = {"w": RNG.integers(0, 256, 16, np.uint8), "s": normal(2), "v": normal(4, 3)}
    base = parse(
        f"g (float[N,8] x) => (float[N,3] y) {{ h = {bnb4} y = my.Dense(h, v) }}", 21, constants
    )
    header = '<domain: "my", opset_import: ["": 21]>'
    base.functions.append(
        onnx.parser.parse_function(header + "Dense (a, b) => (c) { c = MatMul(a, b) }")
    )
    base.opset_import.add(domain="my", version=1)
    model = randomized(plait.load(base).add_lora(2))
    assert [each["layer"] for each in model.adapters] == ["w", "v"]
    assert_close(run_ort(proto(model.merge_lora()), X), run_ort(proto(model), X), 1e-5)


def test_merging_gives_back_the_same_nodes_and_names():
    for opset in (6, 9, 21):
        base = perceptron(opset)
        merged = randomized(base.add_lora(2, alpha=3)).merge_lora()
        assert proto(merged).graph.node == proto(base).graph.node
        assert proto(merged).opset_import == proto(base).opset_import
        assert initializers(merged).keys() == WEIGHTS.keys()


def test_a_layer_in_a_loop_or_called_twice_has_one_adapter():
    w = normal(4, 4) / 2
    text = """g (float[N,4] x) => (float[N,4] y) <int64 n = {2}> {
        h = MatMul(x, w)
        y = Loop(n, "", h) <body = b (int64 i, bool c, float[N,4] s) => (bool d, float[N,4] r) {
            d = Identity(c)  r = MatMul(s, w) }> }"""
    model = randomized(plait.load(parse(text, 21, {"w": w})).add_lora(2))
    data = {"x": normal(3, 4), "t": normal(3, 4)}
    expected = [data["x"] @ np.linalg.matrix_power(w + change_of(model, "w"), 3)]
    assert_close(run_plait(model, {"x": data["x"]}), expected, 1e-5)
    assert_close(run_ort(proto(model.merge_lora()), {"x": data["x"]}), expected, 1e-5)
    assert list(initializers(model.merge_lora())).count("w") == len(model.adapters) == 1
    trainer = plait.Trainer(model, data, loss="mse", target="t", lr=0.01)
    before = trainer.evaluate(data).loss
    trainer.fit(data, epochs=10, batch_size=3)
    assert trainer.evaluate(data).loss < before


def test_a_tied_embedding_keeps_its_table_when_the_head_is_merged():
    table = normal(7, 4)
    text = """g (int64[N] i) => (float[N,7] y) {
        e = Gather(table, i)  y = Gemm<transB = 1>(e, table) }"""
    model = randomized(plait.load(parse(text, 21, {"table": table})).add_lora(2))
    expected = table[:3] @ (table.T + change_of(model, "table"))
    assert_close(run_ort(proto(model.merge_lora()), {"i": np.arange(3)}), [expected], 1e-5)


@pytest.mark.parametrize(
    ("name", "tolerance"),
    [
        ("toys/llama.dynamo", 1e-5),
        ("toys/gpt2.script", 1e-5),
        ("toys/transformer.dynamo", 1e-5),
        ("converted/llama.script.4bit", 1e-5),
        ("converted/bert.script.transformer", 1e-5),
        ("converted/gpt2.dynamo.extended", 1e-5),
        ("converted/bert.script.float16", 1e-2),
        ("converted/bert.script.dynamic", 0.1),
    ],
)
def test_exported_models(name, tolerance, tmp_path):
    base = plait.load(MODELS / f"{name}.onnx")
    sample = np.load(MODELS / "toys" / f"{name.split('/')[1].split('.')[0]}.npz")
    feeds = {each.name: sample[f"0/input/{each.name}"] for each in base.inputs}
    fresh, before = base.add_lora(2, alpha=4), run_ort(proto(base), feeds)
    assert_close(run_ort(proto(fresh), feeds), before, tolerance)
    model = randomized(fresh)
    after = run_ort(proto(model), feeds)
    assert np.abs(after[0] - before[0]).max() > 0.01 * np.abs(before[0]).max()
    assert_close(run_plait(model, feeds), after, tolerance)
    assert_close(run_ort(proto(model.merge_lora()), feeds), after, tolerance)
    model.save_adapters(tmp_path / "a.safetensors")
    assert_close(run_plait(base.load_adapters(tmp_path / "a.safetensors"), feeds), after, tolerance)

    data, of = feeds | {"t": before[0]}, base.outputs[0].name
    trainer = plait.Trainer(model, data, loss="mse", target="t", of=of, lr=1e-3)
    start = trainer.evaluate(data).loss
    trainer.fit(data, epochs=5, batch_size=len(before[0]))
    assert len(trainer.weights) == 2 * len(model.adapters)
    assert trainer.evaluate(data).loss < start


@pytest.mark.parametrize("name", ["llama.dynamo", "llama.script", "gpt2.dynamo"])
def test_a_decoder_trains_with_an_empty_cache(name):
    model = plait.load(MODELS / "toys" / f"{name}.onnx").add_lora(2)
    ids = RNG.integers(0, 9, (3, 5))
    data = {"input_ids": ids, "attention_mask": np.ones_like(ids)}
    rest = {"position_ids": np.tile(np.arange(5), (3, 1))}
    for each in model.inputs[3:]:
        rest[each.name] = np.zeros((3, each.shape[1], 0, each.shape[3]), np.float32)
    trainer = plait.Trainer(model, data | {"t": ids}, loss="cross-entropy", target="t", of="logits")
    trainer.step(data | {"t": ids})
    logits = run_ort(proto(trainer.model()), data | rest)[0]
    losses = np.log(np.exp(logits).sum(-1)) - np.take_along_axis(logits, ids[..., None], -1)[..., 0]
    assert trainer.evaluate(data | {"t": ids}).loss == pytest.approx(losses.mean(), rel=1e-5)


@pytest.mark.parametrize("to", ["up", "up.weight", "u*", "first", ["*rst", "up"]])
def test_layers_are_chosen_by_name_weight_or_node(to):
    assert [each["layer"] for each in perceptron().add_lora(1, to=to).adapters] == ["up"]


def test_layers_have_their_names_in_pytorch():
    model = plait.load(MODELS / "converted" / "llama.script.4bit.onnx").add_lora(1, to="q_proj")
    assert [each["layer"].split("layers.")[1] for each in model.adapters] == [
        f"{layer}.self_attn.q_proj" for layer in range(2)
    ]


@pytest.mark.parametrize(
    ("attempt", "words"),
    [
        (lambda model: model.add_lora(0), "at least 1, not 0"),
        (lambda model: model.add_lora(2, alpha=0), "alpha must be positive"),
        (lambda model: model.add_lora(2, alpha=np.inf), "alpha must be positive"),
        (lambda model: model.add_lora(2, to=["up", "dawn"]), "'dawn'; did you mean 'down'"),
        (lambda model: model.add_lora(2, to=[]), "no layer"),
        (lambda model: model.add_lora(2).add_lora(2), "has adapters already"),
        (lambda model: model.add_lora(2**62), "too|overflow"),
        (lambda model: model.merge_lora(), "has no adapters"),
        (lambda model: model.save_adapters("a.safetensors"), "has no adapters"),
        (lambda model: plait.InferenceSession(model).set_adapters(None), "no adapters to swap"),
        (
            lambda _: plait.load(parse("g (float[2] x) => (y) { y = Relu(x) }")).add_lora(1),
            "no product",
        ),
    ],
)
def test_mistakes_are_explained(attempt, words):
    with pytest.raises(plait.Error, match=words):
        attempt(perceptron())


# Files


def read_safetensors(path):
    content = path.read_bytes()
    (size,) = struct.unpack_from("<Q", content)
    header, elements = json.loads(content[8 : 8 + size]), content[8 + size :]
    metadata, tensors = header.pop("__metadata__"), {}
    for name, entry in header.items():
        dtype = {"F32": np.float32, "F64": np.float64}[entry["dtype"]]
        part = elements[slice(*entry["data_offsets"])]
        tensors[name] = np.frombuffer(part, dtype).reshape(entry["shape"])
    assert sum(each.nbytes for each in tensors.values()) == len(elements)
    return metadata, tensors


def write_safetensors(path, metadata, tensors):
    header, elements = {"__metadata__": metadata}, b""
    for name, array in tensors.items():
        span = [len(elements), len(elements) + array.nbytes]
        dtype = f"{array.dtype.kind.upper()}{8 * array.itemsize}"
        header[name] = {"dtype": dtype, "shape": array.shape, "data_offsets": span}
        elements += array.tobytes()
    text = json.dumps(header).encode()
    path.write_bytes(struct.pack("<Q", len(text)) + text + elements)


@pytest.fixture
def saved(tmp_path):
    model = randomized(perceptron().add_lora(2, alpha=5))
    model.save_adapters(tmp_path / "a.safetensors")
    return model, tmp_path / "a.safetensors"


def test_the_file_holds_only_the_adapters_laid_out_as_in_peft(saved):
    model, path = saved
    metadata, tensors = read_safetensors(path)
    assert metadata == {"plait.adapters": "1"} and len(tensors) == 6
    assert tensors["up.alpha"] == 5
    change = 2.5 * tensors["up.lora_B.weight"] @ tensors["up.lora_A.weight"]
    assert_close([change.T], [change_of(model, "up")], 1e-6)
    for start in (perceptron(), perceptron().add_lora(7, to="up")):
        assert_close(run_plait(start.load_adapters(path), X), run_ort(proto(model), X), 1e-5)


@pytest.mark.parametrize(
    ("metadata", "changes", "words"),
    [
        ({"format": "pt"}, {}, "not a file of plait's adapters"),
        ({"plait.adapters": "2"}, {}, "version 2, and plait reads version 1"),
        (None, {"up.lora_B.weight": None}, "no tensor 'up.lora_B.weight'"),
        (None, {"up.lora_B.weight": normal(12, 3)}, "differ in rank"),
        (None, {"up.lora_A.weight": normal(2, 9)}, "takes 8 features to 12, and its adapter 9"),
        (None, {"up.lora_A.weight": normal(16)}, r"cannot be float32\[16\]"),
        (None, {"up.lora_A.weight": np.full((2, 8), np.nan)}, "NaN"),
        (None, {"up.alpha": np.float64(0)}, "not positive"),
        (None, {"other": normal(2)}, "'other' is no part of an adapter"),
    ],
)
def test_a_wrong_file_is_refused(saved, metadata, changes, words):
    _, path = saved
    own, tensors = read_safetensors(path)
    tensors = {name: each for name, each in (tensors | changes).items() if each is not None}
    write_safetensors(path, metadata or own, tensors)
    with pytest.raises(plait.Error, match=f"a.safetensors: .*{words}"):
        perceptron().load_adapters(path)


def test_other_files_and_other_models_are_refused(saved):
    _, path = saved
    with pytest.raises(plait.Error, match="for another model: this one has no layer 'up'"):
        plait.load(MODELS / "digits.onnx").load_adapters(path)
    with pytest.raises(plait.Error, match="come in a safetensors file"):
        perceptron().load_adapters(MODELS / "digits.onnx")
    path.write_bytes(path.read_bytes()[:-5])
    with pytest.raises(plait.Error, match="cut short"):
        perceptron().load_adapters(path)


# Sessions


def test_a_session_swaps_adapters_of_any_rank_within_one_plan(saved):
    first, path = saved
    session = plait.InferenceSession(perceptron().add_lora(3))
    plan = session.get_plan()
    other = randomized(perceptron().add_lora(7, alpha=1, to="down"))
    for given, expected in [(path, first), (other, other), (None, perceptron()), (first, first)]:
        session.set_adapters(given)
        for each in (session, pickle.loads(pickle.dumps(session))):
            assert_close(each.run(None, X), run_ort(proto(expected), X), 1e-5)
    assert session.get_plan() == plan and not session.get_overridable_initializers()
    donated = session.run(None, {"x": X["x"].copy()}, donate=["x"])
    assert_close(donated, run_ort(proto(first), X), 1e-5)


def test_a_refused_swap_changes_nothing(saved):
    own = randomized(perceptron().add_lora(1, to="up"))
    session = plait.InferenceSession(own)
    for given, words in [
        (saved[1], "no adapter on 'down'"),
        (perceptron(), "has none"),
        (perceptron().with_head(3).add_lora(1), "come with a new head"),
    ]:
        with pytest.raises(plait.Error, match=words):
            session.set_adapters(given)
    assert_close(session.run(None, X), run_ort(proto(own), X), 1e-5)


def test_each_run_has_one_set_of_adapters_while_they_are_swapped():
    models = [randomized(perceptron().add_lora(rank), 1) for rank in (1, 4)]
    answers = [run_ort(proto(model), X)[0] for model in models]
    session, results = plait.InferenceSession(models[0]), []
    runner = threading.Thread(
        target=lambda: results.extend(session.run(None, X) for _ in range(300))
    )
    runner.start()
    for turn in range(300):
        session.set_adapters(models[turn % 2])
    runner.join()
    assert len(results) == 300
    assert all(any(np.allclose(y, each, atol=1e-4) for each in answers) for (y,) in results)


def test_the_base_stays_compressed_and_is_held_once(tmp_path):
    """The codes take 2 MiB as loaded and as much packed, and would take 16 as floats."""
    constants = {"w": RNG.integers(0, 256, (2048, 16, 64), np.uint8), "s": normal(2048 * 16) / 99}
    constants["v"] = normal(8, 2048)
    text = """g (float[N,8] x) => (float[N,2048] y) { h = MatMul(x, v)
        y = com.microsoft.MatMulNBits<K = 2048, N = 2048, bits = 4, block_size = 128>(h, w, s) }"""
    onnx.save(parse(text, 21, constants), tmp_path / "m.onnx")
    model = plait.load(tmp_path / "m.onnx", max_memory=6 << 20).add_lora(2)
    data = {"x": normal(2, 8), "t": normal(2, 2048)}
    session = plait.InferenceSession(model)
    trainer = plait.Trainer(model, data, loss="mse", target="t", threads=1)
    trainer.step(data)
    session.set_adapters(trainer.model())
    (y,) = session.run(None, {"x": data["x"]})
    assert np.mean((y - data["t"]) ** 2) == pytest.approx(trainer.evaluate(data).loss, rel=1e-4)


# The command


@pytest.mark.usefixtures("in_scratch_folder")
def test_the_command_trains_runs_and_merges():
    perceptron().save("m.onnx")
    np.savez("d.npz", **DATA)
    np.savez("x.npz", **X)
    train = ["train", "m.onnx", "d.npz", "--loss", "mse", "--target", "t", "--lr", 0.05]
    train += ["--lora", 2, "--lora-alpha", 4, "--lora-to", "down"]
    assert "30 weights in 2 tensors" in run_command(*train, "-o", "a.safetensors").stderr
    run_command(*train, "-o", "tuned.onnx")
    run_command(*train, "--merge", "-o", "direct.onnx")
    run_command("adapt", "m.onnx", "--adapters", "a.safetensors", "--merge", "-o", "merged.onnx")
    run_command("run", "m.onnx", "x.npz", "--adapters", "a.safetensors", "-o", "y.npy")
    assert not np.allclose(np.load("y.npy"), run_ort("m.onnx", X)[0], atol=1e-2)
    for name in ("tuned", "direct", "merged"):
        assert_close(run_ort(f"{name}.onnx", X), [np.load("y.npy")], 1e-5)
        assert bool(plait.load(f"{name}.onnx").adapters) == (name == "tuned")

    for words, status, message in [
        (["--lora-to", "up", "-o", "o.onnx"], 2, "need --lora"),
        (["--lora", 1, "--adapters", "a.safetensors", "-o", "o.onnx"], 2, "use one"),
        (["--lora", 1, "--merge", "-o", "o.safetensors"], 2, "gives a model"),
        (["-o", "o.safetensors"], 1, "no adapters to save"),
    ]:
        assert message in run_command("adapt", "m.onnx", *words, status=status).stderr
