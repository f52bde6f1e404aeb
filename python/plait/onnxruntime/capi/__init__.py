"""The package in which ONNX Runtime keeps its exceptions."""

from plait.onnxruntime.capi import onnxruntime_pybind11_state

__all__ = ["onnxruntime_pybind11_state"]
