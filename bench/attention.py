"""Times a decoder's attention alone, beside ONNX Runtime's GroupQueryAttention.

Both run on one thread, and each layer has its own cache in one buffer that is past and present. A
figure is the least processor time for all the layers.
"""

import argparse
import time
from collections.abc import Callable
from functools import partial

import numpy as np
import onnx.parser
import onnxruntime
import plait
from onnx import numpy_helper

GRAPH = """<ir_version: 10, opset_import: ["" : 21, "com.microsoft" : 1]>
g (float[1, s, w] qkv, float[1, h, c, d] past_k, float[1, h, c, d] past_v, int32[1] last,
   int32 total) => (y, k, v) {{
    y, k, v = com.microsoft.GroupQueryAttention<num_heads={}, kv_num_heads={}, do_rotary=1>(
        qkv, "", "", past_k, past_v, last, total, cos, sin) }}"""
PROMPT_LAYERS = 2  # A prompt is bound by arithmetic, so these stand for all.

Feeds = dict[str, np.ndarray]
Layer = Callable[[], object]


def make_model(options: argparse.Namespace) -> bytes:
    model = onnx.parser.parse_model(GRAPH.format(options.heads, options.key_heads))
    angles = np.outer(np.arange(max(options.tokens)), np.geomspace(1, 1e-4, options.size // 2))
    for name, table in (("cos", np.cos(angles)), ("sin", np.sin(angles))):
        model.graph.initializer.append(numpy_helper.from_array(table.astype(np.float32), name))
    return bytes(model.SerializeToString())


def aligned(array: np.ndarray, dtype: str) -> np.ndarray:
    """A copy that starts on a cache line, as either engine's own memory would."""
    size = array.size * np.dtype(dtype).itemsize
    memory = np.empty(size + 64, np.uint8)
    copy = memory[-memory.ctypes.data % 64 :][:size].view(dtype).reshape(array.shape)
    copy[...] = array
    return copy


def plait_layers(model: bytes, feeds: list[Feeds], y: np.ndarray) -> list[Layer]:
    options = plait.SessionOptions(1, precision=feeds[0]["past_k"].dtype.name)
    run = plait.InferenceSession(model, options).run
    return [partial(run, None, f, out={"y": y, "k": f["past_k"], "v": f["past_v"]}) for f in feeds]


def onnxruntime_layers(model: bytes, feeds: list[Feeds], y: np.ndarray) -> list[Layer]:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model, options)
    layers: list[Layer] = []
    for own in feeds:
        binding = session.io_binding()
        values = {name: onnxruntime.OrtValue.ortvalue_from_numpy(x) for name, x in own.items()}
        for name, value in values.items():
            binding.bind_ortvalue_input(name, value)
        binding.bind_ortvalue_output("y", onnxruntime.OrtValue.ortvalue_from_numpy(y))
        binding.bind_ortvalue_output("k", values["past_k"])
        binding.bind_ortvalue_output("v", values["past_v"])
        layers.append(partial(session.run_with_iobinding, binding))
    return layers


ENGINES = {
    "ONNX Runtime": (onnxruntime_layers, "float32"),
    "plait": (plait_layers, "float32"),
    "plait, float16 cache": (plait_layers, "float16"),
}


def seconds_of(layers: list[Layer]) -> float:
    start = time.process_time()
    for layer in layers:
        layer()
    return time.process_time() - start


def measure(options: argparse.Namespace, length: int, total: int) -> list[float]:
    """Each engine's milliseconds for the last `length` of `total` tokens."""
    rng, model, times, results = np.random.default_rng(0), make_model(options), [], []
    width = (options.heads + 2 * options.key_heads) * options.size
    step = {"qkv": rng.standard_normal((1, length, width), np.float32)}
    step |= {"last": np.array([total - 1], np.int32), "total": np.array(total, np.int32)}
    cache = rng.standard_normal((1, options.key_heads, total, options.size), np.float32)
    count, rounds = (options.layers, 20) if length == 1 else (PROMPT_LAYERS, 3)
    for make_layers, dtype in ENGINES.values():
        results.append(np.empty((1, length, options.heads * options.size), np.float32))
        pasts = [{n: aligned(cache, dtype) for n in ("past_k", "past_v")} for _ in range(count)]
        feeds = [step | past for past in pasts]
        layers = make_layers(model, feeds, results[-1])
        times.append(min(seconds_of(layers) for _ in range(rounds)) * options.layers / count * 1e3)
        np.testing.assert_allclose(results[-1], results[0], atol=1e-2)
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tokens", type=int, nargs="+", default=[512, 4096])
    for name, of_smollm2 in (("layers", 30), ("heads", 9), ("key-heads", 3), ("size", 64)):
        parser.add_argument(f"--{name}", type=int, default=of_smollm2, help="default: %(default)s")
    options = parser.parse_args()
    print(f"| Milliseconds | {' | '.join(ENGINES)} |\n|---|{'---:|' * len(ENGINES)}")
    for total in options.tokens:
        for label, length in ((f"A prompt of {total:,}", total), (f"A step at {total:,}", 1)):
            figures = " | ".join(f"{each:,.2f}" for each in measure(options, length, total))
            print(f"| {label} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
