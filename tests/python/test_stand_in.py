"""`plait.onnxruntime`, beside the real package and without it."""

import inspect
import os
import pickle
import re
import sys
from pathlib import Path

import numpy as np
import onnxruntime
import plait.onnxruntime
import pytest
from onnxruntime.capi import onnxruntime_pybind11_state as real_state
from plait.onnxruntime.capi import onnxruntime_pybind11_state as state
from support import parse
from support.command import BUILD, MODELS, ROOT, run_program

pytestmark = pytest.mark.usefixtures("in_scratch_folder")

DIGITS = str(MODELS / "digits.onnx")

# Names


def public(thing):
    return {name for name in dir(thing) if not name.startswith("_")}


def absent_names():
    """Of the real package's module and its classes, which are written `Class.name`."""
    # What its __init__.py leaves behind is no part of its interface.
    wanted = {name for name in public(onnxruntime) if not inspect.ismodule(vars(onnxruntime)[name])}
    wanted.remove("import_capi_exception")
    absent = wanted - public(plait.onnxruntime)
    for name in wanted - absent:
        real, own = getattr(onnxruntime, name), getattr(plait.onnxruntime, name)
        if inspect.isclass(real):
            members = getattr(real, "__members__", None) or public(real)
            fields = {*getattr(own, "__dataclass_fields__", ())}
            absent |= {f"{name}.{each}" for each in {*members} - fields if not hasattr(own, each)}
    return absent


def test_the_manual_lists_just_the_names_that_are_absent():
    table = re.search(r"^\| Absent \|.*?\n\n", (ROOT / "docs/python.md").read_text(), re.M | re.S)
    cells = "".join(row.split("|")[1] for row in table[0].strip().splitlines())
    assert set(re.findall(r"`(.+?)`", cells)) == absent_names()
    assert onnxruntime.__version__ == plait.onnxruntime._real.FOLLOWED_VERSION


def test_enumerations_have_the_real_numbers():
    for name in plait.onnxruntime.__all__:
        for member, value in getattr(getattr(onnxruntime, name), "__members__", {}).items():
            assert getattr(plait.onnxruntime, name)[member] == int(value)


@pytest.mark.parametrize("kind", ["SessionOptions", "RunOptions"])
def test_options_have_the_real_defaults(kind):
    real, own = getattr(onnxruntime, kind)(), getattr(plait.onnxruntime, kind)()
    for name in public(real):
        if not callable(default := getattr(real, name)):
            assert getattr(own, name) == getattr(default, "value", default)


@pytest.mark.parametrize("source", [DIGITS, Path(DIGITS), Path(DIGITS).read_bytes()], ids=type)
def test_the_private_attributes_that_clients_read(source):
    real, own = (each.InferenceSession(source) for each in (onnxruntime, plait.onnxruntime))
    for name in ("_model_path", "_providers", "_provider_options", "_overridable_initializers"):
        assert getattr(own, name) == getattr(real, name)
    assert (own._model_bytes is None) == (real._model_bytes is None)
    assert own._inputs_meta[0].shape == real._inputs_meta[0].shape
    assert own._outputs_meta[0].name == real._outputs_meta[0].name
    assert own._model_meta.graph_name == real._model_meta.graph_name
    assert own._sess_options.enable_mem_reuse and own._sess.run


class OwnPickling(plait.onnxruntime.InferenceSession):
    def __init__(self, path):
        super().__init__(path)
        self._model = self._options = self._inputs = self._handle = self.path = path

    def __getstate__(self):
        return self.path

    def __setstate__(self, path):
        self.__init__(path)


def test_a_derived_class_has_its_own_attributes_and_pickling():
    pickled = pickle.dumps(OwnPickling(DIGITS))
    (logits,) = pickle.loads(pickled).run(None, {"image": np.ones((1, 1, 8, 8), np.float32)})
    assert len(pickled) < 500 and logits.shape == (1, 10)


# Exceptions

RESHAPE = "g (float[n, 2] x, int64[1] s) => (y) { r = Reshape(x, s) y = Gather(r, s) }"
X, S = np.ones((1, 2), np.float32), np.array([2])


def opened(ort, text=RESHAPE):
    return ort.InferenceSession(parse(text).SerializeToString())


@pytest.mark.parametrize(
    "call",
    [
        lambda ort: ort.InferenceSession("absent.onnx"),
        lambda ort: ort.InferenceSession(b"no model at all"),
        lambda ort: ort.InferenceSession(Path(DIGITS).read_bytes()[:999]),
        lambda ort: opened(ort, "g (float x) => (y) { y = Novel(x) }"),
        lambda ort: opened(ort, "g (float x) => (y) { y = com.microsoft.Novel(x) }"),
        lambda ort: opened(ort, "g (float x) => (y) { y = Add(x, nothing) }"),
        lambda ort: opened(ort, "g (float x, int64 w) => (y) { y = Add(x, w) }"),
        lambda ort: opened(ort, "g (float[2] x, float[3] w) => (y) { y = Add(x, w) }"),
        lambda ort: opened(ort).run(None, {"x": X}),
        lambda ort: opened(ort).run(None, {"x": X, "s": S, "t": S}),
        lambda ort: opened(ort).run(["z"], {"x": X, "s": S}),
        lambda ort: opened(ort).run(None, {"x": S, "s": S}),
        lambda ort: opened(ort).run(None, {"x": X.T, "s": S}),
        lambda ort: opened(ort).run(None, {"x": X, "s": S + 1}),
        lambda ort: opened(ort).run(None, {"x": X, "s": S}),
    ],
)
def test_what_catches_the_real_exception_catches_plaits(call):
    with pytest.raises(Exception) as real:  # noqa: B017
        call(onnxruntime)
    with pytest.raises(getattr(state, real.typename, real.type)) as own:
        call(plait.onnxruntime)
    copy = pickle.loads(pickle.dumps(own.value))
    assert isinstance(copy, plait.Error) and (type(copy), copy.status) == (
        own.type,
        own.value.status,
    )
    if own.typename == real.typename:
        assert str(own.value).split(" : ")[:3] == str(real.value).split(" : ")[:3]


def test_every_exception_is_there():
    real = [each for each in vars(real_state).values() if inspect.isclass(each)]
    for each in real:
        assert not issubclass(each, Exception) or issubclass(
            getattr(state, each.__name__), Exception
        )


# Installing


def python(*words, path=(), flags=(), **options):
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, [BUILD / "python", *path]))}
    return run_program(sys.executable, *flags, *words, env=environment, **options)


PROGRAM = f"""
import importlib.metadata, importlib.util, multiprocessing, sys
import numpy as np
import onnxruntime
import neighbour
from onnxruntime.capi import _pybind_state
from onnxruntime.capi.onnxruntime_inference_collection import InferenceSession
from onnxruntime.capi.onnxruntime_pybind11_state import InvalidArgument

def engine():
    session = InferenceSession({DIGITS!r})
    try:
        session.run(None, {{"image": np.ones(1)}})
    except InvalidArgument:
        return type(session).__module__.partition(".")[0]

if __name__ == "__main__":
    onnxruntime.disable_telemetry_events()
    assert importlib.util.find_spec("onnxruntime")
    assert _pybind_state.InvalidArgument is InvalidArgument
    assert importlib.metadata.version("onnxruntime") == onnxruntime.__version__
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        print(engine(), pool.apply(engine), onnxruntime.__version__, *sys.argv[1:])
    sys.exit(3)
"""


def without_real_package():
    """How to start a Python that has only what plait needs."""
    os.mkdir("site")
    for each in Path(np.__file__).parents[1].iterdir():
        if each.name.startswith(("numpy", "ml_dtypes")):
            os.symlink(each, f"site/{each.name}")
    return {"flags": ["-S"], "path": [os.path.abspath("site")]}


@pytest.mark.parametrize("has_real", [True, False])
@pytest.mark.parametrize("target", [["app/program.py"], ["-m", "program"]])
def test_a_program_and_its_workers_run_on_plait(has_real, target):
    os.mkdir("app")
    Path("app/program.py").write_text(PROGRAM)
    Path("app/neighbour.py").touch()
    setting = {} if has_real else without_real_package()
    folder = "app" if "-m" in target else "."
    done = python(
        "-m", "plait.onnxruntime", *target, "-h", "--", "a", status=3, cwd=folder, **setting
    )
    assert done.stdout.split() == ["plait", "plait", onnxruntime.__version__, "-h", "--", "a"]


def test_a_missing_program_is_named():
    assert "no file 'absent.py'" in python("-m", "plait.onnxruntime", "absent.py", status=2).stderr


TOOLS = f"""
import numpy as np, onnxruntime
from onnxruntime import quantization
from onnxruntime.capi._pybind_state import quantize_matmul_4bits

class Reader(quantization.CalibrationDataReader):
    batches = iter([dict(np.load({str(MODELS / "digits_samples.npz")!r}))])
    def get_next(self):
        return next(self.batches, None)

quantization.quantize_static({DIGITS!r}, "int8.onnx", Reader())
print(quantization.calibrate.onnxruntime.get_build_info(), quantize_matmul_4bits.__name__)
"""


@pytest.mark.parametrize("before", ["", "import onnxruntime.quantization"])
def test_the_real_tools_stay_usable(before):
    installing = "import plait.onnxruntime as p; p.install(); p.install()"
    done = python("-c", "\n".join([before, installing, TOOLS]))
    assert re.fullmatch(r"plait .* quantize_matmul_4bits\n", done.stdout)
    assert ("imported before install()" in done.stderr) == bool(before)
    assert Path("int8.onnx").exists()
