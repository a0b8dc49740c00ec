"""Sends arrays of NumPy, CuPy or PyTorch through gpu-hl and back. It runs in the suite's process."""

import ctypes
import importlib
import weakref
from dataclasses import dataclass
from types import ModuleType

import numpy as np

# A capsule keeps a pointer to its name, so these must live on.
NAMES = {False: b"dltensor", True: b"dltensor_versioned"}
USED_NAMES = {False: b"used_dltensor", True: b"used_dltensor_versioned"}
POINTER = ctypes.c_void_p

new_capsule = ctypes.PYFUNCTYPE(ctypes.py_object, POINTER, ctypes.c_char_p, POINTER)(
    ("PyCapsule_New", ctypes.pythonapi)
)
open_capsule = ctypes.PYFUNCTYPE(POINTER, ctypes.py_object, ctypes.c_char_p)(("PyCapsule_GetPointer", ctypes.pythonapi))
rename_capsule = ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_SetName", ctypes.pythonapi)
)
Answer = ctypes.CFUNCTYPE(POINTER, POINTER, POINTER, ctypes.c_bool)


@dataclass
class Export:
    """A tensor of gpu-hl, as `from_dlpack` wants it."""

    capsule: object
    device: tuple[int, int]

    def __dlpack__(self, **_options: object) -> object:
        return self.capsule

    def __dlpack_device__(self) -> tuple[int, int]:
        return self.device


@dataclass
class Peer:
    """gpu-hl's side: its stream, the driver's handle for that, and the addresses of its functions."""

    stream: int
    handle: int | None
    device: tuple[int, int]
    legacy: int
    versioned: int

    def send(self, array: object, *, is_versioned: bool, doubles: bool) -> Export:
        capsule = array.__dlpack__(stream=self.handle, max_version=(1, 0) if is_versioned else None)
        managed = open_capsule(capsule, NAMES[is_versioned])
        rename_capsule(capsule, USED_NAMES[is_versioned])
        result = Answer(self.versioned if is_versioned else self.legacy)(self.stream, managed, doubles)
        assert result, "gpu-hl refused the array"
        return Export(new_capsule(result, NAMES[is_versioned], None), self.device)


def upload(library: ModuleType, array: np.ndarray, peer: Peer) -> object:
    if library.__name__ == "torch":
        return library.tensor(array, device=f"cuda:{peer.device[1]}")
    return library.array(array)


def main(module: str, peer: Peer) -> None:
    library = importlib.import_module(module)
    if module == "cupy":
        library.cuda.Device(peer.device[1]).use()
    values = np.arange(24).reshape(4, 6)

    for code in "? i1 u1 i2 u2 i4 u4 i8 u8 f2 f4 f8 c8 c16".split():
        array = upload(library, values.astype(code), peer)
        back = library.from_dlpack(peer.send(array, is_versioned=True, doubles=False))
        assert back.dtype == array.dtype and back.tolist() == array.T.tolist(), code

    array = upload(library, values.astype("f4"), peer)
    views = [array, array.T, array[1:, 1::2], array[2, 3, ...], array[:0], library.broadcast_to(array[1], (3, 6))]
    if module != "torch":
        views.append(array[::-1, ::-2])
    for view in views:
        # NumPy's broadcasts are read-only, which only the versioned form can say.
        for is_versioned in (True, False) if view.shape != (3, 6) else (True,):
            back = library.from_dlpack(peer.send(view, is_versioned=is_versioned, doubles=True))
            assert back.shape == view.shape and back.tolist() == (view * 2).tolist(), view

    # What comes back is the consumer's to write, and is not the array's memory.
    back = library.from_dlpack(peer.send(array[1], is_versioned=True, doubles=False))
    back += 1
    assert array.tolist() == values.tolist() and back.tolist() == (values[1] + 1).tolist()

    # On a GPU the additions are still running when the array is sent.
    large = upload(library, np.zeros(1 << (12 if module == "numpy" else 26), "f4"), peer)
    for _ in range(100):
        large += 1
    back = library.from_dlpack(peer.send(large, is_versioned=True, doubles=True))
    assert bool((back == 200).all())

    if module == "numpy":
        watch = weakref.ref(large)
        del large
        assert watch() is None, "the deleter was not called"
