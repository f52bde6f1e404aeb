"""What `check`, `simplify` and `grad` write is valid and true, or is not written."""

from pathlib import Path

import numpy as np
import onnx
import plait
import pytest
from support import assert_close, parse, run_ort, run_plait
from support.command import run_command

pytestmark = pytest.mark.usefixtures("in_scratch_folder")


def test_sizes_fixed_for_a_check_are_fixed_in_the_inputs():
    model = parse("""g (float[N,M] x) => (int64[?] y) { r = Relu(x) y = Shape(r) }""")
    onnx.save(model, "model.onnx")
    run_command("check", "model.onnx", "--dim", "N=2", "-o", "declared.onnx")
    graph = onnx.load("declared.onnx").graph
    for value in (*graph.input, *graph.value_info):
        sizes = [dim.dim_value or dim.dim_param for dim in value.type.tensor_type.shape.dim]
        assert sizes == [2, "M"], value.name


@pytest.mark.parametrize("given", ["float16", "float", "double"])
@pytest.mark.parametrize("wanted", ["float16", "float", "double"])
def test_an_early_layer_norm_may_mix_types(given, wanted):
    model = parse(
        f"""g ({given}[1,2] x, {wanted}[2] gain) => ({wanted}[?,?] y) {{
            y = LayerNormalization<epsilon = 0.0>(x, gain)
        }}""",
        opset=12,
    )
    dtypes = {"float16": np.float16, "float": np.float32, "double": np.float64}
    feeds = {"x": dtypes[given]([[1, 5]]), "gain": dtypes[wanted]([2, 3])}
    gradient = plait.load(model).grad(wrt=["gain"]).to_bytes()
    onnx.checker.check_model(gradient, full_check=True)
    feeds["y_grad"] = dtypes[wanted]([[1, 1]])
    for run in (run_plait, run_ort):
        assert_close(run(gradient, feeds), [dtypes[wanted]([[-2, 3]]), dtypes[wanted]([-1, 1])])


@pytest.mark.parametrize("command", ["simplify", "grad"])
def test_a_node_that_no_new_opset_can_express_is_refused(command):
    # The Squeeze can never run, so it cannot be rewritten for the opset of the result.
    model = parse(
        """g (float[3] x, bool flag) => (float[3] y) {
            y = If(flag) <then_branch = a () => (float[3] p) { p = Neg(x) },
                          else_branch = b () => (float[3] q) { q = Squeeze<axes = [0]>(x) }>
        }""",
        opset=11,
    )
    onnx.save(model, "model.onnx")
    done = run_command(command, "model.onnx", "-o", "out.onnx", status=1)
    assert "Squeeze" in done.stderr
    assert not Path("out.onnx").exists()
