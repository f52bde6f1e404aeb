"""Full-sized models, downloaded or exported on first use, against ONNX Runtime."""

import catalog
import feeds
import fetch
import numpy as np
import onnx
import onnxruntime
import plait
import pytest
from support import assert_close, run_ort, run_plait

pytestmark = pytest.mark.models

FLOAT = [*catalog.GROUPS["core"], *catalog.GROUPS["benchmark"], *catalog.GROUPS["general"]]
FLOAT += ["minilm_transformer", "minilm_4bit", "smollm2_4bit"]
PUBLISHED = [name for name in catalog.GROUPS["published"] if not name.startswith("kokoro")]
# In these, the small elements of ONNX Runtime's optimised and plain results differ from each other
# by more than assert_close allows: a waveform near its zeros, and a sigmoid in steps of 6e-8.
NOISY = ["piper", "ocr_detect"]


@pytest.mark.parametrize("name", sorted({*FLOAT} - {"smollm2"}))
def test_matches_at_two_sizes(name):
    model = fetch.fetch(name)
    for path in model.paths():
        ours, theirs = plait.InferenceSession(path), onnxruntime.InferenceSession(path)
        for inputs in map(model.sample, (0, 1)):
            assert_close(ours.run(None, inputs), theirs.run(None, inputs), 1e-4)


def test_smollm2_matches_pytorch_in_float64():
    """ONNX Runtime is no oracle here: its own error reaches the tolerance."""
    import full_networks
    import torch

    model, module = fetch.fetch("smollm2"), full_networks.build("smollm2").double()
    session = plait.InferenceSession(model.path())
    for inputs in map(model.sample, (0, 1)):
        tensors = [
            torch.from_numpy(np.float64(x) if x.dtype == "f" else x) for x in inputs.values()
        ]
        expected = [np.float32(y.detach().numpy()) for y in module(*tensors)]
        assert_close(session.run(None, inputs), expected, 1e-4)


@pytest.mark.parametrize("name", [name for name in PUBLISHED if name not in NOISY])
def test_published_file_matches_on_real_inputs(name):
    model = fetch.fetch(name)
    inputs = feeds.load_arrays(model.real_sample_path())
    # ONNX Runtime's fused int8 products round as plait's do, and its plain ones a little otherwise.
    expected = run_ort(model.path(), inputs, optimize=name.endswith("int8"))
    assert_close(run_plait(model.path(), inputs), expected, 1e-4)


@pytest.mark.parametrize("name", NOISY)
def test_published_file_matches_to_a_share_of_its_largest_element(name):
    model = fetch.fetch(name)
    inputs = feeds.load_arrays(model.real_sample_path())
    (got,), (expected,) = run_plait(model.path(), inputs), run_ort(model.path(), inputs)
    limit = 1e-4 * np.abs(expected).max()
    np.testing.assert_allclose(got, expected, rtol=0, atol=limit, strict=True)


@pytest.mark.parametrize("name", ["kokoro", "kokoro_int8"])
def test_kokoro_speaks(name):
    model = fetch.fetch(name)
    (sound,) = run_plait(model.path(), model.sample(), threads=2)
    assert sound.size > 1000 and np.isfinite(sound).all() and sound.std() > 0


@pytest.mark.parametrize("name", catalog.GROUPS["published"] + catalog.GROUPS["converted"])
def test_check_finds_no_error(name):
    assert plait.load(fetch.fetch(name).path()).check()["errors"] == []


@pytest.mark.parametrize("name", catalog.GROUPS["core"])
def test_every_value_gets_a_formula(name):
    for path in fetch.fetch(name).paths():
        model = onnx.load(path)
        del model.graph.value_info[:]
        for output in model.graph.output:
            output.type.tensor_type.ClearField("shape")
        report = plait.load(model).check()
        sizes = dict.fromkeys(report["symbols"], 64)
        for value in report["values"].values():
            assert all(eval(str(size), {}, sizes) >= 0 for size in value["shape"])


def greedy_tokens(session, model, prompt, count):
    inputs, tokens = model.make_inputs(seq=len(prompt), past=0), list(prompt)
    caches = [each.name for each in session.get_inputs() if each.name.startswith("past")]
    seen = 0
    for _ in range(count):
        inputs["input_ids"] = np.array([tokens[seen:]])
        inputs["position_ids"] = np.arange(seen, len(tokens))[None]
        inputs["attention_mask"] = np.ones((1, len(tokens)), np.int64)
        logits, *presents = session.run(None, inputs)
        inputs.update(zip(caches, presents, strict=True))
        seen = len(tokens)
        tokens.append(int(logits[0, -1].argmax()))
    return tokens


@pytest.mark.parametrize("exporter", ["dynamo", "script"])
def test_decoder_gives_the_same_greedy_tokens(exporter):
    model, prompt = fetch.fetch("distilgpt2"), [464, 3139, 286, 4881, 318]
    ours, theirs = (
        greedy_tokens(engine.InferenceSession(model.path(exporter)), model, prompt, 20)
        for engine in (plait, onnxruntime)
    )
    assert ours == theirs
