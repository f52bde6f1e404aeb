"""plait.torch.Module beside the PyTorch module that the file was exported from."""

import copy

import numpy as np
import onnx
import onnx.parser
import plait
import pytest
from support.runners import run_ort

pytestmark = [pytest.mark.models, pytest.mark.usefixtures("in_scratch_folder")]


def from_text(graph):
    return onnx.parser.parse_model(f'<ir_version: 9, opset_import: ["": 18]> {graph}')


@pytest.fixture(params=[False, True], ids=["script", "dynamo"])
def pair(request, torch):
    nn = torch.nn
    original = nn.Sequential(
        nn.Conv2d(2, 4, 3), nn.Tanh(), nn.Flatten(), nn.LayerNorm(36), nn.Linear(36, 3)
    )
    free = {"dynamic_shapes": [{0: "n"}]} if request.param else {"dynamic_axes": {"x": {0: "n"}}}
    example = (torch.randn(2, 2, 5, 5),)
    torch.onnx.export(
        original, example, "net.onnx", dynamo=request.param, input_names=["x"], **free
    )
    return original, plait.torch.Module("net.onnx")


def test_training_within_a_network_ends_at_the_same_weights(torch, pair):
    head, x, labels = torch.nn.Linear(3, 4), torch.randn(6, 2, 5, 5), torch.arange(6) % 4
    for block in pair:
        network = torch.nn.Sequential(torch.nn.Sigmoid(), block, copy.deepcopy(head))
        optimizer = torch.optim.SGD(network.parameters(), lr=0.05, momentum=0.9)
        for _ in range(10):
            optimizer.zero_grad()
            torch.nn.functional.cross_entropy(network(x), labels).backward()
            optimizer.step()
    original, block = pair
    torch.testing.assert_close(block.state_dict(), original.state_dict(), rtol=1e-4, atol=1e-5)
    [y] = run_ort(onnx.load_from_string(block.to_model().to_bytes()), {"x": x.numpy()})
    np.testing.assert_allclose(y, original(x).detach(), rtol=1e-4, atol=1e-5)


def test_a_gradient_penalty_has_the_same_gradients(torch, pair):
    x = torch.randn(3, 2, 5, 5, requires_grad=True)
    found = []
    for block in pair:
        [slope] = torch.autograd.grad(block(x).square().sum(), x, create_graph=True)
        weights = [weight for _, weight in sorted(block.named_parameters())]
        found.append(torch.autograd.grad(slope.square().sum(), [x, *weights]))
    torch.testing.assert_close(found[1], found[0], rtol=1e-3, atol=1e-4)


def test_it_is_copied_and_called_as_a_function(torch, pair):
    original, block = pair
    x = torch.randn(2, 2, 5, 5)

    def gradients(module):
        def loss(weights):
            return torch.func.functional_call(module, weights, x).sum()

        return torch.func.grad(loss)(dict(original.named_parameters()))

    torch.testing.assert_close(gradients(copy.deepcopy(block)), gradients(original))


SEVERAL = """g (double[n] x, int64[1] at) => (double total, double[1] picked, int64 most)
    <double[3] training = {1, 2, 3}> {
        product = Mul(x, training)
        cube = Mul(product, product)
        total = ReduceSum<keepdims = 0>(cube)
        picked = Gather(cube, at)
        most = ArgMax<keepdims = 0>(cube)
    }"""


def test_several_outputs_agree_with_finite_differences(torch):
    block = plait.torch.Module(from_text(SEVERAL))
    x = torch.tensor([0.5, -3, 1], dtype=torch.float64, requires_grad=True)
    total, picked, most = block(x, at=[2])
    assert (total.item(), picked.item(), most.item()) == (45.25, 9, 1)
    assert [name for name, _ in block.named_parameters()] == ["training_"]
    for outputs in (slice(0, 1), slice(1, 2), slice(0, 2)):
        assert torch.autograd.gradcheck(lambda x, at=outputs: block(x, [2])[at], [x])
        assert torch.autograd.gradgradcheck(lambda x, at=outputs: block(x, [2])[at], [x])


def test_wrong_inputs_are_refused(torch):
    block = plait.torch.Module(from_text(SEVERAL), wrt=[])
    x = torch.ones(3, dtype=torch.float64)
    assert not list(block.parameters())
    with pytest.raises(TypeError, match="3 inputs were given"):
        block(x, [0], x)
    with pytest.raises(TypeError, match="'x' has a value already"):
        block(x, x=x)
    with pytest.raises((plait.Error, ValueError), match="at"):
        block(x)


def test_bfloat16_passes_through(torch):
    block = plait.torch.Module(from_text("g (bfloat16[2] x) => (bfloat16[2] y) { y = Mul(x, x) }"))
    x = torch.tensor([1.5, -2], dtype=torch.bfloat16, requires_grad=True)
    block(x).sum().backward()
    torch.testing.assert_close(x.grad, 2 * x.detach())
