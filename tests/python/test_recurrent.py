"""RNN, GRU and LSTM with random attributes, against ONNX Runtime."""

import numpy as np
import plait
import pytest
from support import assert_close, run_ort, run_plait, single_node

GATES = {"RNN": 1, "GRU": 3, "LSTM": 4}
FUNCTIONS = {
    "Relu": 0, "Tanh": 0, "Sigmoid": 0, "Softsign": 0, "Softplus": 0,
    "LeakyRelu": 1, "Elu": 1, "HardSigmoid": 2, "Affine": 2, "ScaledTanh": 2,
}  # fmt: skip


def random_attrs(rng, op, ways, hidden):
    direction = "bidirectional" if ways == 2 else str(rng.choice(["forward", "reverse"]))
    attrs = {"hidden_size": hidden, "direction": direction}
    if op != "RNN" and rng.random() < 0.4:
        attrs["linear_before_reset" if op == "GRU" else "input_forget"] = 1
    if rng.random() < 0.2:
        attrs["clip"] = 0.7
    if rng.random() < 0.3:
        names = [str(rng.choice(list(FUNCTIONS))) for _ in range(ways * max(GATES[op] - 1, 1))]
        # Runtimes differ on whether a function that has no parameter skips one, so all are alike.
        attrs |= {"activations": names}
        attrs |= {f"activation_{name}": [0.4] * len(names) for name in ("alpha", "beta")}
    return attrs


def random_layer(op, seed):
    rng = np.random.default_rng(seed)
    steps, batch, size, hidden, ways = (int(rng.integers(1, top)) for top in (7, 4, 9, 40, 3))
    width = GATES[op] * hidden

    def draw(*shape, chance=1):
        values = rng.standard_normal(shape) / np.sqrt(shape[-1]) / 2
        return values.astype(np.float32) if rng.random() < chance else None

    lengths = rng.integers(0, steps + 1, batch).astype(np.int32) if rng.random() < 0.4 else None
    inputs = [draw(steps, batch, size), draw(ways, width, size), draw(ways, width, hidden)]
    inputs += [draw(ways, 2 * width, chance=0.7), lengths, draw(ways, batch, hidden, chance=0.5)]
    if op == "LSTM":
        inputs += [draw(ways, batch, hidden, chance=0.5), draw(ways, 3 * hidden, chance=0.2)]
    return inputs, {"outputs": 3 if op == "LSTM" else 2, **random_attrs(rng, op, ways, hidden)}


def as_float64(arrays):
    return [x.astype(np.float64) if x is not None and x.dtype == np.float32 else x for x in arrays]


@pytest.mark.parametrize("op", GATES)
@pytest.mark.parametrize("seed", range(40))
def test_random_layers(op, seed):
    inputs, attrs = random_layer(op, seed)
    expected = run_ort(*single_node(op, inputs, **attrs))
    model, feeds = single_node(op, inputs, constant=(1, 2)[: seed % 3], **attrs)
    assert_close(run_plait(model, feeds, threads=2), expected, 1e-4)
    got = run_plait(*single_node(op, as_float64(inputs), symbolic=True, **attrs))
    assert_close(got, as_float64(expected), 1e-4)

    for i in (0, *range(5, min(len(inputs), 7))):
        inputs[i] = None if inputs[i] is None else inputs[i].swapaxes(0, 1).copy()
    batch_first = [expected[0].transpose(2, 0, 1, 3), *(x.swapaxes(0, 1) for x in expected[1:])]
    assert_close(run_plait(*single_node(op, inputs, layout=1, **attrs)), batch_first, 1e-4)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"direction": "up"}, "direction must be"),
        ({"layout": 2}, "layout must be"),
        ({"hidden_size": 3}, "hidden_size"),
        ({"activations": ["Tanh"]}, "number of activations"),
        ({"activations": ["Tanh", "Tan"]}, "unknown"),
        ({"lengths": 4}, "sequence_lens holds 4"),
        ({"lengths": -1}, "sequence_lens holds -1"),
    ],
)
def test_a_bad_layer_is_refused(change, words):
    attrs = {"hidden_size": 2, "lengths": 3} | change
    inputs = [np.ones(shape, np.float32) for shape in [(3, 1, 2), (1, 6, 2), (1, 6, 2)]]
    inputs += [None, np.array([attrs.pop("lengths")], np.int32)]
    with pytest.raises(plait.Error, match=words):
        run_plait(*single_node("GRU", inputs, **attrs))
