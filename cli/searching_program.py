"""Looks for OpenCL devices, for the tests. Each argument is a step: TYPE[|TYPE], context:TYPE or fork.

A search prints the types that its devices report, or a dash if it finds none.
"""

import ctypes
import os
import sys
from ctypes import byref, c_size_t, c_uint, c_ulong, c_void_p, sizeof

TYPES = {"default": 1, "cpu": 2, "gpu": 4, "accelerator": 8, "all": 0xFFFFFFFF}
NAMES = {bits: name for name, bits in TYPES.items()}
CL_DEVICE_TYPE = 0x1000
CL_CONTEXT_DEVICES = 0x1081

opencl = ctypes.CDLL("libOpenCL.so.1")
opencl.clCreateContextFromType.restype = c_void_p
platform = c_void_p()
assert opencl.clGetPlatformIDs(1, byref(platform), None) == 0


def type_of(device: int) -> str:
    bits = c_ulong()
    assert opencl.clGetDeviceInfo(c_void_p(device), CL_DEVICE_TYPE, c_size_t(sizeof(bits)), byref(bits), None) == 0
    return NAMES[bits.value]


def search(step: str) -> list[int]:
    way, _, names = step.rpartition(":")
    wanted = c_ulong(sum(TYPES[name] for name in names.split("|")))
    devices = (c_void_p * 8)()
    if not way:
        opencl.clGetDeviceIDs(platform, wanted, c_uint(len(devices)), devices, None)
    elif context := opencl.clCreateContextFromType(None, wanted, None, None, None):
        opencl.clGetContextInfo(c_void_p(context), CL_CONTEXT_DEVICES, c_size_t(sizeof(devices)), devices, None)
    return [device for device in devices if device]


for step in sys.argv[1:]:
    if step != "fork":
        print(" ".join(map(type_of, search(step))) or "-", flush=True)
    elif os.fork() == 0:
        sys.exit()
    else:
        os.wait()
