"""Replacing a classifier's last layer."""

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


def softmax(x):
    return np.exp(x) / np.exp(x).sum(-1, keepdims=True)


X, CODES = normal(4, 16), RNG.integers(-9, 9, (16, 10), np.int8)
CONSTANTS = {"b": normal(10), "s": np.float32(0.01), "z": np.int8(0), "rows": np.array([-1, 10])}
HEADS = {
    "gemm": ("l = Gemm<transB = 1>(h, w, b)", normal(10, 16)),
    "matmul": ("m = MatMul(h, w)  r = Reshape(m, rows)  l = Add(b, r)", normal(16, 10)),
    "qdq": (
        """d = DequantizeLinear(w, s)  m = Gemm(h, d, b)
        q = QuantizeLinear(m, s, z)  l = DequantizeLinear(q, s, z)""",
        CODES,
    ),
    "int8": ("l = com.microsoft.DynamicQuantizeMatMul(h, w, s, z, b)", CODES),
}


@pytest.mark.parametrize("adapted", [False, True])
@pytest.mark.parametrize("kind", HEADS)
def test_the_last_layer_is_replaced_and_what_follows_stays(kind, adapted):
    text, w = HEADS[kind]
    text = f"g (float[N,16] x) => (float[N,10] y) {{ h = Relu(x) {text} y = Softmax(l) }}"
    base = plait.load(onnx.shape_inference.infer_shapes(parse(text, 21, CONSTANTS | {"w": w})))
    model = (base.add_lora(2) if adapted else base).with_head(3)
    onnx.checker.check_model(proto(model), full_check=True)
    values = initializers(model)
    weight, bias = values["w.new_weight"], values["w.new_bias"]
    assert model.outputs[0].shape == ["N", 3] and not {"w", "b", "w/lora_A"} & values.keys()
    assert 0.2 < np.abs(weight).max() <= 0.25 and 0 < np.abs(bias).max() <= 0.25
    expected = [softmax(np.maximum(X, 0) @ weight + bias)]
    assert_close(run_ort(proto(model), {"x": X}), expected, 1e-5)
    assert_close(run_plait(model.with_head(5).with_head(3), {"x": X}), expected, 1e-5)


def test_a_convolution_can_be_the_head():
    text = """g (float[N,4,2,2] x) => (float[N,10] y) {
        c = Conv(x, w, b)  r = Relu(c)  p = GlobalAveragePool(r)  y = Flatten(p) }"""
    model = plait.load(parse(text, 21, {"w": normal(10, 4, 1, 1), "b": normal(10)})).with_head(3)
    x, values = normal(2, 4, 2, 2), initializers(model)
    maps = np.einsum("nchw,kc->nhwk", x, values["w.new_weight"][..., 0, 0]) + values["w.new_bias"]
    assert_close(run_ort(proto(model), {"x": x}), [np.maximum(maps, 0).mean((1, 2))], 1e-5)


@pytest.mark.parametrize(
    "name",
    [
        "toys/resnet.dynamo",
        "toys/mobilenet_v3.script",
        "toys/deeplab.dynamo",
        "toys/gpt2.script",
        "converted/resnet.script.qdq",
        "converted/resnet.script.dynamic",
        "converted/resnet.dynamo.float16",
    ],
)
def test_exported_models(name):
    base = plait.load(MODELS / f"{name}.onnx")
    sample = np.load(MODELS / "toys" / f"{name.split('/')[1].split('.')[0]}.npz")
    feeds = {each.name: sample[f"0/input/{each.name}"] for each in base.inputs}
    old, new = (run_ort(proto(each), feeds)[0].shape for each in (base, base.with_head(37)))
    assert [size for size, before in zip(new, old, strict=True) if size != before] == [37]


def test_what_has_no_head_is_refused():
    text = "g (float[N,10] x) => (y) { m = MatMul(x, w)  y = %s }"
    constants = {"w": normal(10, 10), "b": normal(10)}
    for tail, words in [("Add(m, x)", "no head to replace"), ("Mul(m, b)", "giving 'w' 3 classes")]:
        with pytest.raises(plait.Error, match=words):
            plait.load(parse(text % tail, 21, constants)).with_head(3)
    with pytest.raises(plait.Error, match="no head to replace"):
        plait.load(MODELS / "converted" / "bert.script.transformer.onnx").with_head(3)
    with pytest.raises(plait.Error, match="at least 1 class"):
        plait.load(MODELS / "digits.onnx").with_head(0)


def test_a_new_head_trains_and_travels_with_the_adapters(tmp_path):
    text = "g (float[N,16] x) => (float[N,10] y) { m = MatMul(x, v) h = Tanh(m) y = MatMul(h, w) }"
    base = plait.load(parse(text, 21, {"v": normal(16, 16), "w": normal(16, 10)}))
    fresh, data = base.with_head(3).add_lora(2), {"x": X, "t": np.array([0, 1, 2, 1])}
    trainer = plait.Trainer(fresh, data, loss="cross-entropy", target="t", lr=0.05)
    trainer.fit(data, epochs=20, batch_size=4)
    assert set(trainer.weights) == {"v/lora_A", "v/lora_B", "w.new_weight", "w.new_bias"}
    expected = run_ort(proto(trainer.model()), {"x": X})
    assert np.array_equal(expected[0].argmax(1), data["t"])
    path = tmp_path / "a.safetensors"
    trainer.model().save_adapters(path)
    assert_close(run_plait(base.load_adapters(path), {"x": X}), expected, 1e-5)
    session = plait.InferenceSession(fresh)
    session.set_adapters(path)
    assert_close(session.run(None, {"x": X}), expected, 1e-5)
    with pytest.raises(plait.Error, match=r"head has float32\[16, 4\]"):
        session.set_adapters(base.with_head(4).add_lora(2))


def test_the_command_trains_a_new_classifier(tmp_path):
    (image,) = plait.load(MODELS / "digits.onnx").inputs
    digits = np.load(MODELS / "digits_held_out.npz")
    images, odd = digits[image.name], digits["label"] % 2
    np.savez(tmp_path / "d.npz", **{image.name: images, "odd": odd})
    words = ["--classes", 2, "--loss", "cross-entropy", "--target", "odd", "--lr", 0.01]
    words += ["--batch-size", 16, "--epochs", 2, "--threads", 1, "-o", tmp_path / "odd.onnx"]
    run_command("train", MODELS / "digits.onnx", tmp_path / "d.npz", *words)
    (scores,) = run_ort(tmp_path / "odd.onnx", {image.name: images})
    assert scores.shape[1] == 2 and np.mean(scores.argmax(1) == odd) > 0.9
