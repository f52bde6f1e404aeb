"""The package's exception."""

from enum import IntEnum


class Status(IntEnum):
    """The kind of a failure: the C API's `plait_status`."""

    INVALID_ARGUMENT = 1
    """The call itself is wrong."""
    INVALID_MODEL = 2
    """The model breaks the rules of ONNX, or no input can run."""
    INVALID_DATA = 3
    """A value's type, shape or contents do not suit where it is used."""
    UNSUPPORTED = 4
    """Valid, but not something that this build of plait does."""
    IO_ERROR = 5
    OUT_OF_MEMORY = 6
    """The allocator failed, or the memory budget is spent."""
    LIMIT_EXCEEDED = 7
    """A stated limit on rank, nesting or size is passed."""
    INTERRUPTED = 8
    """The work was cancelled, or its time ran out."""
    INTERNAL_ERROR = 9
    """plait caught a fault of its own, and gave no result."""
    DEVICE_ERROR = 10
    """A GPU or its driver is missing, or has failed."""


class Error(RuntimeError):
    """A failure of a model, its data or a call. `status` tells its kind."""

    __module__ = "plait"

    def __init__(self, *args: object, status: int = Status.INVALID_ARGUMENT) -> None:
        super().__init__(*args)
        self.status = Status(status)
