"""plait run: inputs as people have them, batches, and results."""

import json
from pathlib import Path

import numpy as np
import onnx
import pytest
from support import assert_close, parse, run_ort
from support.command import MODELS, run_command

DIGITS = MODELS / "digits.onnx"
SAMPLES = MODELS / "digits_samples.npz"

pytestmark = pytest.mark.usefixtures("in_scratch_folder")


def results(model, *words):
    run_command("run", model, *words, "-o", "out.npz")
    return dict(np.load("out.npz"))


def save(graph, **constants):
    onnx.save(parse(graph, constants=constants), "m.onnx")
    return "m.onnx"


def echo(type_):
    return save(f"g ({type_} x) => ({type_} y) {{ y = Identity(x) }}")


def refusal(model, *words):
    return run_command("run", model, *words, status=1).stderr


def test_results_match_onnx_runtime():
    assert_close(list(results(DIGITS, SAMPLES).values()), run_ort(DIGITS, dict(np.load(SAMPLES))))


@pytest.mark.parametrize(
    "input_",
    [
        "x.npy",
        "x=x.npy",
        "x.npz",
        "x=x.npz",
        "unnamed.npz",
        "x=[[1,2,3]]",
        "x=[1,2,3]",
        "x.json",
        "x.csv",
        "column.csv",
    ],
)
def test_every_form_of_input(input_):
    x = np.float32([[1, 2, 3]])
    np.save("x.npy", x)
    np.savez("x.npz", x=x, extra=-x)
    np.savez("unnamed.npz", x)
    Path("x.json").write_text('{"x": [[1, 2, 3]]}')
    Path("x.csv").write_text("a,b,c\n1,2,3\n")
    Path("column.csv").write_text("1\n2\n3\n")
    assert_close(results(echo("float[n, 3]"), input_)["y"], x)


@pytest.mark.parametrize(
    ("type_", "given", "fits"),
    [
        ("float", np.float64([0.1, -np.inf]), True),
        ("int64", np.int32([-5, 7]), True),
        ("int64", np.float64([3, 4]), True),
        ("float", np.float64([0, 1e300]), False),
        ("int64", np.float64([3, 4.5]), False),
        ("uint8", np.int64([3, 256]), False),
        ("uint32", np.int32([3, -1]), False),
    ],
)
def test_types_are_converted_only_where_values_fit(type_, given, fits):
    np.save("x.npy", given)
    done = run_command("run", echo(f"{type_}[n]"), "x.npy", "-o", "y.npy", status=0 if fits else 1)
    assert ("converted input 'x'" if fits else "element 1") in done.stderr
    if fits:
        np.testing.assert_allclose(np.load("y.npy"), given, rtol=1e-7)


def test_single_samples_get_a_batch_axis_and_stack():
    images = np.load(SAMPLES)["image"][:2]
    np.save("a.npy", images[0])
    np.save("b.npy", images[1])
    assert_close(
        list(results(DIGITS, "a.npy", "b.npy").values()), run_ort(DIGITS, {"image": images})
    )


def test_wrong_inputs_are_explained():
    np.savez("typo.npz", imgae=np.zeros((1, 1, 8, 8), "f"))
    np.save("wide.npy", np.zeros((1, 1, 8, 9), "f"))
    assert "did you mean 'image'" in refusal(DIGITS, "typo.npz")
    assert "did you mean 'image'" in refusal(DIGITS, "Image=wide.npy")
    assert "[1, 1, 8, 9]" in refusal(DIGITS, "wide.npy")
    assert "--random" in refusal(DIGITS)
    assert "did you mean 'batch'" in refusal(DIGITS, "--dim", "bacth=1")
    assert "gone.npy" in refusal(DIGITS, "image=gone.npy")
    assert "input 'image'" in refusal(DIGITS, "image=[[1,")


@pytest.mark.parametrize("model", sorted(MODELS.glob("toys/*.onnx")), ids=lambda path: path.stem)
def test_made_up_inputs_suit_real_exports(model):
    run_command("run", model, "--random", "--threads", "1")


def test_made_up_inputs_meet_conditions_and_bounds():
    model = save(
        """g (int64[batch, n] ids, int64[batch, m] attention_mask) => (float[] y, int64[] mask) {
            mask = Identity(attention_mask)
            rows = Gather(table, ids)
            y = Reshape(rows, sevens) }""",
        table=np.arange(5, dtype="f"),
        sevens=np.int64([0, -1, 7]),
    )
    got = results(model, "--random", "--dim", "batch=30")
    assert got["y"].shape[0] == 30 and set(got["y"].flat) == set(range(5)) and got["mask"].all()


def test_inner_values_can_be_had():
    model = save("g (float x) => (float y) { inner = Neg(x) y = Abs(inner) }")
    assert results(model, "x=2", "--get", "inner") == {"y": 2, "inner": -2}
    assert results(model, "x=2", "--only", "inner") == {"inner": -2}
    assert "did you mean 'inner'" in refusal(model, "x=2", "--get", "iner")


@pytest.mark.parametrize("batch", ["n", "3"])
def test_batches_give_the_same_results(batch):
    model = save(f"""g (float[{batch}, 2] x, float[2] w, float k) => (float[{batch}, 2] y) {{
        shifted = Add(x, w) y = Mul(shifted, k) flipped = Transpose(y) total = ReduceSum(y) }}""")
    x = np.arange(14, dtype="f").reshape(7, 2)
    np.save("x.npy", x)
    words = ["x=x.npy", "w=[1,2]", "k=10", "--batch-size", "3"]
    expected = (x + np.float32([1, 2])) * 10
    assert_close(results(model, *words)["y"], expected)
    assert "no batch axis" in refusal(model, *words, "--get", "total")
    if batch == "n":
        assert_close(results(model, *words, "--get", "flipped")["flipped"], expected.T)


def test_batches_join_lists_of_maps():
    model = MODELS / "pipelines" / "forest_classifier.onnx"
    np.save("x.npy", x := np.random.default_rng(0).normal(size=(5, 6)).astype("f"))
    run_command("run", model, "x.npy", "--batch-size", "2", "-o", "out.json")
    got = json.loads(Path("out.json").read_text())["output_probability"]
    expected = run_ort(model, {"x": x})[1]
    assert_close([list(row.values()) for row in got], [list(row.values()) for row in expected])


def test_top_names_the_best_classes():
    Path("labels.txt").write_bytes(b"cat\r\ndog\r\nemu\r\n")
    words = [
        "run",
        echo("float[n, 3]"),
        "x=[[0.1,0.2,0.7]]",
        "--top",
        "2",
        "--labels",
        "labels.txt",
    ]
    rows = [line.split()[-3:] for line in run_command(*words).stdout.splitlines()[1:]]
    assert rows == [["emu", "0.7000", "70.0%"], ["dog", "0.2000", "20.0%"]]
    assert "3 labels" in refusal(DIGITS, SAMPLES, "--labels", "labels.txt")
    Path("labels.txt").write_text("cat\ndog\nemu", "utf-16")
    assert "not UTF-8" in refusal(*words[1:])


def test_the_summary_has_shape_range_and_elements():
    text = run_command("run", echo("float[n, 2]"), "x=[[1,2],[3,10]]").stdout
    assert text == "y  float32[2, 2]  min 1  max 10  mean 4\n  1   2\n  3  10\n"


def test_standard_input_is_a_file():
    assert "max 7" in run_command("run", echo("float[n, 2]"), "-", input="5;7\n").stdout


def test_a_failed_run_leaves_the_old_file():
    Path("out.npz").write_text("old")
    refusal(DIGITS, "-o", "out.npz")
    assert Path("out.npz").read_text() == "old"


@pytest.mark.parametrize("count", [1, 4, 9])
def test_top_sorts_each_sample_of_many_with_ties_in_order(count):
    scores = np.random.default_rng(0).integers(-3, 3, (700, 6)).astype("f")
    scores[5, 0] = np.nan
    np.save("x.npy", scores)
    text = run_command("run", echo("float[n, 6]"), "x.npy", "--top", count).stdout
    lines = text.splitlines()
    expected = np.argsort(-scores, axis=1, kind="stable")[:, :count]
    assert [int(line.split()[-3]) for line in lines[1:]] == expected.flatten().tolist()
    assert len({len(line) for line in lines}) == 1
