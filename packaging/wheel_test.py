"""Packs the build tree that BUILD names as a wheel, and tries that beside PyOpenCL. It needs pip's index."""

import json
import os
import signal
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

BUILD = Path(os.environ["BUILD"])
SOURCE = Path(__file__).resolve().parent.parent
SKIPPED = 77
# It stands for the project's own, so that nothing is built again.
INSTALLER = f"""
cmake_minimum_required(VERSION 3.25)
project(Installer NONE)
add_custom_target(heddle_installed)
install(SCRIPT [[{BUILD}/cmake_install.cmake]] ALL_COMPONENTS)
"""
DOUBLE = """
import numpy, pyopencl as cl, pyopencl.array
print(*(platform.name for platform in cl.get_platforms()))
queue = cl.CommandQueue(cl.Context(cl.get_platforms()[0].get_devices()))
print(*(2 * cl.array.to_device(queue, numpy.arange(4))).get())
print(*{line.split(maxsplit=5)[5].strip() for line in open("/proc/self/maps") if "libheddle-runtime" in line})
"""


def run(*words, status=0, **settings):
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("HEDDLE_", "OCL_"))}
    # The loader then takes an empty folder for the system's.
    environment |= {"OPENCL_VENDOR_PATH": str(FOLDER / "no vendors"), "TMPDIR": str(FOLDER), "HEDDLE_CACHE": "0"}
    environment["XDG_CACHE_HOME"] = str(FOLDER / "cache")
    done = subprocess.run(words, capture_output=True, text=True, cwd=FOLDER, env=environment | settings, check=False)
    assert status in (None, done.returncode), done.stdout + done.stderr
    return done


def files(venv):
    return {file for file in venv.rglob("*") if "__pycache__" not in file.parts}


class Wheel(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        (FOLDER / "installer").mkdir()
        (FOLDER / "installer/CMakeLists.txt").write_text(INSTALLER)
        settings = [f"--config-settings=cmake.source-dir={FOLDER}/installer", "--config-settings=cmake.args=-Wno-dev"]
        settings.append(f"--config-settings=build-dir={FOLDER}/build")
        run(PIP, "wheel", "--no-cache-dir", "--no-build-isolation", *settings, SOURCE)
        (cls.wheel,) = FOLDER.glob("heddle-*.whl")
        cls.files_before = files(VENV)
        run(PIP, "install", cls.wheel)
        (cls.lib,) = VENV.glob("lib/*/site-packages/heddle/lib*")

    def doubled_by(self, *before, **settings):
        platforms, doubles, runtime = run(*before, PYTHON, "-B", "-c", DOUBLE, **settings).stdout.splitlines()
        self.assertEqual((platforms, doubles), ("Heddle", "0 2 4 6"))
        return Path(runtime).parent

    def test_suits_every_python(self):
        self.assertIn("-py3-none-", self.wheel.name)

    def test_pyopencl_lists_heddle_once(self):
        self.assertEqual(self.doubled_by(), self.lib)
        self.assertEqual(self.doubled_by(HEDDLE, "run"), self.lib)

    def test_pyopencl_lists_heddle_once_if_the_system_has_it_too(self):
        system = {"OPENCL_VENDOR_PATH": str(BUILD / "vendors")}
        self.assertEqual(self.doubled_by(**system), (BUILD / "lib").resolve())
        self.assertEqual(self.doubled_by(HEDDLE, "run", **system), self.lib)

    def test_the_command_works_and_python_does_not_show(self):
        self.assertIn("PyOpenCL", json.loads(run(HEDDLE, "info", "--json").stdout)["notes"][0])
        self.assertIn("16384 of 16384", run(HEDDLE, "run", BUILD / "bin/heddle-example").stdout)
        self.assertIn("saxpy", run(HEDDLE, "bench", "--scale=0.01", "saxpy").stdout)
        run(HEDDLE, "run", "sh", "-c", "kill -PIPE $$", status=-signal.SIGPIPE)
        self.assertEqual(run(HEDDLE, "run", "printenv", "LC_CTYPE", LC_ALL="", LC_CTYPE="C").stdout, "C\n")

    def test_a_program_links_the_task_api(self):
        flags = [f"-I{self.lib.parent}/include", f"-L{self.lib}", f"-Wl,-rpath,{self.lib}", "-lheddle-runtime"]
        run("c++", "-std=c++20", SOURCE / "examples/vector_sum.cpp", *flags, "-o", "vector_sum")
        run("./vector_sum")

    def test_uninstalling_leaves_nothing(self):
        self.addCleanup(run, PIP, "install", self.wheel)
        run(HEDDLE, "--version")
        run(PIP, "uninstall", "--yes", "heddle")
        self.assertEqual(files(VENV) ^ self.files_before, set())

    def test_uninstalling_leaves_nothing_where_there_is_no_pyopencl(self):
        bare = FOLDER / "bare"
        run(sys.executable, "-m", "venv", "--without-pip", bare)
        before = files(bare)
        run(PIP, "--python", bare, "install", self.wheel)
        run(PIP, "--python", bare, "uninstall", "--yes", "heddle")
        self.assertEqual(files(bare) ^ before, set())


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="wheel test ") as name:
        FOLDER = Path(name).resolve()
        VENV = FOLDER / "venv"
        HEDDLE, PIP, PYTHON = (VENV / "bin" / program for program in ("heddle", "pip", "python"))
        (FOLDER / "no vendors").mkdir()
        run(sys.executable, "-m", "venv", VENV)
        fetched = run(PIP, "install", "--no-compile", "--retries=1", "pyopencl", "scikit-build-core", status=None)
        if fetched.returncode != 0:
            print(fetched.stderr)
            sys.exit(SKIPPED)
        unittest.main()
