"""Ranges of sizes, frozen sizes in disguise, and conditions in plain words."""

import json
import random
import re

import numpy as np
import onnx
import plait
import pytest
from support import parse
from support.command import ROOT, run_command
from support.demands import check_demands, demanding
from support.shapes import Observer, evaluate

pytestmark = pytest.mark.usefixtures("in_scratch_folder")

TOYS = ROOT / "models" / "toys"
HUGE = 10**12


def upto(low, high, step=1):
    return range(low, high + 1, step)


def conditions_of(report):
    return sorted(each["condition"] for each in report.requires)


def holds(conditions, sizes):
    return all(evaluate(each, sizes) for each in conditions)


class TestRanges:
    @pytest.mark.parametrize(
        "condition, dims",
        [
            ("n % 4096 == 0", {"n": upto(4096, HUGE, 8192)}),
            ("n*(n + 1)*(n + 2) % 6 == 0", {"n": upto(1, 10**6)}),
            ("h*w % 8 == 0", {"h": upto(2, 10**9, 2), "w": upto(4, 10**9, 4)}),
            ("(h + w) % 2 == 0", {"h": upto(1, HUGE, 2), "w": upto(7, HUGE, 2)}),
            ("(h//16)*(w//16) <= 4096", {"h": upto(1, 1039), "w": upto(1, 1039)}),
            ("h*w >= h + w", {"h": upto(2, 10**9), "w": upto(2, 10**9)}),
            ("(n*n + 1) % 1019 >= 1", {"n": upto(1, 10**5)}),
            ("n <= 8", {"n": range(8, 0, -1)}),
        ],
    )
    def test_proved(self, condition, dims):
        report = check_demands([condition], dims, strict=True)
        assert report, report.errors + report.warnings
        assert all(report["ranges"][name]["proved"] for name in dims)

    @pytest.mark.parametrize(
        "condition, dims, fails_at",
        [
            ("n % 4 == 0", {"n": upto(4, 64, 2)}, {"n": 6}),
            ("n <= 999999999", {"n": upto(1, HUGE)}, {"n": 10**9}),
            ("(n - 777777)*(n - 777777) >= 1", {"n": upto(1, 10**9)}, {"n": 777777}),
            (
                "h*w <= 999999999999",
                {"h": upto(1, 10**6), "w": upto(1, 10**6)},
                {"h": 10**6, "w": 10**6},
            ),
        ],
    )
    def test_a_rare_failure_is_found(self, condition, dims, fails_at):
        (error,) = check_demands([condition], dims).errors
        assert (error["node"], error["fails_at"]) == ("c0", fails_at)

    def test_what_cannot_be_told_is_said(self):
        report = check_demands(["(n*n + 1) % 1019 >= 1"], {"n": upto(1, 10**9)})
        (warning,) = report.warnings
        assert "too long to try" in warning["message"] and not report["ranges"]["n"]["proved"]

    def test_nothing_is_proved_of_a_model_that_cannot_run(self):
        report = check_demands(["n >= 1", "n % 2 == 2"], {"n": upto(1, 8)})
        assert report.errors and not report["ranges"]["n"]["proved"]

    def test_the_first_node_to_refuse_is_blamed(self):
        (error,) = check_demands(["n % 2 == 0", "n % 8 == 0"], {"n": upto(8, 99)}).errors
        assert error["node"] == "c0"
        assert error["message"] == "the range n = 8..99 fails at n = 9; this node needs n % 2 == 0"

    @pytest.mark.parametrize(
        "conditions",
        [
            ["m >= 5", "n >= 1"],
            ["m == n + k", "k >= 3"],
            ["m >= 2*n + 7"],
            ["m == n//2"],
            ["n + k <= 1000000"],
        ],
    )
    def test_other_sizes_may_be_chosen_to_suit(self, conditions):
        report = check_demands(conditions, {"n": upto(1, 10**6)}, strict=True)
        assert report, report.errors + report.warnings

    @pytest.mark.parametrize(
        "conditions, size",
        [(["k >= 1", "n + k <= 500"], 500), (["n == 2*k"], 1), (["m == n + 2", "m <= 70"], 69)],
    )
    def test_a_size_that_no_others_suit(self, conditions, size):
        (error,) = check_demands(conditions, {"n": upto(1, 10**6)}).errors
        assert error["fails_at"] == {"n": size}

    def test_a_range_that_holds_for_only_some_batches(self):
        report = check_demands(["b*n % 4 == 0"], {"n": upto(2, 64, 2)})
        (warning,) = report.warnings
        assert not holds(["b*n % 4 == 0"], warning["fails_at"]) and not report.errors
        assert check_demands(["b*n % 4 == 0"], {"n": upto(4, 64, 4)}, strict=True)

    def test_a_branch_that_data_may_choose_must_run_too(self):
        graph = """g (float[n] x, bool c) => (float[] y) <int64[2] t = {-1, 4}> {
            y = If(c) <then_branch = a () => (float[] p) { [fold] p = Reshape(x, t) },
                       else_branch = b () => (float[] q) { q = Relu(x) }> }"""
        model = plait.load(parse(graph, 21))
        (error,) = model.check({"n": upto(4, 9)}).errors
        assert (error["node"], error["fails_at"]) == ("fold", {"n": 5})
        assert error["message"].endswith("when c")
        assert model.check({"n": upto(4, 9)}, values={"c": False}, strict=True)
        assert model.check({"n": upto(4, 400, 4)}, strict=True)

    def test_expectations_concern_only_the_range(self):
        model = plait.load(demanding("n//2 >= 0"))
        name = demanding("n//2 >= 0").graph.output[0].name
        expect = {name: "min((n + 1)//2, 50)"}
        assert model.check({"n": upto(0, 100, 2)}, expect=expect, strict=True)
        (error,) = model.check({"n": upto(0, 102, 2)}, expect=expect).errors
        assert "at n = 102" in error["message"]
        assert model.check({"n": upto(0, 100, 2)}).shape(name) == ["n//2"]

    def test_a_range_that_fits_the_position_table_settles_its_warning(self):
        model = plait.load(TOYS / "roberta.script.onnx")
        assert model.check({"seq": upto(1, 22)}, strict=True)
        assert model.check({"seq": upto(1, 23)}).warnings

    def test_the_size_that_is_named_fails_in_onnx_runtime(self):
        path = TOYS / "unet.script.onnx"
        dims = {"batch": upto(1, 8), "height": upto(8, 4096, 4), "width": upto(8, 4096, 6)}
        (error,) = plait.load(path).check(dims).errors
        observer = Observer(onnx.load(path))
        for width, runs in (8, True), (error["fails_at"]["width"], False):
            assert bool(observer.shapes({"image": np.zeros((1, 3, 8, width), "f")})) == runs

    def test_the_command(self):
        onnx.save(demanding("h % 4 == 0", "w >= k"), "m.onnx")
        done = run_command("check", "m.onnx", "--dim=h=4..64:4", "--dim=k=3", "--dim=w=3..9")
        assert re.search(r"h = 4\.\.64:4 +proved\n +w = 3\.\.9 +proved", done.stdout)
        done = run_command("check", "m.onnx", "--dim=h=4..64", "--json", status=1)
        assert json.loads(done.stdout)["ranges"] == {
            "h": {"low": 4, "high": 64, "step": 1, "proved": False}
        }

    @pytest.mark.parametrize(
        "words, status, message",
        [
            ("check --dim=h=4..", 2, "LOW..HIGH"),
            ("check --dim=h=..4", 2, "LOW..HIGH"),
            ("check --dim=h=1..4:", 2, "LOW..HIGH"),
            ("check --dim=h=1..x", 2, "whole number"),
            ("check --dim=h=8..4", 2, "empty"),
            ("check --dim=h=4..8:0", 2, "step of at least 1"),
            ("check --dim=g=4..8", 1, "no input has a size called 'g'"),
            ("check --dim=h=4..8 --dim=h=4", 1, "fixed at 4"),
            ("check --dim=h=4..8 --dim=h=4..9", 1, "two ranges"),
            ("run --random --dim=h=4..8", 2, "only 'plait check' takes"),
            ("simplify -o out.onnx --dim=h=4..8", 2, "only 'plait check' takes"),
        ],
    )
    def test_refusals(self, words, status, message):
        onnx.save(demanding("h % 4 == 0"), "m.onnx")
        assert message in run_command(*words.split(), "m.onnx", status=status).stderr

    def test_refusals_in_python(self):
        model = plait.load(demanding("h % 4 == 0"))
        with pytest.raises(ValueError, match="empty"):
            model.check({"h": range(4, 4)})
        with pytest.raises(TypeError, match="only check"):
            model.simplify({"h": range(4, 8)})


class TestFrozenSizes:
    @pytest.mark.parametrize(
        "condition, frozen",
        [
            ("h*w == 64", "hw"),
            ("b*h*w == 50176", "bhw"),
            ("(h//16)*(w//16) + 1 == 197", "hw"),
            ("(h//16)*(h//16) == 196", "h"),
            ("h//32 == 7", "h"),
            ("(n + 1)//2 == 1500", "n"),
            ("n <= 2", ""),
            ("min(n, 3) == n", ""),
            ("(n + 511)//512 == 1", ""),
            ("h*w <= 64", ""),
            ("h*w % 64 == 0", ""),
            ("h*w == 64*k", ""),
            ("n + k == 128", ""),
        ],
    )
    def test_equations_that_pin(self, condition, frozen):
        errors = check_demands([condition]).errors
        assert [each["dynamic"] for each in errors] == [f"x_{name}:0={name}" for name in frozen]
        assert all(each["node"] == "c0" and " == " in each["message"] for each in errors)

    @pytest.mark.parametrize("size", [2, 128])
    def test_broadcasting_is_no_way_out(self, size):
        graph = f"g (float[n] x, float[{size}] table) => (y) {{ y = Add(x, table) }}"
        model = plait.load(parse(graph, 21))
        (error,) = model.check().errors
        assert f"n == {size}" in error["message"] and "few values" in error["message"]
        assert model.check({"n": upto(1, size, size - 1)}, strict=True)

    def test_an_unpadded_picture_before_a_dense_layer(self):
        graph = """g (float[b,1,h,w] x) => (y) <float[1,1,3,3] k = {1, 1, 1, 1, 1, 1, 1, 1, 1},
                                                float[6,1] dense = {1, 2, 3, 4, 5, 6}> {
            c = Conv<strides = [2, 2]>(x, k)  f = Flatten(c)  y = MatMul(f, dense) }"""
        errors = plait.load(parse(graph, 21)).check().errors
        assert [each["message"][0] for each in errors] == ["h", "w"]
        assert all("declare it fixed" in each["message"] for each in errors)


class TestPlainWords:
    @pytest.mark.parametrize(
        "demands, expected",
        [
            (
                ["h >= 16", "w >= 16", "((h + 14)//16)*((w + 14)//16) == (h//16)*(w//16)"],
                ["h % 16 <= 1", "h >= 16", "w % 16 <= 1", "w >= 16"],
            ),
            (
                ["h >= 64", "w >= 64", "((h - 2)//32)*((w - 2)//32) == (h//32 - 1)*(w//32 - 1)"],
                ["h % 32 <= 1", "h >= 64", "w % 32 <= 1", "w >= 64"],
            ),
            (["n >= 1", "4*b*((n + 3)//4) + 2 >= b + 8*((n + 3)//4)"], ["b >= 2", "n >= 1"]),
            (["(n//16)*(n//16) <= 196"], ["n <= 239"]),
            (["n*n % 16 == 0"], ["n % 4 == 0"]),
            (["a >= c", "a >= b", "b >= c"], ["a >= b", "b >= c"]),
            (["h*w >= 4", "h*w >= 100"], ["h*w >= 100"]),
            (["h*w % 2 == 0", "h*w % 4 == 0"], ["(h*w) % 4 == 0"]),
            # These agree with plainer conditions on all small sizes.
            (["h >= 1", "h*w <= 100000*h + 5"], ["100000*h >= h*w - 5", "h >= 1"]),
        ],
    )
    def test_restated(self, demands, expected):
        assert conditions_of(check_demands(demands)) == expected

    def test_a_run_is_refused_with_the_condition_as_the_node_has_it(self):
        model = demanding("n*n % 16 == 0").SerializeToString()
        with pytest.raises(plait.Error, match=r"requires \(n\*n\) % 16 == 0"):
            plait.InferenceSession(model).run(None, {"x_n": np.zeros(6, "f")})

    def test_long_formulas_have_named_parts_except_in_json(self):
        scaled = "(max(part1*800//min(part1, width), 1333*width//max(part1, width)) + 31)//32"
        model = demanding(f"({scaled})*({scaled} + depth) <= 1000")
        report = plait.load(model).check()
        brief, sizes = report.brief(), {"part1": 480, "width": 640, "depth": 3}
        assert brief["parts"] and not brief["parts"].keys() & sizes.keys()
        known = dict(sizes)
        for name, formula in brief["parts"].items():
            known[name] = evaluate(formula, known)
        for name in report["values"]:
            short = [evaluate(size, known) for size in brief["values"][name]["shape"]]
            assert None not in short and short == [evaluate(n, sizes) for n in report.shape(name)]

        onnx.save(model, "m.onnx")
        for options in [], ["--all"]:
            text = run_command("check", "m.onnx", *options).stdout
            used = set(re.findall(r"\bpart\d+_*", text)) - {"part1"}
            assert used == set(re.findall(r"^  (part\d+_*) = ", text, re.MULTILINE)) != set()


def random_size(rng, names, depth):
    if depth == 0:
        return rng.choice(names)
    a, b, k = random_size(rng, names, depth - 1), rng.choice(names), rng.choice([2, 3, 4, 8, 16])
    other = random_size(rng, names, rng.randrange(depth))
    forms = [f"({a} + {rng.randrange(k)})//{k}", f"{a} % {k}", f"{a} + {other}", f"{k}*{a}"]
    return f"({rng.choice([*forms, f'{a}*{b}', f'{a}*{other}', f'min({a}, {other} + {k})'])})"


def random_condition(rng, names):
    """One that holds at some small sizes, most likely, but not at all."""
    size = random_size(rng, names, rng.randint(1, 3))
    bound = eval(size, {name: rng.randint(1, 150) for name in names})
    other = random_size(rng, names, rng.randint(1, 2))
    forms = [f"{size} <= {bound * 4}", f"{size} >= {bound // 4}", f"{size} >= {other}"]
    return rng.choice([*forms, f"({size} + 1) % {rng.choice([2, 4])} == 1"])


def truth_table(conditions, dims):
    """Whether the conditions hold, with an axis for each size."""
    grids = dict(zip(dims, np.meshgrid(*map(np.array, dims.values()), indexing="ij"), strict=True))
    table = np.ones([len(each) for each in dims.values()], bool)
    for condition in conditions:
        scope = {"min": np.minimum, "max": np.maximum} | grids
        table &= np.any([eval(each, scope) for each in condition.split(" or ")], axis=0)
    return table


@pytest.mark.parametrize("seed", range(4))
def test_random_ranges_against_brute_force(seed):
    rng, verdicts = random.Random(seed), []
    while len(verdicts) < 60:
        names = rng.choice(["n", "hw", "hw"])
        demands = [random_condition(rng, names) for _ in range(rng.randint(1, 2))]
        model = plait.load(demanding(*demands))
        plain = model.check()
        if plain.errors or len(plain["symbols"]) < len(names):
            continue
        everything = {name: upto(17, 120) for name in names}
        assert (
            truth_table(conditions_of(plain), everything) == truth_table(demands, everything)
        ).all(), demands

        dims, count = {}, 20000 if names == "n" else 150
        for name in names:
            step = rng.choice([1, 1, 2, 3, 4, 16, 48])
            low = rng.choice([step * rng.randint(17, 30), rng.randint(17, 200)])
            dims[name] = range(low, low + step * rng.choice([1, 5, count, count]), step)
        report = model.check(dims)
        assert not report.warnings and report.ok == truth_table(demands, dims).all(), (
            demands,
            dims,
        )
        for error in report.errors:
            point = {name: [size] for name, size in error["fails_at"].items()}
            assert all(size in dims[name] for name, size in error["fails_at"].items())
            assert not truth_table(demands, dims | point).any(), (demands, dims)
        verdicts.append(report.ok)
    assert 10 < sum(verdicts) < 50


@pytest.mark.parametrize("seed", range(2))
def test_random_ties_against_brute_force(seed):
    rng, verdicts = random.Random(seed), []
    while len(verdicts) < 30:
        demands = ["k >= 17", "k <= 60", random_condition(rng, "nk"), random_condition(rng, "nk")]
        model = plait.load(demanding(*demands))
        plain = model.check()
        if plain.errors or len(plain["symbols"]) < 2:
            continue
        sizes = range(17, rng.choice([30, 300]), rng.choice([1, 2, 4]))
        suited = truth_table(demands, {"n": sizes, "k": upto(17, 60)}).any(axis=1)
        report = model.check({"n": sizes})
        assert report.ok == suited.all(), (demands, sizes)
        assert not any(suited[sizes.index(each["fails_at"]["n"])] for each in report.errors)
        verdicts.append(report.ok)
    assert len(set(verdicts)) == 2
