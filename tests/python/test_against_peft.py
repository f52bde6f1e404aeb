"""Fresh exports from both exporters, trained for twenty steps, against peft and PyTorch."""

import copy
import os
import sys
import warnings

import numpy as np
import onnx
import plait
import pytest
from onnx import numpy_helper
from support.command import BUILD, ROOT, run_program
from support.devices import DEVICE

pytestmark = pytest.mark.models

WORDS, STEPS, RATE = 20, 20, 0.01
TARGETS = ["q_proj", "v_proj", "down_proj"]
EXPORTERS = pytest.mark.parametrize("exporter", ["script", "dynamo"])


def export(module, example, exporter, folder):
    """Unlike the models' own exporting, this keeps the metadata, as a user's export does."""
    import torch

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        torch.onnx.export(
            copy.deepcopy(module),
            tuple(map(torch.from_numpy, example.values())),
            folder / "m.onnx",
            input_names=list(example),
            dynamo=exporter == "dynamo",
            verbose=False,
        )
    return plait.load(folder / "m.onnx")


def train_both(module, model, batches, **settings):
    """Returns the trainer. The loss is a cross-entropy against "label"."""
    import torch

    trainer = plait.Trainer(
        model, batches[0], loss="cross-entropy", target="label", lr=RATE, **settings
    )
    optimizer = torch.optim.AdamW([p for p in module.parameters() if p.requires_grad], RATE)
    for batch in batches:
        *inputs, label = map(torch.from_numpy, batch.values())
        loss = torch.nn.functional.cross_entropy(module(*inputs).flatten(0, 1), label.flatten())
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        assert trainer.step(batch).loss == pytest.approx(loss.item(), rel=1e-4)
    return trainer


def assert_same_weights(trainer, module):
    """Names and transposes aside, each trained parameter has one weight to itself."""
    ours = list(trainer.weights.values())
    for name, parameter in module.named_parameters():
        if parameter.requires_grad:
            theirs = parameter.detach().numpy()
            errors = [
                min(
                    np.abs(w - t).max() if w.shape == t.shape else np.inf
                    for t in (theirs, theirs.T)
                )
                for w in ours
            ]
            assert min(errors) < 1e-4, name
            del ours[np.argmin(errors)]
    assert not ours


def left_padded_batches():
    rng, batches = np.random.default_rng(0), []
    for _ in range(STEPS):
        ids, mask = rng.integers(0, WORDS, (3, 7)), np.arange(7) >= rng.integers(1, 6, (3, 1))
        mask[0] = True
        label = np.where(mask, np.roll(ids, -1, 1), -100)
        batches.append({"input_ids": ids, "attention_mask": np.int64(mask), "label": label})
    return batches


def llamas():
    """A base, and peft's model of a copy of it."""
    import peft
    import torch
    import transformers as hf
    from networks import ByKeyword

    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "intermediate_size": 12, "vocab_size": WORDS}
    heads = {"num_attention_heads": 4, "num_key_value_heads": 2, "num_hidden_layers": 2}
    base = hf.LlamaForCausalLM(hf.LlamaConfig(**sizes, **heads, use_cache=False))
    config = peft.LoraConfig(r=2, lora_alpha=6, target_modules=TARGETS)
    both = base, peft.get_peft_model(copy.deepcopy(base), config)
    return [ByKeyword(each, ["input_ids", "attention_mask"], "logits").eval() for each in both]


def inputs_of(batch):
    return {name: array for name, array in batch.items() if name != "label"}


@EXPORTERS
def test_an_export_of_pefts_model(exporter, tmp_path):
    (_, module), batches = llamas(), left_padded_batches()
    model = export(module, inputs_of(batches[0]), exporter, tmp_path)
    assert_same_weights(train_both(module, model, batches, wrt="*lora*"), module)


@EXPORTERS
@pytest.mark.parametrize("device", ["cpu", DEVICE])
def test_adapters_added_to_an_export_of_the_base(exporter, device, tmp_path):
    import torch

    (base, module), batches = llamas(), left_padded_batches()
    model = export(base, inputs_of(batches[0]), exporter, tmp_path).add_lora(2, 6, TARGETS)
    for each in onnx.load_from_string(model.to_bytes()).graph.initializer:
        if each.name.endswith("/lora_A"):
            layer = each.name.removesuffix("/lora_A").split("layers.")[1]
            name = f"model.base_model.model.model.layers.{layer}.lora_A.default.weight"
            module.get_parameter(name).data = torch.tensor(numpy_helper.to_array(each).T)
    assert_same_weights(train_both(module, model, batches, device=device), module)


@EXPORTERS
def test_equal_parameters_part_and_tied_ones_do_not(exporter, tmp_path):
    import torch
    from torch import nn

    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.table, self.head = nn.Embedding(WORDS, 8), nn.Linear(8, WORDS, bias=False)
            self.head.weight = self.table.weight
            self.norms = nn.ModuleList([nn.LayerNorm(8), nn.LayerNorm(8)])
            self.bare = nn.LayerNorm(8, elementwise_affine=False)
            self.copies = nn.ModuleList(map(copy.deepcopy, [nn.Linear(8, 8)] * 2))
            self.cell, self.fresh = nn.Linear(8, 8), nn.Sequential(nn.Linear(8, 8))
            self.first, self.second = (nn.Parameter(torch.full((8,), 0.5)) for _ in range(2))
            for parameter in (self.cell.bias, *self.fresh.parameters()):
                nn.init.zeros_(parameter)

        def forward(self, ids, mask):
            x = self.bare(self.table(ids) * mask[..., None]) + 1
            for norm, layer in zip(self.norms, self.copies, strict=True):
                x = x + layer(norm(x)).tanh() * self.first
                x = x + self.cell(self.norms[0](x)).tanh() * self.second
                x = x + self.fresh(x)
            return self.head(x)

    torch.manual_seed(0)
    module, batches = Net().eval(), left_padded_batches()
    model = export(module, inputs_of(batches[0]), exporter, tmp_path)
    assert_same_weights(train_both(module, model, batches), module)


def test_the_example_teaches_a_4_bit_model_within_its_budget(tmp_path):
    import fetch

    words = ROOT / "examples" / "lora.py", fetch.fetch("smollm2_4bit").path(), tmp_path / "a"
    done = run_program(sys.executable, *words, env={**os.environ, "PYTHONPATH": BUILD / "python"})
    assert "with the adapters it knows 4 of 4" in done.stdout
    assert "without them it knows 0 of 4" in done.stdout
