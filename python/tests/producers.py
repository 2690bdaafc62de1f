"""Producers that have one protocol and nothing else, written from the protocols' own descriptions."""

import ctypes as c

import numpy as np

new_capsule = c.PYFUNCTYPE(c.py_object, c.c_void_p, c.c_char_p, c.c_void_p)(("PyCapsule_New", c.pythonapi))
capsule_pointer = c.PYFUNCTYPE(c.c_void_p, c.py_object, c.c_char_p)(("PyCapsule_GetPointer", c.pythonapi))
Deleter = c.CFUNCTYPE(None, c.c_void_p)
Lengths = c.POINTER(c.c_int64)


class Tensor(c.Structure):
    _fields_ = [
        ("data", c.c_void_p),
        ("device", c.c_int32 * 2),
        ("ndim", c.c_int32),
        ("code", c.c_uint8),
        ("bits", c.c_uint8),
        ("lanes", c.c_uint16),
        ("shape", Lengths),
        ("strides", Lengths),
        ("byte_offset", c.c_uint64),
    ]


class Unversioned(c.Structure):
    _fields_ = [("tensor", Tensor), ("context", c.c_void_p), ("deleter", Deleter)]


class Versioned(c.Structure):
    _fields_ = [
        ("version", c.c_uint32 * 2),
        ("context", c.c_void_p),
        ("deleter", Deleter),
        ("flags", c.c_uint64),
        ("tensor", Tensor),
    ]


class RawDLPack:
    """A NumPy array's memory, from before DLPack had versions. `changes` replace fields of its DLTensor."""

    def __init__(self, array, **changes):
        self.array, self.deletions = array, 0
        lengths = c.c_int64 * array.ndim
        self.tensor = Tensor(
            **{
                "data": array.ctypes.data,
                "device": (1, 0),
                "ndim": array.ndim,
                "code": {"i": 0, "u": 1, "f": 2, "c": 5, "b": 6}[array.dtype.kind],
                "bits": 8 * array.itemsize,
                "lanes": 1,
                "shape": lengths(*array.shape),
                "strides": lengths(*(stride // array.itemsize for stride in array.strides)),
                **changes,
            }
        )
        self.deleter = Deleter(lambda _: setattr(self, "deletions", self.deletions + 1))
        self.unversioned = Unversioned(tensor=self.tensor, deleter=self.deleter)

    def __dlpack_device__(self):
        return tuple(self.tensor.device)

    def __dlpack__(self, stream=None):
        return new_capsule(c.addressof(self.unversioned), b"dltensor", None)


class VersionedDLPack(RawDLPack):
    def __init__(self, array, version=(1, 1), flags=0, **changes):
        super().__init__(array, **changes)
        self.versioned = Versioned(version=version, flags=flags, tensor=self.tensor, deleter=self.deleter)

    def __dlpack__(self, *, stream=None, max_version=None):
        return new_capsule(c.addressof(self.versioned), b"dltensor_versioned", None)


def only(array, *attributes):
    """An object with just those attributes of `array`, as they are now."""
    producer = type("Producer", (), {})()
    vars(producer).update({attribute: getattr(array, attribute) for attribute in attributes}, owner=array)
    return producer


def only_dlpack(array):
    return only(array, "__dlpack__", "__dlpack_device__")


def memory_of(view):
    """The bytes of the array that owns a view's memory, and the offset of the view's first item in them."""
    owner = view
    while getattr(owner, "base", None) is not None:
        owner = owner.base
    return owner.reshape(-1, order="A").view(np.uint8), (view.ctypes.data - owner.ctypes.data) * bool(view.size)
