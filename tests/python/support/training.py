"""What the tests of training share."""

import numpy as np
import onnx
import plait
from onnx import numpy_helper


def initializers(model):
    proto = onnx.load_from_string(plait.load(model).to_bytes())
    return {each.name: numpy_helper.to_array(each) for each in proto.graph.initializer}


def log_softmax(z, axis=-1):
    z = z - z.max(axis, keepdims=True)
    return z - np.log(np.exp(z).sum(axis, keepdims=True))


def differences(function, weights, step=1e-5):
    """The gradients of a scalar function of a dictionary of float64 arrays."""
    grads = {name: np.zeros_like(array) for name, array in weights.items()}
    for name, array in weights.items():
        for index in np.ndindex(array.shape):
            nudge = np.zeros_like(array)
            nudge[index] = step
            ahead, behind = (function(weights | {name: array + s * nudge}) for s in (1, -1))
            grads[name][index] = (ahead - behind) / (2 * step)
    return grads


def assert_minimises(formula, model, data, *, step=2, **settings):
    """The loss and its gradient are those of `formula`, also in batches of `step` samples."""
    trainer = plait.Trainer(model, data, optimizer="sgd", lr=1, **settings)
    start = trainer.weights
    expected = differences(formula, start)
    grads, metrics = trainer.gradients(data)
    losses = [metrics.loss, trainer.evaluate(data).loss]
    trainer.fit(
        data,
        batch_size=step,
        accumulate=1000,
        shuffle=False,
        progress=lambda state: losses.append(state.training.loss),
    )
    np.testing.assert_allclose(losses, [formula(start)] * 3, 1e-10)
    for name, grad in expected.items():
        np.testing.assert_allclose(grads[name], grad, atol=1e-7)
        np.testing.assert_allclose(start[name] - trainer.weights[name], grad, atol=1e-7)
    return trainer
