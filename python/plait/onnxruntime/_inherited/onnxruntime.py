"""What `import onnxruntime` finds in a process to which multiprocessing has passed `sys.path`."""

import sys

from plait.onnxruntime import install

del sys.modules[__name__]
install()
