"""Which weights train as one, in graphs that are spelt as PyTorch's exporters spell them."""

import numpy as np
import onnx
import plait
import pytest
from onnx import helper, numpy_helper
from support import assert_close, parse, run_ort

pytestmark = pytest.mark.filterwarnings("ignore:the file does not tell")

RNG = np.random.default_rng(0)
DATA = {name: RNG.standard_normal((5, 4), np.float32) for name in "xt"}


def normal(*shape):
    return RNG.standard_normal(shape, np.float32)


def exported(nodes, constants, producer="pytorch"):
    model = parse(f"g (float[N,4] x) => (float[N,4] y) {{ {nodes} }}", 21, constants)
    model.producer_name = producer
    return model


def by_dynamo(nodes, constants, **origins):
    """`origins` gives the module and the parameters of the node that makes each value."""
    model = exported(nodes, constants)
    for node in model.graph.node:
        node.name = f"node_{node.output[0]}"
        if node.output[0] in origins:
            module, *parameters = origins[node.output[0]].split()
            arguments = "".join(f", %p_{each.replace('.', '_').lower()}" for each in parameters)
            call = f"%{node.output[0]} : call_function[target=f](args = (%h{arguments}))"
            scopes = repr(["", module, node.output[0]])
            properties = {"pkg.torch.onnx.name_scopes": scopes, "pkg.torch.onnx.fx_node": call}
            helper.set_metadata_props(node, properties)
    return model


def trainer_of(model, **settings):
    return plait.Trainer(model, DATA, loss="mse", target="t", optimizer="sgd", lr=0.1, **settings)


def sizes(trainer):
    return sorted(weight.size for weight in trainer.weights.values())


ZEROS = np.zeros((2, 4), np.float32)
ADAPTERS = """a = MatMul(x, val_1)  b = MatMul(a, val_2)  c = Add(x, b)
    d = MatMul(c, val_3)  e = MatMul(d, val_2)  y = Add(c, e)"""
MATRICES = {"val_1": normal(4, 2), "val_2": ZEROS, "val_3": normal(4, 2)}


def test_equal_adapters_train_apart_with_no_metadata():
    trainer = trainer_of(by_dynamo(ADAPTERS, MATRICES))
    trainer.step(DATA)
    grad = DATA["x"].T @ (DATA["x"] - DATA["t"]) * 2 / 20
    trained = onnx.load_from_string(trainer.model().to_bytes()).graph
    values = {each.name: numpy_helper.to_array(each) for each in trained.initializer}
    for node, a in [(1, "val_1"), (4, "val_3")]:
        assert_close(values[trained.node[node].input[1]], -0.1 * MATRICES[a].T @ grad, 1e-5)
    assert not trainer.warnings


def test_another_producers_sharing_is_meant():
    assert sizes(trainer_of(exported(ADAPTERS, MATRICES, producer="mine"))) == [8, 8, 8]


def test_dynamos_metadata_names_the_weights():
    layers = {"a": "q.lora_A", "b": "q.lora_B", "d": "k.lora_A", "e": "k.lora_B"}
    origins = {value: f"{layer} {layer}.weight" for value, layer in layers.items()}
    model = by_dynamo(ADAPTERS, MATRICES, **origins)
    assert sizes(trainer_of(model, wrt="*lora*")) == [8] * 4
    assert list(trainer_of(model, wrt="q.lora_B.weight").weights) == ["val_2"]
    assert len(trainer_of(model, wrt="k.*").weights) == 2
    assert list(trainer_of(model, wrt="node_d").weights) == ["val_3"]
    assert list(plait.load(model).gradients({"x": DATA["x"]}, wrt="*lora_A*")) == [
        "val_1_grad",
        "val_3_grad",
    ]


TWICE = "a = MatMul(x, val_1)  b = Add(a, bias)  c = MatMul(b, val_1)  y = Add(c, bias)"


@pytest.mark.parametrize(("second", "expected"), [("one", [4, 16]), ("two", [4, 4, 16, 16])])
def test_dynamos_metadata_tells_a_tie_from_a_copy(second, expected):
    first, other = "one one.weight one.bias", f"two {second}.weight {second}.bias"
    constants = {"val_1": normal(4, 4), "bias": np.zeros(4, "f")}
    trainer = trainer_of(by_dynamo(TWICE, constants, a=first, b=first, c=other, y=other))
    assert sizes(trainer) == expected and not trainer.warnings
    assert ("two.bias" in trainer.weights) == (second == "two")


def test_with_no_metadata_an_unrolled_cell_stays_one_and_the_doubt_is_said():
    trainer = trainer_of(by_dynamo(TWICE, {"val_1": normal(4, 4), "bias": np.zeros(4, "f")}))
    assert sizes(trainer) == [4, 16]
    (warning,) = trainer.warnings
    assert "'val_1'" in warning and "trained as one" in warning


@pytest.mark.parametrize(
    ("nodes", "expected"),
    [
        ("a = Gemm(x, w, bias)  y = LayerNormalization(a, scale, bias)", [4, 4, 4, 16]),
        (
            """a = MatMul(x, w)  b = Add(a, x)  c = Add(b, bias)  h = Tanh(c)
            d = MatMul(h, w)  e = Add(d, x)  f = Add(e, bias)  y = Mul(f, scale)""",
            [4, 4, 16],
        ),
    ],
)
def test_with_no_metadata_a_bias_is_known_by_its_place(nodes, expected):
    constants = {"w": normal(4, 4), "bias": np.zeros(4, "f"), "scale": np.ones(4, "f")}
    assert sizes(trainer_of(by_dynamo(nodes, constants))) == expected


def test_with_no_metadata_fresh_scales_part_and_the_doubt_is_said():
    nodes = "a = Mul(x, gamma)  b = Tanh(a)  y = Mul(b, gamma)"
    trainer = trainer_of(by_dynamo(nodes, {"gamma": np.full(4, 1e-6, "f")}))
    assert sizes(trainer) == [4, 4] and "trained as several" in trainer.warnings[0]


@pytest.mark.parametrize(
    ("second", "weight", "bias", "expected", "is_in_doubt"),
    [
        ("fc_1", normal(4, 4), "bias", [4, 16], False),  # A second call.
        ("fc_1", np.zeros((4, 4), "f"), "bias", [4, 16], False),
        ("other", np.zeros((4, 4), "f"), "bias", [4, 16, 16], False),  # Fresh.
        ("other", normal(4, 4), "other.bias", [4, 4, 16, 16], True),  # Copied, as its bias shows.
        ("other", normal(4, 4), "bias", [4, 16], True),  # Tied.
    ],
)
def test_torchscripts_aliases(second, weight, bias, expected, is_in_doubt):
    nodes = f"""["Identity_0"] "onnx::MatMul_2" = Identity("onnx::MatMul_1")
        {'["Identity_1"] "other.bias" = Identity(bias)' if bias != "bias" else ""}
        ["/fc/MatMul"] a = MatMul(x, "onnx::MatMul_1")  ["/fc/Add"] b = Add(a, bias)
        ["/{second}/MatMul"] c = MatMul(b, "onnx::MatMul_2")
        ["/{second}/Add"] y = Add(c, "{bias}")"""
    model = exported(nodes, {"onnx::MatMul_1": weight, "bias": normal(4)})
    trainer = trainer_of(model)
    assert sizes(trainer) == expected and bool(trainer.warnings) == is_in_doubt
    assert list(trainer_of(model, wrt="fc.*").weights) == ["onnx::MatMul_1"]


def test_pefts_matrices_are_found_in_torchscripts_scopes():
    nodes = """["/q/base_layer/MatMul"] a = MatMul(x, "onnx::MatMul_1")
        ["/q/default/MatMul"] b = MatMul(x, "onnx::MatMul_2")
        ["/q/default_1/MatMul"] c = MatMul(b, "onnx::MatMul_3")
        ["/q/Add"] y = Add(a, c)"""
    matrices = [normal(4, 4), normal(4, 2), ZEROS]
    model = exported(nodes, {f"onnx::MatMul_{i + 1}": each for i, each in enumerate(matrices)})
    assert sizes(trainer_of(model, wrt="*lora*")) == [8, 8]
    assert list(trainer_of(model, wrt="q.lora_B.default.weight").weights) == ["onnx::MatMul_3"]


def test_a_tied_weight_that_was_folded_into_its_transpose_is_tied_again():
    w = normal(3, 4)
    nodes = 'h = Gemm<transB = 1>(x, table)  y = Gemm<transB = 1>(h, "onnx::Gemm_1")'
    trainer = trainer_of(exported(nodes, {"table": w, "onnx::Gemm_1": w.T}))
    trainer.step(DATA)
    grad = DATA["x"].T @ (DATA["x"] @ w.T @ w - DATA["t"]) * 2 / 20
    w = w - 0.1 * w @ (grad + grad.T)
    assert_close(trainer.weights, {"table": w}, 1e-5)
    assert_close(run_ort(trainer.model().to_bytes(), {"x": DATA["x"]}), [DATA["x"] @ w.T @ w], 1e-5)
