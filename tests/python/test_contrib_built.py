"""Decoders from onnxruntime-genai's builder, over a prompt and steps, against ONNX Runtime."""

import json

import catalog
import fetch
import numpy as np
import onnx
import onnxruntime
import plait
import pytest
from support import assert_close
from support.shapes import Observer, accepts, predict

pytestmark = pytest.mark.models

NAMES = list(catalog.BUILT)
TINY = [name for name in NAMES if not name.startswith("smollm2")]


def load(name):
    """The model, less the leave to round activations to 8 bits, which is not reproducible."""
    model = onnx.load(fetch.fetch_built(name).paths()[0])
    for attribute in (each for node in model.graph.node for each in node.attribute):
        if attribute.name == "accuracy_level":
            attribute.i = 0
    return model


def head_size(name):
    """The builder declares it as the free size kv_cache_dim."""
    config = json.loads((fetch.fetch_built(name).folder() / "genai_config.json").read_text())
    return config["model"]["decoder"]["head_size"]


class Conversation:
    """Makes the feeds of each step from the results of the last."""

    def __init__(self, model, batch, size):
        self.graph, self.batch, self.length = model.graph, batch, 0
        self.sizes = {"batch_size": batch, "past_sequence_length": 0, "kv_cache_dim": size}
        self.sizes["past_sliding_length"] = 8  # The window, which each prompt fills.
        self.rng = np.random.default_rng(0)
        self.state = {x.name: self._empty(x) for x in model.graph.input if "past" in x.name}

    def _empty(self, declared):
        dims = declared.type.tensor_type.shape.dim
        return np.zeros([dim.dim_value or self.sizes[dim.dim_param] for dim in dims], np.float32)

    def feeds(self, count):
        shape, total = (self.batch, count), self.length + count
        feeds = {"input_ids": self.rng.integers(3, 256, shape), **self.state}
        feeds["attention_mask"] = np.ones((self.batch, total), np.int64)
        for x in self.graph.input:
            if x.name == "position_ids":
                streams = (3,) * (len(x.type.tensor_type.shape.dim) - 2)
                feeds[x.name] = np.arange(self.length, total) + np.zeros(streams + shape, np.int64)
        self.length = total
        return feeds

    def keep(self, results):
        names = [y.name.removeprefix("present") for y in self.graph.output]
        by_layer = dict(zip(names, results, strict=True))
        self.state = {name: by_layer[name[name.index(".") :]] for name in self.state}


# The lengths pass the windows of 8, and the 16 positions after which Phi-3 changes its tables.
@pytest.mark.parametrize(("batch", "counts"), [(1, [11, 1, 1, 3, 1, 1]), (2, [20, 1, 1])])
@pytest.mark.parametrize("name", NAMES)
def test_a_prompt_and_steps(name, batch, counts):
    model = load(name)
    sessions = [each.InferenceSession(model.SerializeToString()) for each in (plait, onnxruntime)]
    talks = [Conversation(model, batch, head_size(name)) for _ in sessions]
    for count in counts:
        results = [s.run(None, talk.feeds(count)) for s, talk in zip(sessions, talks, strict=True)]
        assert_close(*results, 1e-4)
        for talk, own in zip(talks, results, strict=True):
            talk.keep(own)


@pytest.mark.parametrize("name", TINY)
def test_check_gives_every_shape(name):
    model = load(name)
    loaded = plait.load(fetch.fetch_built(name).paths()[0])
    assert ["kv_cache_dim" in each["message"] for each in loaded.check()["errors"]] == [True]
    report = loaded.check({"kv_cache_dim": head_size(name)}, independent="batch_size")
    assert report.ok
    observer, session = Observer(model), onnxruntime.InferenceSession(model.SerializeToString())
    talk = Conversation(model, 2, head_size(name))
    for count in (5, 1):
        feeds = talk.feeds(count)
        assert accepts(report, feeds)
        predicted = predict(report, feeds)
        for value, shape in observer.shapes(feeds).items():
            assert predicted[value] == list(shape), value
        talk.keep(session.run(None, feeds))


@pytest.mark.parametrize("name", TINY)
def test_the_builder_left_no_layer_unused(name):
    graph = load(name).graph
    read = {x for node in graph.node for x in node.input} | {y.name for y in graph.output}
    unused = [node for node in graph.node if read.isdisjoint(filter(None, node.output))]
    assert [node.name for node in unused if node.op_type != "Constant"] == []
