"""An OpenCL program for the tests, by ctypes. Each argument is a step: work, big, fail, fork or crash."""
import ctypes
import os
import signal
import sys
from ctypes import byref, c_char_p, c_size_t, c_ulong, c_void_p

SOURCE = b"""
kernel void first(global int* a) { a[get_global_id(0)] = 1; }
kernel void second(global int* a) { a[get_global_id(0)] += 2; }
kernel void join(global int* a, global const int* b) { a[get_global_id(0)] += b[get_global_id(0)]; }
"""

opencl = ctypes.CDLL("libOpenCL.so.1")


def call(name, *arguments):
    status = getattr(opencl, name)(*arguments)
    assert status == 0, f"{name} gave {status}"


def create(name, *arguments):
    function = getattr(opencl, "clCreate" + name)
    function.restype = c_void_p
    made = function(*arguments, None)
    assert made, f"clCreate{name} failed"
    return c_void_p(made)


platform, device = c_void_p(), c_void_p()
call("clGetPlatformIDs", 1, byref(platform), None)
call("clGetDeviceIDs", platform, c_ulong(0xFFFFFFFF), 1, byref(device), None)
context = create("Context", None, 1, byref(device), None, None)
queue = create("CommandQueue", context, device, c_ulong(0))
program = create("ProgramWithSource", context, 1, byref(c_char_p(SOURCE)), None)
call("clBuildProgram", program, 0, None, b"", None, None)
results = []  # Kept, since a read into the same memory would depend on the last.


def work(count, waits_each_time, gate_status=0):
    a, b = (create("Buffer", context, c_ulong(1), c_size_t(4 * count), None) for _ in "ab")
    gate = create("UserEvent", context)
    if waits_each_time:
        call("clSetUserEventStatus", gate, gate_status)
    for name, *buffers in [(b"first", a), (b"second", a), (b"first", b), (b"join", a, b)]:
        kernel = create("Kernel", program, name)
        for index, buffer in enumerate(buffers):
            call("clSetKernelArg", kernel, index, c_size_t(8), byref(buffer))
        call("clEnqueueNDRangeKernel", queue, kernel, 1, None, byref(c_size_t(count)), None, 1, byref(gate), None)
        if waits_each_time:
            call("clFinish", queue)
    if not waits_each_time:
        call("clSetUserEventStatus", gate, gate_status)
    opencl.clFinish(queue)
    if gate_status == 0:
        result = (ctypes.c_int * count)()
        results.append(result)
        call("clEnqueueReadBuffer", queue, a, 1, c_size_t(0), c_size_t(4 * count), result, 0, None, None)
        assert result[0] == result[-1] == 4
    for buffer in (a, b):
        call("clReleaseMemObject", buffer)


for step in sys.argv[1:]:
    if step == "work":
        work(4096, True)
    elif step == "big":
        work(1 << 21, False)
    elif step == "fail":
        work(64, False, -1)
    elif step == "crash":
        os.kill(os.getpid(), signal.SIGKILL)
    elif step == "fork" and (child := os.fork()):
        assert os.waitpid(child, 0)[1] == 0
