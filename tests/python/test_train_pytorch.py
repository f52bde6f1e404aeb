"""Twenty steps on fresh exports end at the weights that PyTorch reaches."""

import numpy as np
import plait
import pytest
from support.devices import DEVICE
from support.runners import run_ort
from support.training import initializers

pytestmark = [pytest.mark.models, pytest.mark.usefixtures("in_scratch_folder")]

STEPS, BATCH = 20, 4
SAMPLES = STEPS * BATCH
SGD = {"lr": 0.05, "momentum": 0.9}
DEVICES = pytest.mark.parametrize("device", ["cpu", DEVICE])
EXPORTERS = pytest.mark.parametrize("dynamo", [False, True], ids=["script", "dynamo"])


def export(torch, module, inputs, outputs, path="net.onnx", *, dynamo=False, **options):
    """With a free batch size, and every parameter under its own name."""
    if dynamo:
        free = [{0: torch.export.Dim.DYNAMIC}] * len(inputs)
        options |= {"dynamic_shapes": free, "optimize": False}
    else:
        options |= {"dynamic_axes": {x: {0: "n"} for x in inputs}, "do_constant_folding": False}
    example = tuple(x[:BATCH] for x in inputs.values())
    names = {"input_names": list(inputs), "output_names": outputs}
    torch.onnx.export(module, example, path, dynamo=dynamo, **names, **options)
    return plait.load(path)


def descend(torch, optimizer, loss_of, scheduler=None):
    for rows in torch.arange(SAMPLES).split(BATCH):
        optimizer.zero_grad()
        loss_of(rows).backward()
        optimizer.step()
        if scheduler:
            scheduler.step()


def train(model, data, **settings):
    arrays = {key: tensor.numpy() for key, tensor in data.items()}
    usual = {"batch_size": BATCH, "shuffle": False, "optimizer": "sgd", "threads": 1} | SGD
    return model.train(arrays, **usual | settings)


def assert_same_state(trained, module, tolerance=2e-5):
    got = initializers(trained)
    for name, tensor in module.state_dict().items():
        if tensor.is_floating_point():
            np.testing.assert_allclose(got[name], tensor, rtol=0, atol=tolerance, err_msg=name)


@EXPORTERS
@pytest.mark.parametrize("form", ["own", "joined"])
def test_a_contrastive_loss(torch, form, dynamo):
    nn, f = torch.nn, torch.nn.functional

    class InfoNce(nn.Module):
        def forward(self, left, right):
            logits = f.normalize(left) @ f.normalize(right).T / 0.5
            pairs = torch.arange(left.shape[0])
            return (f.cross_entropy(logits, pairs) + f.cross_entropy(logits.T, pairs)) / 2

    class Towers(nn.Module):
        def __init__(self):
            super().__init__()
            self.encoder = nn.Sequential(nn.Linear(6, 8), nn.GELU(), nn.Linear(8, 5))

        def forward(self, a, b):
            embeddings = self.encoder(a), self.encoder(b)
            return InfoNce()(*embeddings) if form == "own" else embeddings

    module, a = Towers().eval(), torch.randn(SAMPLES, 6)
    data, loss = {"a": a, "b": a + torch.randn(SAMPLES, 6) / 2}, "own"
    outputs = ["loss"] if form == "own" else ["left", "right"]
    model = export(torch, module, data, outputs, dynamo=dynamo)
    if form == "joined":
        embeddings = {name: torch.randn(BATCH, 5) for name in outputs}
        loss = export(torch, InfoNce().eval(), embeddings, ["loss"], "loss.onnx", dynamo=dynamo)
    descend(
        *(torch, torch.optim.SGD(module.parameters(), **SGD)),
        lambda rows: InfoNce()(module.encoder(a[rows]), module.encoder(data["b"][rows])),
    )
    assert_same_state(train(model, data, loss=loss), module)


@EXPORTERS
def test_ctc(torch, dynamo):
    nn = torch.nn

    class Reader(nn.Sequential):
        def forward(self, x):
            return super().forward(x).permute(2, 0, 1).log_softmax(2)

    module = Reader(nn.Conv1d(3, 8, 3, padding=1), nn.Tanh(), nn.Conv1d(8, 5, 1)).eval()
    x, labels = torch.randn(SAMPLES, 3, 30), torch.randint(1, 5, (SAMPLES, 8))
    frames, lengths = torch.randint(16, 31, (SAMPLES,)), torch.randint(0, 9, (SAMPLES,))
    model = export(torch, module, {"x": x}, ["y"], dynamo=dynamo)
    descend(
        *(torch, torch.optim.SGD(module.parameters(), **SGD)),
        lambda rows: nn.CTCLoss()(module(x[rows]), labels[rows], frames[rows], lengths[rows]),
    )
    data = {"x": x, "labels": labels, "input_lengths": frames, "target_lengths": lengths}
    trained = train(model, data, loss="ctc", target="labels", batch_size=1, accumulate=BATCH)
    assert_same_state(trained, module)


@DEVICES
def test_a_resnet_with_batch_statistics(torch, device):
    from torchvision.models.resnet import BasicBlock, conv1x1
    from transformers import get_cosine_schedule_with_warmup

    nn = torch.nn
    module = nn.Sequential(
        *(
            nn.Conv2d(3, 8, 7, 2, 3, bias=False),
            nn.BatchNorm2d(8),
            nn.ReLU(),
            nn.MaxPool2d(3, 2, 1),
        ),
        BasicBlock(8, 8),
        BasicBlock(8, 16, 2, nn.Sequential(conv1x1(8, 16, 2), nn.BatchNorm2d(16, momentum=0.3))),
        *(nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(16, 3)),
    )
    data = {"x": 1 + 2 * torch.randn(SAMPLES, 3, 24, 24), "y": torch.randint(3, (SAMPLES,))}
    model = export(
        torch, module, {"x": data["x"]}, ["z"], training=torch.onnx.TrainingMode.TRAINING
    )
    assert_same_state(model, module, 0)  # Tracing has moved the statistics of both.

    groups = [{"params": module[:-1].parameters()}, {"params": module[-1].parameters(), "lr": 0.1}]
    optimizer = torch.optim.SGD(groups, weight_decay=0.01, **SGD)
    loss = nn.CrossEntropyLoss(torch.tensor([1, 2, 0.5]), label_smoothing=0.1)
    descend(
        *(torch, optimizer, lambda rows: loss(module(data["x"][rows]), data["y"][rows])),
        get_cosine_schedule_with_warmup(optimizer, 3, STEPS),
    )
    trained = train(
        *(model, data),
        **{"loss": "cross-entropy", "target": "y", "weight_decay": 0.01, "lr_for": {"8.*": 0.1}},
        **{"class_weights": [1, 2, 0.5], "label_smoothing": 0.1, "schedule": "cosine", "warmup": 3},
        device=device,
    )
    assert_same_state(trained, module)
    trained.save("trained.onnx")
    (got,) = run_ort("trained.onnx", {"x": data["x"][:1].numpy()})
    np.testing.assert_allclose(got, module.eval()(data["x"][:1]).detach(), atol=1e-4)


@DEVICES
def test_next_token_on_left_padded_batches(torch, device):
    import transformers as hf

    sizes = {"hidden_size": 16, "intermediate_size": 12, "num_attention_heads": 4}
    config = hf.LlamaConfig(vocab_size=20, num_hidden_layers=1, use_cache=False, **sizes)

    class Logits(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.llama = hf.LlamaForCausalLM(config)

        def forward(self, input_ids, attention_mask):
            return self.llama(input_ids, attention_mask).logits

    module, ids = Logits().eval(), torch.randint(20, (SAMPLES, 7))
    mask = (torch.arange(7) >= torch.randint(6, (SAMPLES, 1))).long()
    data = {"input_ids": ids, "attention_mask": mask}
    model = export(torch, module, data, ["logits"])
    labels = ids.masked_fill(mask * mask.roll(1, 1) == 0, -100)
    descend(
        *(torch, torch.optim.SGD(module.parameters(), **SGD)),
        lambda rows: module.llama(ids[rows], mask[rows], labels=labels[rows]).loss,
    )
    settings = {"loss": "next-token", "target": "input_ids", "batch_size": 2, "accumulate": 2}
    assert_same_state(train(model, data, device=device, **settings), module)


@DEVICES
def test_a_transformer_with_adamw_and_clipping(torch, device):
    nn = torch.nn

    class Encoder(nn.Module):
        def __init__(self):
            super().__init__()
            self.words, self.head = nn.Embedding(20, 16), nn.Linear(16, 3)
            # The keys' bias would have only rounding for a gradient, which AdamW magnifies.
            self.layer = nn.TransformerEncoderLayer(
                16, 4, 24, 0, "gelu", batch_first=True, bias=False
            )

        def forward(self, ids):
            return self.head(self.layer(self.words(ids)).mean(1))

    module = Encoder()
    data = {"ids": torch.randint(20, (SAMPLES, 7)), "y": torch.randint(3, (SAMPLES,))}
    model = export(torch, module, {"ids": data["ids"]}, ["z"], dynamo=True)
    optimizer = torch.optim.AdamW(module.parameters(), 0.01)

    def clip(*_):
        nn.utils.clip_grad_norm_(module.parameters(), 0.5)

    optimizer.register_step_pre_hook(clip)
    loss = nn.CrossEntropyLoss()
    descend(torch, optimizer, lambda rows: loss(module(data["ids"][rows]), data["y"][rows]))
    settings = {"optimizer": "adamw", "lr": 0.01, "momentum": 0, "clip_norm": 0.5, "device": device}
    assert_same_state(train(model, data, loss="cross-entropy", target="y", **settings), module)


@DEVICES
def test_dropout_with_the_masks_that_plait_drew(torch, device):
    """The gradient of a factor of ones for each sample and unit shows which were kept."""
    nn = torch.nn

    class Dropping(nn.Module):
        def __init__(self):
            super().__init__()
            self.first, self.last = nn.Linear(6, 8), nn.Linear(8, 2)
            self.ones = nn.Parameter(torch.ones(BATCH, 8))

        def hidden(self, x):
            return self.first(x).tanh() * self.ones

        def forward(self, x):
            return self.last(nn.functional.dropout(self.hidden(x), 0.25))

    module, x, t = Dropping(), torch.randn(SAMPLES, 6), torch.randn(SAMPLES, 2)
    model = export(torch, module, {"x": x}, ["y"], training=torch.onnx.TrainingMode.TRAINING)
    example = {"x": x[:BATCH].numpy(), "t": t[:BATCH].numpy()}
    settings = {"loss": "mse", "target": "t", "optimizer": "sgd", "device": device} | SGD
    trainer, masks = plait.Trainer(model, example, **settings), []

    def loss_of(rows):
        grads = trainer.gradients({"x": x[rows].numpy(), "t": t[rows].numpy()})[0]
        trainer.apply(grads)
        masks.append(torch.from_numpy(grads["ones"] != 0))
        return nn.functional.mse_loss(
            module.last(module.hidden(x[rows]) * masks[-1] / 0.75), t[rows]
        )

    descend(torch, torch.optim.SGD(module.parameters(), **SGD), loss_of)
    assert torch.stack(masks).float().mean() == pytest.approx(0.75, abs=0.06)
    assert not torch.equal(masks[0], masks[1])
    assert_same_state(trainer.model(), module)
