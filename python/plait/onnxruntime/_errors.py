"""ONNX Runtime's exceptions. Each is a `plait.Error` too."""

import functools
import re
from collections.abc import Callable, Sequence
from typing import ParamSpec, TypeAlias, TypeVar

from plait._errors import Error, Status


class OrtError(Error):
    """`code` is how ONNX Runtime's messages start, which some clients look for."""

    code = "1 : FAIL"


class Fail(OrtError):
    """A failure of no other kind."""


class InvalidArgument(OrtError):
    """A name or an input does not suit the model."""

    code = "2 : INVALID_ARGUMENT"


class NoSuchFile(OrtError):
    """A file cannot be read."""

    code = "3 : NO_SUCHFILE"


class RuntimeException(OrtError):
    """A node has failed, or memory has run out."""

    code = "6 : RUNTIME_EXCEPTION"


class InvalidProtobuf(OrtError):
    """The file cannot be read as a model."""

    code = "7 : INVALID_PROTOBUF"


class NotImplemented(OrtError):  # noqa: A001
    """The model needs an operator or a type that plait lacks."""

    code = "9 : NOT_IMPLEMENTED"


class InvalidGraph(OrtError):
    """The model breaks the rules of ONNX."""

    code = "10 : INVALID_GRAPH"


class EPFail(OrtError):
    """A device has failed."""

    code = "11 : EP_FAIL"


class ModelLoadCanceled(OrtError):
    """The options' cancellation flag was set."""

    code = "12 : MODEL_LOAD_CANCELED"


class DeviceReset(OrtError):
    """Clients may name it, but plait has no occasion to raise it."""


class EngineError(OrtError):
    """Clients may name it, but plait has no occasion to raise it."""


class ModelLoaded(OrtError):
    """Clients may name it, but plait has no occasion to raise it."""


class ModelRequiresCompilation(OrtError):
    """Clients may name it, but plait has no occasion to raise it."""


class NoModel(OrtError):
    """Clients may name it, but plait has no occasion to raise it."""


class NotFound(OrtError):
    """Clients may name it, but plait has no occasion to raise it."""


# For each of these faults ONNX Runtime's class depends on the operator, so any will catch it.
class NodeFailed(Fail, InvalidArgument, RuntimeException):
    """The inputs have the declared types, but do not suit a node."""

    code = Fail.code


class BadGraph(InvalidGraph, Fail, InvalidArgument):
    """The nodes do not fit together."""


class Unsupported(NotImplemented, InvalidGraph, Fail):
    """An operator is unknown, or lacks a type."""


class MissingInput(InvalidArgument, ValueError):
    """ONNX Runtime checks this in Python, and raises a ValueError."""


Rules: TypeAlias = Sequence[tuple[Status, str, type[OrtError]]]
"""The class for an error with a status, whose message starts as a pattern says."""

_ALWAYS: Rules = [
    (Status.INVALID_ARGUMENT, "", InvalidArgument),
    (Status.UNSUPPORTED, "", Unsupported),
    (Status.OUT_OF_MEMORY, "", RuntimeException),
    (Status.DEVICE_ERROR, "", EPFail),
]
LOADING: Rules = [
    (Status.IO_ERROR, "", NoSuchFile),
    (Status.INVALID_MODEL, r".*\b(node|initializer|graph's)\b", BadGraph),
    (Status.INVALID_MODEL, "", InvalidProtobuf),
]
COMPILING: Rules = [
    (Status.INVALID_MODEL, "", BadGraph),
    (Status.INTERRUPTED, "", ModelLoadCanceled),
]
RUNNING: Rules = [
    (Status.INVALID_DATA, "input '.*' is missing", MissingInput),
    (Status.INVALID_DATA, "input '|the model has no (in|out)put '", InvalidArgument),
    (Status.INVALID_DATA, "", NodeFailed),
    (Status.INVALID_MODEL, "", NodeFailed),
]


def _reworded(error: Error, rules: Rules) -> OrtError:
    fitting = (
        kind
        for status, start, kind in (*rules, *_ALWAYS)
        if error.status == status and re.match(start, str(error))
    )
    kind = next(fitting, Fail)
    return kind(f"[ONNXRuntimeError] : {kind.code} : {error}", status=error.status)


Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")


def raising(rules: Rules, function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
    """`function`, with its errors turned into ONNX Runtime's."""

    @functools.wraps(function)
    def wrapper(*args: Parameters.args, **kwargs: Parameters.kwargs) -> Result:
        try:
            return function(*args, **kwargs)
        except OrtError:
            raise
        except Error as error:
            raise _reworded(error, rules) from None

    return wrapper
