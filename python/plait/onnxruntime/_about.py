"""How the stand-in describes itself."""

from plait import _core
from plait._devices import devices
from plait.onnxruntime import _real

package_name = _real.NAME
version = _real.version()
cuda_version = ""


def get_version_string() -> str:
    """ONNX Runtime's version: the installed one's, or else the one whose interface plait has."""
    return version


def get_build_info() -> str:
    """Tells plait from the real package."""
    return f"plait {_core.version}, in place of ONNX Runtime {version}"


def print_debug_info() -> None:
    """Prints that, and the devices."""
    print(get_build_info(), *devices(), sep="\n")
