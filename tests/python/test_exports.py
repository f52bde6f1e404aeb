"""The toy exports against PyTorch, and the pipelines against scikit-learn."""

import numpy as np
import onnx
import pytest
import toys
from support import assert_close, run_ort, run_plait
from support.exports import assert_outputs


@pytest.mark.parametrize("export", toys.exports(), ids=str)
def test_export_matches_pytorch_at_two_sizes(export):
    for sample in export.samples():
        for optimize, threads in ((False, 1), (True, 2)):
            assert_outputs(export, sample, run_plait(export.path, sample.inputs, optimize, threads))


def as_array(result):
    """A list of maps becomes a matrix with a column for each key, in sorted order."""
    if isinstance(result, list):
        return np.array([[row[key] for key in sorted(row)] for row in result], np.float32)
    return result


@pytest.mark.parametrize("path", toys.pipelines(), ids=lambda path: path.stem)
def test_pipeline_matches_scikit_learn(path):
    """Outputs for which scikit-learn has no counterpart are held to ONNX Runtime's."""
    sample = toys.pipeline_sample(path)
    names = [output.name for output in onnx.load(path).graph.output]
    assert sample.outputs and set(sample.outputs) <= set(names)
    wanted = dict(sample.outputs)
    if len(wanted) < len(names):
        wanted = dict(zip(names, run_ort(path, sample.inputs), strict=True)) | wanted
    for optimize in (False, True):
        for name, result in zip(names, run_plait(path, sample.inputs, optimize), strict=True):
            got, expected = as_array(result), as_array(wanted[name])
            assert got.dtype.kind == expected.dtype.kind
            assert_close(got, expected.astype(got.dtype), 1e-4)
