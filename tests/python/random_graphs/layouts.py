"""The ways in which a caller's array may lie in memory."""

import ctypes
import mmap

import numpy as np

PROT_NONE = 0
_libc = ctypes.CDLL(None, use_errno=True)


def _compact(array):
    return array.copy()


def _transposed(array):
    return array.copy(order="F")


def _reversed(array):
    return array[..., ::-1].copy()[..., ::-1]


def _spaced(array):
    return np.repeat(array, 2, axis=-1)[..., ::2]


def _before_guard_page(array):
    """A copy past whose end a read crashes, even in a kernel that no sanitizer sees into."""
    room = -(-array.nbytes // mmap.PAGESIZE) * mmap.PAGESIZE
    pages = np.frombuffer(mmap.mmap(-1, room + mmap.PAGESIZE), np.uint8)
    guard = ctypes.c_void_p(pages.ctypes.data + room)
    if _libc.mprotect(guard, ctypes.c_size_t(mmap.PAGESIZE), PROT_NONE) != 0:
        raise OSError(ctypes.get_errno(), "mprotect failed")
    guarded = pages[room - array.nbytes : room].view(array.dtype).reshape(array.shape)
    guarded[...] = array
    return guarded


LAYOUTS = _compact, _transposed, _reversed, _spaced, _before_guard_page


def in_any_layout(array, chooser):
    """A copy of `array`, laid out as the random generator `chooser` decides."""
    return chooser.choice(LAYOUTS)(array) if array.ndim else array.copy()
