"""Sessions that raise ONNX Runtime's exceptions."""

from plait._session import InferenceSession as _Session
from plait.onnxruntime._errors import COMPILING, LOADING, RUNNING, raising


class InferenceSession(_Session):
    """A `plait.InferenceSession` whose errors have ONNX Runtime's classes too."""

    __init__ = raising(LOADING, _Session.__init__)
    _create_inference_session = raising(COMPILING, _Session._create_inference_session)
    run = raising(RUNNING, _Session.run)
    run_with_ort_values = raising(RUNNING, _Session.run_with_ort_values)
    run_with_iobinding = raising(RUNNING, _Session.run_with_iobinding)
