"""Models, and what can be made from them."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from plait import _core, _data, _trainer
from plait._compare import Comparison, compare
from plait._derivatives import Derivatives, Kind, request_for
from plait._errors import Error, Status
from plait._gradients import Names, as_names
from plait._report import ExpectedShape, Report, spell_shapes, split_dims
from plait._signature import ModelMetadata, NodeArg, describe


class _Serializable(Protocol):
    def SerializeToString(self) -> bytes: ...


DynamicAxes: TypeAlias = str | Iterable[str] | Mapping[str, Mapping[int, str]]


def _list_axes(dynamic: DynamicAxes) -> tuple[tuple[str, int, str], ...]:
    if isinstance(dynamic, Mapping):
        return tuple((x, axis, name) for x, axes in dynamic.items() for axis, name in axes.items())
    found = []
    for text in [dynamic] if isinstance(dynamic, str) else dynamic:
        match = re.fullmatch(r"(.+):(-?\d+)=([^=]+)", text)
        if not match:
            raise ValueError(f"expected INPUT:AXIS=NAME, such as 'x:0=batch', not {text!r}")
        found.append((match[1], int(match[2]), match[3]))
    return tuple(found)


class Verification(NamedTuple):
    """What the original model vouched for, at a size other than the frozen one."""

    evidence: str
    """One of "samples", "padding", "prefix", "crop", "shapes" and "renamed"."""
    frozen_size: int
    tried_size: int


class _File(NamedTuple):
    """A model's file as it was at one time."""

    path: str
    size: int
    modified: int

    @classmethod
    def at(cls, path: str | os.PathLike[str]) -> _File | None:
        try:
            facts = os.stat(path)
        except OSError:
            return None
        return cls(os.path.abspath(path), facts.st_size, facts.st_mtime_ns)


class Model:
    """An ONNX model, from `plait.load`. It never changes: its methods make new models."""

    def __init__(
        self, handle: _core.ModelHandle, max_memory: int = 0, file: _File | None = None
    ) -> None:
        self._handle = handle
        self._max_memory = max_memory
        self._file = file
        self._derivatives = Derivatives(handle)
        #: What `simplify` changed in making this model, as `plait simplify --json` prints it.
        self.changes: dict[str, Any] | None = None
        #: For the result of `fix`: how each size that it freed was verified.
        self.verified: dict[str, Verification] = {}

    def _derive(self, handle: _core.ModelHandle) -> Model:
        """Wraps a model that was made from this one, and so shares its budget."""
        return Model(handle, self._max_memory)

    @property
    def inputs(self) -> list[NodeArg]:
        """The inputs that have no default."""
        found = _core.inputs(self._handle)
        return [describe(name, type_) for name, type_, has_default in found if not has_default]

    @property
    def outputs(self) -> list[NodeArg]:
        """The outputs, as the file declares them."""
        return [describe(name, type_) for name, type_ in _core.outputs(self._handle)]

    @property
    def metadata(self) -> ModelMetadata:
        """What the model says about itself."""
        facts = json.loads(_core.metadata(self._handle))
        return ModelMetadata(
            producer_name=facts["producer"],
            graph_name=facts["graph"],
            domain=facts["domain"],
            description=facts["doc"],
            graph_description=facts["graph_doc"],
            version=facts["version"],
            custom_metadata_map=facts["properties"],
        )

    @property
    def opset(self) -> int:
        """The version of ONNX's own operators that it imports, or 0 if it needs none."""
        return int(json.loads(_core.metadata(self._handle))["opset"])

    @property
    def warnings(self) -> list[str]:
        """What loading or making this model had to tell."""
        return _core.warnings(self._handle)

    def expose(self, *names: str) -> Model:
        """A model that also outputs the named inner values."""
        return self._derive(_core.expose(self._handle, names))

    def grad(
        self,
        of: Names = None,
        wrt: Names = None,
        *,
        wrt_weights: bool = False,
        forward: bool = False,
        suffix: str | None = None,
        stop_gradient: Names = None,
    ) -> Model:
        """The gradient model, with inputs `<of>_grad` and outputs `<wrt>_grad` added.

        `of` and `wrt` are names or globs, by default the float outputs and inputs. With `forward`
        the new inputs are `<wrt>_tangent` and the new outputs `<of>_tangent`. No gradient passes
        through the values in `stop_gradient`.
        """
        request = request_for(of, wrt, wrt_weights, forward, suffix, stop_gradient)
        return self._derive(_core.grad(self._handle, request))

    def gradients(
        self,
        feeds: Mapping[str, Any],
        of: Names = None,
        wrt: Names = None,
        *,
        wrt_weights: bool = False,
        forward: bool = False,
        suffix: str | None = None,
        stop_gradient: Names = None,
        device: str = "cpu",
        precision: str = "float32",
    ) -> dict[str, Any]:
        """The new outputs of the gradient model. A seed that is not fed is all ones.

        This and the next three compile on the first call, and remember their last few requests.
        They compute on `device`, such as "cuda", and bring their results to the host.
        """
        request = request_for(
            of, wrt, wrt_weights, forward, suffix, stop_gradient, device, precision
        )
        return self._derivatives.compute(Kind.GRADIENTS, request, feeds)

    def per_sample_gradients(
        self,
        feeds: Mapping[str, Any],
        of: Names = None,
        wrt: Names = None,
        *,
        device: str = "cpu",
        precision: str = "float32",
    ) -> dict[str, Any]:
        """What `gradients` gives for each sample alone, along a new first axis.

        Without `wrt`, they are for the weights.
        """
        request = request_for(of, wrt, device=device, precision=precision)
        return self._derivatives.compute(Kind.PER_SAMPLE_GRADIENTS, request, feeds)

    def jacobian(
        self,
        feeds: Mapping[str, Any],
        of: Names = None,
        wrt: Names = None,
        *,
        forward: bool = False,
        device: str = "cpu",
        precision: str = "float32",
    ) -> NDArray[Any]:
        """An array in the shape of `of` followed by that of `wrt`, which are one value each.

        It takes a pass for each element of `of`, or with `forward` for each element of `wrt`.
        """
        request = request_for(of, wrt, forward=forward, device=device, precision=precision)
        [jacobian] = self._derivatives.compute(Kind.JACOBIAN, request, feeds).values()
        return jacobian

    def hessian(
        self,
        feeds: Mapping[str, Any],
        of: Names = None,
        wrt: Names = None,
        *,
        device: str = "cpu",
        precision: str = "float32",
    ) -> NDArray[Any]:
        """An array in the shape of `of` followed by that of `wrt` twice."""
        request = request_for(of, wrt, device=device, precision=precision)
        [hessian] = self._derivatives.compute(Kind.HESSIAN, request, feeds).values()
        return hessian

    def verify_grad(
        self,
        feeds: Mapping[str, Any],
        of: Names = None,
        wrt: Names = None,
        *,
        wrt_weights: bool = False,
        forward: bool = False,
        device: str = "cpu",
    ) -> dict[str, Any]:
        """Compares with float64 finite differences. The report has "ok" and "errors" by `wrt`."""
        request = request_for(of, wrt, wrt_weights, forward, device=device)
        return dict(json.loads(_core.verify_grad(self._handle, request, dict(feeds))))

    def train(self, data: _data.Data, **settings: Any) -> Model:
        """A fine-tuned model. The settings are those of `Trainer` and of `Trainer.fit`."""
        return _trainer.train(self, data, settings)

    def open_weights(self, wrt: Names = None) -> tuple[Model, dict[str, NDArray[Any]]]:
        """A model that takes weights as inputs, and their arrays, for an optimiser of your own.

        `wrt` chooses them by name or glob, by default those that `train` would train.
        """
        handle, weights = _core.open_weights(self._handle, None if wrt is None else as_names(wrt))
        return self._derive(handle), weights

    def with_weights(self, weights: Mapping[str, Any]) -> Model:
        """This model with other weights, under the names that `open_weights` gives them."""
        return self._derive(_core.with_weights(self._handle, dict(weights)))

    def add_lora(
        self, rank: int, alpha: float | None = None, to: Names = None, *, seed: int = 0
    ) -> Model:
        """A model with fresh low-rank adapters, which are then all that it trains by default.

        They go beside every product by a stored matrix, or those whose layer, weight or node
        matches a glob in `to`. They are scaled by `alpha / rank`, which is 1 by default.
        """
        if alpha is not None and not alpha > 0:
            raise _core.Error(f"alpha must be positive, not {alpha}")
        if to is not None and not (to := as_names(to)):
            raise _core.Error("`to` is empty, so no layer would get an adapter")
        return self._derive(_core.add_lora(self._handle, rank, alpha or 0, to or (), seed))

    def merge_lora(self) -> Model:
        """A plain model with the adapters added into its weights, which are then floats."""
        return self._derive(_core.merge_lora(self._handle))

    def with_head(self, classes: int, *, seed: int = 0) -> Model:
        """A model whose last layer is a fresh one with `classes` outputs."""
        return self._derive(_core.with_head(self._handle, classes, seed))

    @property
    def adapters(self) -> list[dict[str, Any]]:
        """For each adapter, its "layer", "inputs", "outputs", "rank" and "alpha"."""
        return list(json.loads(_core.adapters(self._handle)))

    def save_adapters(self, path: str | os.PathLike[str]) -> None:
        """Writes only the adapters, and any new head, as a safetensors file."""
        _core.save_adapters(self._handle, os.fsencode(path))

    def load_adapters(self, path: str | os.PathLike[str]) -> Model:
        """A model with the adapters in such a file, in place of any that this one has."""
        return self._derive(_core.load_adapters(self._handle, os.fsencode(path)))

    def check(
        self,
        dims: Mapping[str, int | range] | None = None,
        *,
        values: Mapping[str, Any] | None = None,
        expect: Mapping[str, ExpectedShape] | None = None,
        independent: Names = None,
        assume_declared: bool = False,
        strict: bool = False,
    ) -> Report:
        """Infers every shape, and finds the input sizes that work. `dims` fixes some by name.

        A `range` in `dims`, such as `range(32, 1025, 32)`, demands that every size in it runs.
        `values` are inputs to take as known. `expect` gives values the shapes that they must have,
        such as `{"y": ["batch", 10]}`. Positions along the sizes in `independent` must neither
        influence each other nor change places. With `assume_declared` an unknown operator is only a
        warning, and with `strict` a warning fails the check.
        """
        sizes, ranges = split_dims(dims or {})
        terms = (ranges, dict(values or {}), spell_shapes(expect or {}), as_names(independent))
        return Report(
            _core.check(self._handle, sizes, *terms, assume_declared, strict), self._derive
        )

    def simplify(self, dims: Mapping[str, int] | None = None, *, opset: int | None = None) -> Model:
        """A smaller model of standard operators with the same outputs, at the sizes in `dims`.

        It imports `opset`, or `Error` names the nodes that cannot be written so. Its `changes` say
        what was done.
        """
        if opset == 0:
            raise ValueError("there is no opset 0")
        handle, changes = _core.simplify(self._handle, tuple((dims or {}).items()), opset or 0)
        simplified = self._derive(handle)
        simplified.changes = json.loads(changes)
        return simplified

    def cut(
        self, inputs: Names = None, outputs: Names = None, dims: Mapping[str, int] | None = None
    ) -> Model:
        """The part from the values `inputs` to the values `outputs`, with inferred shapes."""
        sizes = tuple((dims or {}).items())
        return self._derive(_core.cut(self._handle, as_names(inputs), as_names(outputs), sizes))

    def compare(
        self, other: Source | None = None, feeds: Mapping[str, Any] | None = None, **options: Any
    ) -> Comparison:
        """`plait.compare` of this model with `other`, or of its optimised and plain plans."""
        return compare(self, other, feeds, **options)

    def fix(self, dynamic: DynamicAxes, dims: Mapping[str, int] | None = None) -> Model:
        """A model in which frozen sizes are free, or `Error` if that would be wrong or a guess.

        `dynamic` is as in `torch.onnx.export`, `{"x": {0: "batch"}}`, or as in the command,
        `"x:0=batch"` or a list of those. The repair is verified with the other sizes at `dims`.
        The result's `verified` says how, and its `warnings` give the bounds on the freed sizes.
        """
        axes = _list_axes(dynamic)
        handle, shown = _core.fix(self._handle, axes, tuple((dims or {}).items()))
        fixed = self._derive(handle)
        fixed.verified = {
            name: Verification(*each) for (_, _, name), each in zip(axes, shown, strict=True)
        }
        return fixed

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes an ONNX file, replacing any that is there whole or not at all."""
        _core.save(self._handle, os.fsencode(path))

    def to_bytes(self) -> bytes:
        """The bytes of an ONNX file."""
        return _core.serialize(self._handle)

    def __reduce__(self) -> tuple[Callable[..., Model], tuple[Any, ...]]:
        try:
            return _unpickle, (self.to_bytes(), self._max_memory)
        except _core.Error:
            # It is too large for one ONNX file or for its budget, but whoever unpickles it may see
            # the same disk.
            if self._file is None:
                raise
        self.expose()  # Fails if the cause was instead that its weights have been overwritten.
        return _unpickle, (self._file, self._max_memory)

    def __copy__(self) -> Model:
        return self

    def __deepcopy__(self, memo: dict[int, Any]) -> Model:
        return self

    def __repr__(self) -> str:
        inputs = ", ".join(value.name for value in self.inputs)
        outputs = ", ".join(value.name for value in self.outputs)
        return f"<plait.Model ({inputs}) -> ({outputs})>"


Source: TypeAlias = str | os.PathLike[str] | bytes | bytearray | memoryview | Model | _Serializable


def load(
    path_or_bytes: Source,
    *,
    max_memory: int = 0,
    data_folder: str | os.PathLike[str] | None = None,
    data_files: Mapping[str, Any] | None = None,
    initializers: Mapping[str, Any] | None = None,
) -> Model:
    """Loads a model from a path, from the bytes of an ONNX file, or from an `onnx.ModelProto`.

    `max_memory`, unless it is 0, bounds the bytes that the model and all made from it may hold.

    External data is taken from `data_files`, which has the bytes of files by their locations, or
    else from under `data_folder`, by default the model's own. The arrays of `initializers` replace
    the stored ones of those names.
    """
    if max_memory < 0:
        raise ValueError(f"max_memory cannot be negative, but is {max_memory}")
    folder = None if data_folder is None else os.fsencode(data_folder)
    files = {name: np.frombuffer(data, np.uint8) for name, data in (data_files or {}).items()}
    sources = folder, files, dict(initializers or {})
    if isinstance(path_or_bytes, Model) and not max_memory and not initializers:
        return path_or_bytes
    if isinstance(path_or_bytes, str | os.PathLike):
        file = None if any(sources) else _File.at(path_or_bytes)
        handle = _core.load(os.fsencode(path_or_bytes), b"", max_memory, *sources)
        return Model(handle, max_memory, file)
    return Model(_core.load(None, _content_of(path_or_bytes), max_memory, *sources), max_memory)


def _content_of(source: object) -> bytes | bytearray | memoryview:
    if isinstance(source, bytes | bytearray | memoryview):
        return source
    if isinstance(source, Model):
        return source.to_bytes()
    if hasattr(source, "SerializeToString"):
        return bytes(source.SerializeToString())
    raise TypeError(f"cannot load a model from {type(source).__name__}")


def _unpickle(content: bytes | _File, max_memory: int) -> Model:
    if isinstance(content, bytes):
        return load(content, max_memory=max_memory)
    model = load(content.path, max_memory=max_memory)
    if model._file != content:
        raise Error(
            f"{content.path} has changed since the pickled model was loaded from it",
            status=Status.IO_ERROR,
        )
    return model
