"""Bounds on indices, however they are spelt."""

import itertools
import random

import numpy as np
import onnx
import plait
import pytest
from onnx import helper, numpy_helper
from support import parse
from support.scoring import usual_bounds
from support.shapes import Observer, accepts, evaluate

NUMBERS = {"zero": 0, "one": 1, "two": 2, "three": 3, "minus": -1, "nine": 9}
CONSTANTS = {name: np.int64(n) for name, n in NUMBERS.items()}
CONSTANTS |= {f"{name}s": np.int64([n]) for name, n in NUMBERS.items()}
CONSTANTS |= {"far": np.int64([2**62]), "table": np.zeros(7, np.float32)}
COUNT = "s = Shape(x) n = Squeeze(s) r = Range(zero, n, one) "
GRID = COUNT + "row = Unsqueeze(r, zeros) column = Unsqueeze(r, ones) "
NON_ZERO = "s = Shape(x) c = ConstantOfShape<value = %s[1] {1}>(s) i = NonZero(c)"

# Each makes indices `i` into the table from the length of `x`.
SPELLINGS = {
    "nonzero of integers": NON_ZERO % "int64",
    "nonzero of floats": NON_ZERO % "float",
    "nonzero of booleans": NON_ZERO % "bool",
    "sum of ones": "s = Shape(x) c = Expand(one, s) i = CumSum(c, zero)",
    "reverse": "s = Shape(x) c = Expand(two, s) i = CumSum<reverse = 1, exclusive = 1>(c, zero)",
    "range of floats": """s = Shape(x) n = Squeeze(s) f = Cast<to = 1>(n) a = Cast<to = 1>(two)
        b = Cast<to = 1>(one) r = Range(a, f, b) i = Cast<to = 7>(r)""",
    "through int32": COUNT + "c = Cast<to = 6>(r) i = Cast<to = 7>(c)",
    "negative": COUNT + "i = Neg(r)",
    "twice along one axis": COUNT + "i = Add(r, r)",
    "backwards": COUNT + "b = Slice(r, minuss, zeros, zeros, minuss) i = Add(b, two)",
    "every other": COUNT + "i = Slice(r, ones, far, zeros, twos)",
    "last": COUNT + "d = Mul(r, two) i = Gather(d, minus)",
    "second half": COUNT + "a, i = Split<num_outputs = 2>(r)",
    "joined": COUNT + "t = Slice(r, threes, far) d = Mul(t, two) i = Concat<axis = 0>(r, d)",
    "tiled": COUNT + "i = Tile(r, twos)",
    "prefix of a buffer": "s = Shape(x) i = Slice(buffer, zeros, s)",
    "relative": GRID + "d = Sub(column, row) i = Add(d, three)",
    "distance": GRID + "d = Sub(column, row) i = Abs(d)",
    "clipped": GRID + "d = Sub(column, row) i = Clip(d, minus, nine)",
    "windows": GRID + "d = Mul(column, two) w = Add(d, row) i = Transpose(w)",
    "flattened": GRID + "d = Mul(column, n) w = Add(d, row) f = Reshape(w, minuss) "
    "i = Slice(f, zeros, minuss)",
    "halved": COUNT + "i = Div(r, two)",
    "wrapped": COUNT + "i = Mod(r, nine)",
    "made positive": COUNT + "b = Less(r, zero) w = Add(r, nine) i = Where(b, w, r)",
}


def disagreements(model, shapes):
    """The shapes of `x` at which the report and ONNX Runtime differ on whether the model runs."""
    report, observer = plait.load(model).check(), Observer(model)
    feeds = [{"x": np.zeros(shape, np.float32)} for shape in shapes]
    runs = [observer.shapes(each) is not None for each in feeds]
    assert any(runs) and not all(runs)
    pairs = zip(feeds, runs, strict=True)
    return [each["x"].shape for each, ran in pairs if accepts(report, each) != ran]


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_length_is_bounded_by_its_table(spelling):
    text = f"g (float[N] x) => (y) {{ {SPELLINGS[spelling]} y = Gather(table, i) }}"
    model = parse(text, constants=CONSTANTS | {"buffer": np.arange(5000)})
    assert disagreements(model, range(2, 20)) == []


def conditions_of(text, **constants):
    report = plait.load(parse(text, constants=CONSTANTS | constants)).check()
    assert report.ok and not report.warnings
    return [each["condition"] for each in report.requires]


def test_arange_spelt_as_nonzero():
    text = f"g (float[n] x, float[5] rows) => (y) {{ {NON_ZERO % 'int64'} y = Gather(rows, i) }}"
    assert conditions_of(text) == ["n <= 5"]


def test_constant_indices_of_two_columns():
    text = "g (float[1,n] x) => (y) { y = GatherND(x, i) }"
    assert conditions_of(text, i=np.int64([[0, 0], [0, 5]])) == ["n >= 6"]


PAIRS = np.int64([[0, 3], [-2, 1], [1, -5]])
HEIGHT = "s = Shape<end = 1>(x) n = Squeeze(s) r = Range(zero, n, one) c = Unsqueeze(r, ones) "
TUPLES = {
    "gathered": "y = GatherND(x, pairs)",
    "scattered": "u = Slice(table, zeros, threes) y = ScatterND(x, pairs, u)",
    "elements": "y = GatherElements<axis = 1>(x, pairs)",
    "repeated": "s = Shape<end = 1>(x) t = Concat<axis = 0>(s, ones, ones) i = Expand(pairs, t) "
    "y = GatherND(x, i)",
    "diagonal": HEIGHT + "i = Concat<axis = 1>(c, c) y = GatherND(x, i)",
    "reshaped": HEIGHT + "d = Add(c, one) j = Concat<axis = -1>(c, d) i = Unsqueeze(j, zeros) "
    "y = GatherND(x, i)",
    "broadcast": HEIGHT + "o = Range(zero, three, two) i = Add(c, o) j = Sub(i, one) "
    "y = GatherND(x, j)",
    "of sizes": "s = Shape<end = 1>(x) i = Concat<axis = 0>(twos, s) y = GatherND(x, i)",
}


@pytest.mark.parametrize("name", TUPLES)
def test_each_column_of_indices_bounds_its_axis(name):
    text = f"g (float[H,W] x) => (y) {{ {TUPLES[name]} }}"
    model = parse(text, constants=CONSTANTS | {"pairs": PAIRS})
    assert disagreements(model, itertools.product(range(1, 8), repeat=2)) == []


def test_indices_that_are_none_need_nothing():
    text = f"""g (float[N] x) => (y) {{
        {COUNT} t = Slice(r, threes, far) i = Add(t, nine) y = Gather(table, i) }}"""
    assert conditions_of(text) == ["N <= 3"]


def test_a_sum_of_lengths_gets_one_plain_bound():
    text = """g (float[past] cache, float[seq] x) => (y) {
        all = Concat<axis = 0>(cache, x) n = Size(all) i = Range(one, n, one)
        y = Gather(table, i) }"""
    assert conditions_of(text) == ["past + seq <= 7"]


class Indices:
    """A random graph that computes indices from two lengths, and looks them up in a table."""

    def __init__(self, seed):
        self.rng, self.nodes, self.constants = random.Random(seed), [], []
        self.values = [self.count(axis) for axis in (0, 1)]

    def emit(self, op, *inputs, **attrs):
        self.nodes.append(helper.make_node(op, inputs, [f"v{len(self.nodes)}"], **attrs))
        return self.nodes[-1].output[0]

    def constant(self, value):
        self.constants.append(numpy_helper.from_array(np.int64(value), f"c{len(self.constants)}"))
        return self.constants[-1].name

    def number(self, *choices):
        return self.constant([self.rng.choice(choices or range(-4, 6))])

    def count(self, axis):
        size = self.emit("Squeeze", self.emit("Shape", "x", start=axis, end=axis + 1))
        line = self.emit("Range", self.constant(0), size, self.constant(self.rng.choice([1, 1, 2])))
        return self.emit("Unsqueeze", line, self.constant([1 - axis]))

    def step(self):
        rng, emit, number = self.rng, self.emit, self.number
        a, b, axis = self.values[-1], rng.choice(self.values), rng.randint(0, 1)
        ends = (0, 1, 3, -1, -2, 2**62, -(2**62))
        choices = [
            lambda: emit(rng.choice(["Add", "Sub", "Mul", "Min", "Max"]), a, b),
            lambda: emit(rng.choice(["Add", "Sub", "Mul", "Min", "Max"]), a, number()),
            lambda: emit(rng.choice(["Div", "Mod"]), a, number(2, 3, 11)),
            lambda: emit(rng.choice(["Neg", "Abs", "Transpose", "Identity"]), a),
            lambda: emit("Slice", a, number(*ends), number(*ends), number(axis), number(1, 2, -1)),
            lambda: emit("Gather", a, number(0, 1, -1), axis=axis),
            lambda: emit("Flatten", a, axis=2 * axis),
            lambda: emit("Concat", a, emit("Add", a, number()), axis=axis),
            lambda: emit("Tile", a, self.constant([1 + axis, 2 - axis])),
            lambda: emit("Expand", a, emit("Shape", b)),
            lambda: emit("Where", emit(rng.choice(["Less", "Equal"]), a, number()), b, a),
            lambda: emit("CumSum", a, self.constant(axis), reverse=rng.randint(0, 1)),
            lambda: emit(rng.choice(["ReduceMax", "ReduceSum"]), a, number(axis)),
        ]
        self.values.append(rng.choice(choices)())

    def model(self):
        for _ in range(self.rng.randint(1, 4)):
            self.step()
        y = self.emit("Gather", self.constant([0] * 7), self.values[-1])
        x = helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, ["N", "T"])
        outputs = [onnx.ValueInfoProto(name=y)]
        graph = helper.make_graph(self.nodes, "g", [x], outputs, self.constants)
        return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)], ir_version=10)


def judge_random_indices(seeds):
    """The seeds with a false alarm, and the share of the failures that are foreseen."""
    alarms, foreseen = set(), []
    for seed in seeds:
        model = Indices(seed).model()
        report, observer = plait.load(model).check(), Observer(model)
        faulty = any("declared dynamic" not in each["message"] for each in report.errors)
        for shape in itertools.product((1, 2, 5, 9, 16), repeat=2):
            feeds = {"x": np.zeros(shape, np.float32)}
            refused, shapes = faulty or not accepts(report, feeds), observer.shapes(feeds)
            if shapes is None:
                foreseen.append(refused)
            # A condition may ask more than an empty tensor needs.
            elif refused and all(0 not in each for each in shapes.values()):
                alarms.add(seed)
    return alarms, np.mean(foreseen)


def test_random_indices_raise_no_false_alarm():
    alarms, foreseen = judge_random_indices(range(200))
    # The rest sum indices that differ, choose between them, or combine two along one axis.
    assert not alarms and foreseen > 0.5


# Positions that depend on data

IDS = "int64[batch,seq] input_ids"
MASK = "int64[batch,seq] attention_mask"
POSITIONS = {
    "given": ("int64[batch,seq] position_ids", "i = Identity(position_ids)", "seq <= 7"),
    "given after a cache": (
        "int64[batch,seq] position_ids, int64[batch,total] attention_mask",
        "i = Add(position_ids, two)",
        "total <= 5",
    ),
    "counted from tokens": (
        IDS,
        """p = Equal(input_ids, one) k = Not(p) m = Cast<to = 6>(k) c = CumSum(m, one)
        d = Mul(c, m) w = Cast<to = 7>(d) i = Add(w, one)""",
        "seq <= 5",
    ),
    "summed from a mask": (
        MASK,
        """c = CumSum(attention_mask, minus) d = Sub(c, one) p = Equal(attention_mask, zero)
        i = Where(p, one, d)""",
        "seq <= 7",
    ),
    "the length of a mask": (MASK, "i = ReduceSum(attention_mask, ones)", "seq <= 6"),
    "tokens": (IDS, "i = Identity(input_ids)", None),
    "segments": (IDS, "p = Equal(input_ids, two) m = Cast<to = 7>(p) i = CumSum(m, one)", None),
    "no mask": ("int64[batch,seq] masked_ids", "i = CumSum(masked_ids, one)", None),
}


def look_up_positions(name):
    inputs, body, _ = POSITIONS[name]
    return parse(f"g ({inputs}) => (y) {{ {body} y = Gather(table, i) }}", constants=CONSTANTS)


@pytest.mark.parametrize("name", POSITIONS)
def test_positions_from_data_get_their_bound_as_a_warning(name):
    report, bound = plait.load(look_up_positions(name)).check(), POSITIONS[name][2]
    assert report.ok and not report.requires
    assert usual_bounds(report) == [bound] * len(report.warnings) == ([bound] if bound else [])


def test_the_usual_bound_is_where_unpadded_tokens_fail():
    model = look_up_positions("counted from tokens")
    (bound,), observer = usual_bounds(plait.load(model).check()), Observer(model)
    for seq in range(1, 10):
        ran = observer.shapes({"input_ids": np.full((2, seq), 3)}) is not None
        assert ran == evaluate(bound, {"seq": seq})


def test_the_usual_bound_refuses_no_run_and_heeds_a_fixed_size():
    model = plait.load(look_up_positions("counted from tokens"))
    session = plait.InferenceSession(model.to_bytes())
    assert session.run(None, {"input_ids": np.ones((1, 30), np.int64)})[0].shape == (1, 30)
    assert not model.check({"batch": 1, "seq": 5}).warnings
    (warning,) = model.check({"batch": 1, "seq": 6}).warnings
    assert "index 7 does not fit a table of 7" in warning["message"]
