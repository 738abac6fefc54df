#!/usr/bin/python3
"""Races OpenCL platforms on real programs, and prints the first platform's speed over the quickest other's.

Needs Debian's clpeak, hashcat, clfft-client, libclblast1, python3-opencv and python3-pyopencl. On Debian 12, Intel's
runtime needs its own libstdc++.so.6 and libtbb.so.12 in LD_PRELOAD.
"""

import argparse
import ctypes
import os
import re
import subprocess
import sys
import tempfile
import time


def best_ms(work, seconds):
    work()
    times, end = [], time.perf_counter() + seconds
    while len(times) < 2 or time.perf_counter() < end:
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times) * 1e3


def time_sgemm():
    import numpy
    import pyopencl as cl

    context = cl.Context(cl.get_platforms()[0].get_devices()[:1])
    queue = cl.CommandQueue(context)
    sgemm = ctypes.CDLL("libclblast.so.1").CLBlastSgemm
    row_major, plain, size = 101, 111, ctypes.c_size_t
    for n in (256, 768, 1024):
        matrices = [
            cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=numpy.random.rand(n * n).astype("f")) for _ in "abc"
        ]
        a, b, c = [(ctypes.c_void_p(matrix.int_ptr), size(0), size(n)) for matrix in matrices]

        def multiply():
            status = sgemm(row_major, plain, plain, *[size(n)] * 3, ctypes.c_float(1), *a, *b, ctypes.c_float(0), *c,
                           ctypes.byref(ctypes.c_void_p(queue.int_ptr)), None)
            assert status == 0, status
            queue.finish()

        print(f"CLBlast SGEMM {n}, ms: {best_ms(multiply, 2.5)}")


def time_filters():
    import cv2
    import numpy

    assert cv2.ocl.useOpenCL()
    pixels = numpy.random.randint(0, 256, (1080, 1921), numpy.uint8)
    image, odd, out = cv2.UMat(pixels[:, :1920].copy()), cv2.UMat(pixels), cv2.UMat()
    for name, apply in {
        "Gaussian 7x7": lambda: cv2.GaussianBlur(image, (7, 7), 1.5, out),
        "box 5x5": lambda: cv2.blur(image, (5, 5), out),
        "erode 5x5": lambda: cv2.erode(image, numpy.ones((5, 5), numpy.uint8), out),
        "Sobel": lambda: cv2.Sobel(image, cv2.CV_16S, 1, 0, out),
        "filter2D 3x3": lambda: cv2.filter2D(image, -1, numpy.ones((3, 3), numpy.float32) / 9, out),
        "bilateral": lambda: cv2.bilateralFilter(image, 5, 30, 3, out),
        "median 3x3": lambda: cv2.medianBlur(image, 3, out),
        # OpenCV has another median kernel, which it gives only to Intel's devices, and only at some widths.
        "median 3x3 at an odd width": lambda: cv2.medianBlur(odd, 3, out),
    }.items():
        print(f"OpenCV {name}, ms: {best_ms(lambda: (apply(), cv2.ocl.finish()), 0.6)}")


IN_A_CHILD = {"clblast": time_sgemm, "opencv": time_filters}


def figures(program, run):
    """Yields each figure's name and value. A name that ends in "ms" is a time, and any other a rate."""
    if program in IN_A_CHILD:
        yield from re.findall(r"(.+, ms): (\S+)", run(sys.executable, __file__, "--child", program))
    elif program == "clpeak":
        for test, name in (("global-bandwidth", "bandwidth, {}, GB/s"), ("compute-sp", "compute, {}, GFLOPS")):
            for kind, value in re.findall(r"(float\d*) *: (\S+)", run("clpeak", "-p", "0", "-d", "0", "--" + test)):
                yield "clpeak " + name.format(kind), value
    elif program == "clfft":
        for shape in ("-x 1024 -b 1024", "-x 1000 -b 512", "-x 512 -y 512", "-x 4096 -b 128 --double", "-x 1048576"):
            text = run("clFFT-client", "--platform", "0", "--device", "0", "-p", "100", *shape.split())
            yield from ((f"clFFT {shape}, ms", value) for value in re.findall(r"wall time: *(\S+) ms", text))
    else:
        for name, mode, digits in (("MD5", "0", 32), ("SHA-256", "1400", 64)):
            text = run(*"hashcat -a 3 -O -w 3 -D 1,2,3 -d 1 --backend-ignore-cuda --potfile-disable --restore-disable"
                       " --logfile-disable --runtime 8 -m".split(), mode, "1" * digits, "?b" * 7)
            for value, prefix in re.findall(r"Speed.*: +(\S+) ([kMG])H/s", text)[-1:]:
                yield f"hashcat {name}, MH/s", float(value) * {"k": 1e-3, "M": 1, "G": 1e3}[prefix]


def main():
    programs = ["clblast", "clfft", "hashcat", "opencv", "clpeak"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("vendors", nargs="+", help="a folder of .icd files for each platform")
    parser.add_argument("--only", choices=programs, action="append")
    parser.add_argument("--patience", type=float, default=120, help="the seconds that one command may take")
    options = parser.parse_args()

    for program in options.only or programs:
        table = {}
        for column, vendors in enumerate(options.vendors):
            with tempfile.TemporaryDirectory() as home:
                environment = dict(os.environ, OCL_ICD_VENDORS=os.path.abspath(vendors) + "/", XDG_CACHE_HOME=home,
                                   XDG_DATA_HOME=home, OPENCV_OPENCL_DEVICE=":ALL:0", OPENCV_OPENCL_RAISE_ERROR="1")
                environment.pop("OCL_ICD_FILENAMES", None)

                def run(*command):
                    limited = ["timeout", "-s", "KILL", str(options.patience), *command]
                    return subprocess.run(limited, env=dict(environment, PYTHONUNBUFFERED="1"), errors="replace",
                                          stdin=subprocess.DEVNULL, capture_output=True).stdout

                for name, value in figures(program, run):
                    table.setdefault(name, {})[column] = float(value)
        if not table:
            print(f"{program} gave no figure on any platform", file=sys.stderr)
        for name, values in table.items():
            speeds = {column: 1 / value if name.endswith("ms") else value for column, value in values.items()}
            peers = [speed for column, speed in speeds.items() if column != 0]
            cells = [f"{values[column]:.2f}" if column in values else "-" for column in range(len(options.vendors))]
            ratio = f"{speeds[0] / max(peers):.2f}x" if 0 in speeds and peers else "-"
            print("|", " | ".join([name, *cells, ratio]), "|", flush=True)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--child"]:
        IN_A_CHILD[sys.argv[2]]()
    else:
        main()
