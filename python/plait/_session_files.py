"""The options of a session that read or write a model's files."""

import contextlib
import os
from collections.abc import Iterator
from dataclasses import replace

from plait import _config_entries
from plait._compiled import is_plain
from plait._errors import Error, Status
from plait._loaded import shared_model
from plait._model import Model, Source, load
from plait._options import SessionOptions
from plait._warnings import warn

_OLDEST_WRITTEN_OPSET = 11


@contextlib.contextmanager
def model_for(source: Source, options: SessionOptions) -> Iterator[Model]:
    """The model to compile within the context. It is shared unless the options bring weights."""
    folder = options._entries.get(_config_entries.DATA_FOLDER) or None
    files, initializers = options._data_files, options._initializers
    if folder or files or initializers:
        yield load(source, data_folder=folder, data_files=files, initializers=initializers)
    else:
        with shared_model(source) as model:
            yield model


def write_optimized(model: Model, options: SessionOptions) -> None:
    """Honours `optimized_model_filepath`, with standard ONNX that any runtime can load."""
    path = os.fspath(options.optimized_model_filepath)
    if path.endswith(".ort"):
        warn(f"{path} is not written: plait cannot write ONNX Runtime's own format")
    elif path:
        (model if is_plain(options) else _simplified(model, options)).save(path)


def _simplified(model: Model, options: SessionOptions) -> Model:
    try:
        return model.simplify(options.fixed_sizes, opset=max(model.opset, _OLDEST_WRITTEN_OPSET))
    except Error as error:
        if error.status != Status.UNSUPPORTED:
            raise
        warn(f"the optimized model is written as it was loaded: {error}")
        return model


def without_files(options: SessionOptions) -> SessionOptions:
    """The options for a session of a model that has been loaded and written already."""
    entries = {k: v for k, v in options._entries.items() if k != _config_entries.DATA_FOLDER}
    return replace(
        options, optimized_model_filepath="", _entries=entries, _initializers={}, _data_files={}
    )
