"""Decoders as people write and export them in PyTorch, with whatever names the exporters give."""

import numpy as np
import plait
import pytest
from support import assert_close

pytestmark = [pytest.mark.models, pytest.mark.filterwarnings("ignore")]

PROMPT = [3, 1, 4, 1, 5, 9, 2, 6, 5, 3, 5]


@pytest.mark.parametrize(
    ("axis", "exporter"),
    [*((axis, each) for axis in (1, 2, 3) for each in ("dynamo", "script")), (None, "script")],
)
def test_logits_are_those_of_pytorch(axis, exporter, tmp_path):
    import torch
    from support.torch_decoders import LONGEST, Gpt, Recurrent

    torch.manual_seed(0)
    module, path = (Gpt(axis) if axis else Recurrent()).eval(), tmp_path / "m.onnx"
    example = torch.ones(2, 3, dtype=torch.int64), module.empty(2, 5)
    free = [[0, 1], *([[0, axis] if axis else [1]] * len(example[1]))]
    if exporter == "dynamo":
        ids, *caches = (dict.fromkeys(axes, torch.export.Dim.DYNAMIC) for axes in free)
        torch.onnx.export(module, example, path, dynamic_shapes=(ids, caches), verbose=False)
    else:
        axes = {f"x{i}": each for i, each in enumerate(free)}
        torch.onnx.export(
            module, example, path, input_names=[*axes], dynamic_axes=axes, dynamo=False
        )

    generator = plait.Generator(path, chunk=4)
    generated = list(generator.generate(PROMPT, 6))
    ids = generator.tokens
    expected = module(torch.tensor([ids]), module.empty(1, 0))[-1][0].detach().numpy()
    assert generated == list(np.argmax(expected[len(PROMPT) - 1 : -1], 1))
    generator.reset()
    assert_close(generator.logits(ids), expected, 1e-4)
    assert generator.limit == (LONGEST if axis else None) and generator.describe()["copied"] == []
