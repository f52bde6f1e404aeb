"""Transformers on left-padded batches, freshly exported, against PyTorch forward and backward.

A decoder's padding tokens see no key at all. Each exporter spells that in its own way.
"""

import feeds
import numpy as np
import onnx
import plait
import pytest
from onnx import numpy_helper
from support import assert_close, run_ort, run_plait
from support.plans import planned_operators

pytestmark = pytest.mark.models

WORDS = 20
SIZES = {"hidden_size": 16, "intermediate_size": 12, "num_attention_heads": 4}
COMMON = {**SIZES, "num_hidden_layers": 2, "vocab_size": WORDS, "pad_token_id": None}
INPUTS = [
    feeds.Input("input_ids", ("batch", "seq"), "index", WORDS),
    feeds.Input("attention_mask", ("batch", "seq"), "mask", 0),
]


def build(name, implementation):
    import transformers as hf
    from networks import ByKeyword
    from toy_table import Architecture

    options = {**COMMON, "attn_implementation": implementation, "use_cache": False}
    if name == "llama":
        model = hf.LlamaModel(hf.LlamaConfig(num_key_value_heads=2, **options))
    else:
        model = hf.BertModel(hf.BertConfig(**options), add_pooling_layer=False)
    module = ByKeyword(model, [each.name for each in INPUTS], "last_hidden_state")
    return Architecture(lambda: module, INPUTS, {}).build()


def left_padded(lengths, width):
    ids = np.random.default_rng(width).integers(0, WORDS, (len(lengths), width))
    mask = np.arange(width) >= width - np.array(lengths)[:, None]
    return {"input_ids": ids, "attention_mask": mask.astype(np.int64)}


def run_pytorch(module, batch, seed):
    """The output, and each parameter's gradient by the bytes of the parameter or its transpose."""
    import exporting
    import torch

    module.zero_grad()
    output = module(*exporting.tensors(batch))
    output.backward(torch.from_numpy(seed))
    gradients = {}
    for parameter in module.parameters():
        values, grad = parameter.detach().numpy(), parameter.grad.numpy()
        gradients |= {values.T.tobytes(): grad.T, values.tobytes(): grad}
    return output.detach().numpy(), gradients


@pytest.mark.parametrize(("exporter", "opset"), [("script", 20), ("dynamo", 18), ("dynamo", 23)])
@pytest.mark.parametrize("implementation", ["sdpa", "eager"])
@pytest.mark.parametrize("name", ["llama", "bert"])
def test_a_left_padded_batch(name, implementation, exporter, opset):
    import exporting

    traced, module = build(name, implementation), build(name, implementation)
    model = exporting.export(traced, exporter, INPUTS, ["y"], {"batch": 2, "seq": 5}, opset=opset)
    has_operator = any(node.op_type == "Attention" for node in model.graph.node)
    assert has_operator == (implementation == "sdpa" and opset == 23)
    # This export hides keys by the least float, so its padding tokens mix all the values where
    # PyTorch gives zeros. Those tokens are held to ONNX Runtime alone.
    case = name, implementation, exporter, opset
    keeps_padding_tokens = case != ("llama", "sdpa", "dynamo", 18)
    weights = {each.name: numpy_helper.to_array(each).tobytes() for each in model.graph.initializer}
    gradient = onnx.load_from_string(plait.load(model).grad(wrt=[], wrt_weights=True).to_bytes())
    names = [output.name for output in gradient.graph.output]

    for batch in (left_padded([7, 3, 1], 7), left_padded([2], 40)):
        is_compared = (batch["attention_mask"] == 1) | keeps_padding_tokens
        noise = np.random.default_rng(0).standard_normal((*is_compared.shape, SIZES["hidden_size"]))
        seed = np.float32(noise * is_compared[..., None])
        expected, gradients = run_pytorch(module, batch, seed)
        if not keeps_padding_tokens:
            expected = np.where(is_compared[..., None], expected, run_ort(model, batch)[0])
        wanted = {
            f"{name}_grad": gradients[key] for name, key in weights.items() if key in gradients
        }
        assert len(wanted) == len(list(module.parameters()))
        largest = max(np.abs(each).max() for each in wanted.values())
        for optimize in (False, True):
            (y,) = run_plait(model, batch, optimize)
            assert_close(y, expected, 1e-5)
            got = dict(
                zip(names, run_plait(gradient, batch | {"y_grad": seed}, optimize), strict=True)
            )
            for key, array in wanted.items():
                np.testing.assert_allclose(
                    got[key], array, rtol=0, atol=1e-5 * largest, err_msg=key
                )
        assert planned_operators(model, batch)["Attention"] == COMMON["num_hidden_layers"]
