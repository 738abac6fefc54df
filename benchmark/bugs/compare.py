#!/usr/bin/python3
"""Runs the kernels of planted.cl under `heddle run --check` and under Oclgrind, and compares findings and times.

It fails if Heddle misses a finding of Oclgrind's or a planted bug, or reports anything on a corrected kernel. Oclgrind
finds more with its optimiser off, so it runs that way for the findings. The times are of the corrected kernels, since
Oclgrind can take minutes to print a bug's every occurrence. Each is of a whole process, with no cache of compiled code.
Needs Debian's oclgrind.
"""

import argparse
import array
import ctypes
import os
import re
import statistics
import subprocess
import sys
import time
from pathlib import Path

Finding = tuple[str, frozenset[int]]  # A kind of bug, and the lines that its report names.

GROUP = 64
ITEMS_FOR_FINDINGS = 1024
READ_WRITE, READ_ONLY, COPY_HOST_PTR, ALL_DEVICES = 1, 4, 32, 0xFFFFFFFF


def sources() -> dict[str, str]:
    preamble, *kernels = Path(__file__).with_name("planted.cl").read_text().split("\n\n")
    return {kernel[len("KERNEL(") : kernel.index(")")]: f"{preamble}\n{kernel}" for kernel in kernels}


def launch(name: str, bug: int, items: int) -> None:
    ctypes.CDLL("libOpenCL.so.1", ctypes.RTLD_GLOBAL)
    library = ctypes.CDLL(None)  # Oclgrind's functions are preloaded, and so come first.
    size, handle, at = ctypes.c_size_t, ctypes.c_void_p, ctypes.byref

    def call(function: str, *arguments: object) -> None:
        if status := library[function](*arguments):
            sys.exit(f"{function} gave {status}")

    def create(function: str, *arguments: object) -> ctypes.c_void_p:
        maker = library[function]
        maker.restype = handle
        return handle(maker(*arguments, None) or sys.exit(f"{function} failed"))

    platform, device = handle(), handle()
    call("clGetPlatformIDs", 1, at(platform), None)
    call("clGetDeviceIDs", platform, size(ALL_DEVICES), 1, at(device), None)
    context = create("clCreateContext", None, 1, at(device), None, None)
    queue = create("clCreateCommandQueue", context, device, size(0))
    program = create("clCreateProgramWithSource", context, 1, at(ctypes.c_char_p(sources()[name].encode())), None)
    call("clBuildProgram", program, 0, None, f"-DBUG={bug}".encode(), None, None)
    kernel = create("clCreateKernel", program, name.encode())
    numbers, zeros = array.array("i", range(1, 7 * items, 7)).tobytes(), bytes(16 * items)
    for index, (flags, data) in enumerate([(READ_ONLY, numbers), (READ_WRITE, zeros), (READ_WRITE, zeros)]):
        buffer = create("clCreateBuffer", context, size(flags | COPY_HOST_PTR), size(len(data)), data)
        call("clSetKernelArg", kernel, index, size(ctypes.sizeof(buffer)), at(buffer))
    call("clSetKernelArg", kernel, 3, size(1024), None)
    call("clEnqueueNDRangeKernel", queue, kernel, 1, None, at(size(items)), at(size(GROUP)), 0, None, None)
    library.clFinish(queue)  # Heddle gives an error here if it found a bug.


def heddle_findings(text: str) -> set[Finding]:
    found = set()
    for report in text.splitlines():
        lines = frozenset(int(line) for line in re.findall(r"<source>:(\d+)", report))
        kind = "race" if "data race" in report else "unset" if "uninitialised" in report else "forbidden"
        found.add((kind, lines))
    return found


def oclgrind_findings(text: str) -> set[Finding]:
    found = set()
    for report in re.split(r"\n(?=[A-Z])", text):
        lines = frozenset(int(line) for line in re.findall(r"At line (\d+)", report))
        for words, kind in [("data race", "race"), ("ninitialized", "unset"), ("read-only", "forbidden")]:
            if words in report.partition("\n")[0]:
                found.add((kind, lines))
    return found


def run(tool: list[str], name: str, bug: int, items: int) -> tuple[str, float]:
    command = [*tool, sys.executable, __file__, "--launch", str(bug), "--items", str(items), name]
    start = time.perf_counter()
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | {"HEDDLE_CACHE": "0"}, check=False)
    if done.returncode != 0 and not done.stderr.startswith("heddle: <source>"):
        sys.exit(f"{tool[0]} failed on {name}: {done.stderr[-500:]}")
    return done.stderr, time.perf_counter() - start


def summary(findings: set[Finding]) -> str:
    return " ".join(f"{kind}:{','.join(map(str, sorted(lines)))}" for kind, lines in sorted(findings, key=str)) or "-"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kernels", nargs="*", default=list(sources()))
    parser.add_argument("--heddle", default="heddle", help="the command's path")
    parser.add_argument("--items", type=int, default=1 << 19, help=f"work-items to time, a multiple of {GROUP}")
    parser.add_argument("--launch", type=int, metavar="BUG", help="only launch the kernel, on the first platform")
    options = parser.parse_args()
    if options.launch is not None:
        return launch(options.kernels[0], options.launch, options.items)

    heddle, oclgrind = [options.heddle, "run", "--check"], ["oclgrind", "--data-races", "--uninitialized"]
    ratios, failures = [], []
    for name in options.kernels:
        ours = heddle_findings(run(heddle, name, 1, ITEMS_FOR_FINDINGS)[0])
        theirs = oclgrind_findings(run([*oclgrind, "--build-options", "-cl-opt-disable"], name, 1, ITEMS_FOR_FINDINGS)[0])
        missed = {(kind, lines) for kind, lines in theirs if not any(k == kind and lines <= own for k, own in ours)}
        if missed or not ours:
            failures.append(f"{name}: missed {summary(missed)}")
        alarm, our_time = run(heddle, name, 0, options.items)
        if alarm:
            failures.append(f"{name}, corrected: {alarm}")
        their_time = run(oclgrind, name, 0, options.items)[1]
        ratios.append(their_time / our_time)
        times = f"{our_time:5.2f} s {their_time:6.2f} s {ratios[-1]:5.1f}x"
        print(f"{name:24} {times}  {summary(ours)} | {summary(theirs)}", flush=True)
    print(f"Heddle is {statistics.geometric_mean(ratios):.1f}x as fast, and {min(ratios):.1f}x at least.")
    sys.exit("\n".join(failures) or None)


if __name__ == "__main__":
    main()
