"""Tests the heddle command as a user would. BUILD names the build tree."""
import json
import os
import re
import resource
import shutil
import signal
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

BUILD = Path(os.environ["BUILD"])
HERE = Path(__file__).resolve().parent
PROGRAM = [sys.executable, HERE / "traced_program.py"]
EXAMPLE = BUILD / "bin/heddle-example"
STANDIN = {"LD_LIBRARY_PATH": str(BUILD / "standin"), "STANDIN_GPUS": "1", "HEDDLE_GPUS": "1"}
needs_standin = unittest.skipUnless((BUILD / "standin/libcuda.so.1").exists(), "built without CUDA")
MOCK = BUILD / "cli/mock/libmock_platform.so"
WORKLOAD = "//! buffer a uint 64\n//! launch k 64 - a\n//! check a\n"
KERNEL = "kernel void k(global uint* a) { a[get_global_id(0)] = 1; }"
MARKUP = "a\"b\\c <i>&amp;'"
EDGES = [("first", "join"), ("first", "second"), ("join", "read"), ("second", "join")]


class Case(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory(prefix="heddle test ")))
        self.vendors = self.folder / "vendors"
        self.vendors.mkdir()

    def heddle(self, *words, status=0, before=None, root=BUILD, **settings):
        environment = {name: value for name, value in os.environ.items() if not name.startswith(("HEDDLE_", "OCL_"))}
        environment |= {"XDG_CACHE_HOME": str(self.folder), "OCL_ICD_VENDORS": f"{self.vendors}/", "HEDDLE_GPUS": "0"}
        done = subprocess.run([root / "bin/heddle", *words], cwd=self.folder, env=environment | settings,
                              capture_output=True, text=True, errors="replace", preexec_fn=before)
        self.assertEqual(done.returncode, status, done.stdout + done.stderr)
        return done

    def report(self, *words, **options):
        return json.loads(self.heddle(*words, "--json", **options).stdout)


class Run(Case):
    def test_passes_on_arguments_statuses_and_signals(self):
        self.assertEqual(self.heddle("run", "printf", "<%s>", "[a,b]", "--", "--stats", "").stdout, "<[a,b]><--><--stats><>")
        self.heddle("run", "--", "sh", "-c", "exit 7", status=7)
        self.heddle("run", "sh", "-c", "kill -TERM $$", status=-signal.SIGTERM)

    def test_names_the_cause_of_a_mistake(self):
        self.assertIn("No such file", self.heddle("run", "./absent", status=127).stderr)
        self.assertIn("Permission denied", self.heddle("run", "./vendors", status=126).stderr)
        self.assertIn("--odd", self.heddle("run", "--odd", "true", status=2).stderr)
        self.assertIn("no/t.json': No such", self.heddle("run", "--trace", "no/t.json", "true", status=1).stderr)

    # ocl-icd 2.3.5 lists a library twice if both variables name it, and NVIDIA's loader needs a folder with a slash.
    def vendors_under_run(self, root, **settings):
        shown = self.heddle("run", "sh", "-c", 'echo "${OCL_ICD_FILENAMES-unset}"; echo "$OCL_ICD_VENDORS"', root=root,
                            OCL_ICD_FILENAMES=str(MOCK), **settings)
        named, folder = shown.stdout.splitlines()
        self.assertEqual((named, folder[-1], shown.stderr), ("unset", "/", ""))
        self.assertEqual([file.read_text() for file in Path(folder).iterdir()], [f"{root}/lib/libheddle.so.0\n"])
        return Path(folder)

    def test_names_heddle_once_in_the_way_that_every_loader_reads(self):
        self.vendors_under_run(BUILD, TMPDIR="/absent")
        moved = self.folder / "moved"
        shutil.copytree(BUILD / "lib/heddle/vendors", moved / "lib/heddle/vendors")
        shutil.copy(BUILD / "lib/libheddle.so.0", moved / "lib")
        (moved / "bin").mkdir()
        shutil.copy(BUILD / "bin/heddle", moved / "bin")
        folder = self.vendors_under_run(moved, TMPDIR=str(self.folder))
        self.assertEqual(self.vendors_under_run(moved, TMPDIR=str(self.folder)), folder)
        folder.chmod(0o777)
        shown = self.heddle("run", "printenv", "OCL_ICD_VENDORS", root=moved, TMPDIR=str(self.folder))
        self.assertEqual(shown.stdout, f"{moved}/lib/libheddle.so.0\n")
        self.assertIn("no vendors file can be written", shown.stderr)

    def search(self, *steps, options=(), **settings):
        done = self.heddle("run", *options, sys.executable, HERE / "searching_program.py", *steps, **settings)
        return done.stdout.splitlines(), done.stderr

    def test_gives_the_cpu_as_a_gpu_only_to_a_program_that_asks_for_one(self):
        found = self.search("gpu", "cpu", "all", "default", "gpu|cpu", "gpu|accelerator", "context:gpu")
        self.assertEqual(found, (["gpu", "cpu", "cpu", "cpu", "cpu", "gpu", "gpu"], ""))
        self.assertEqual(self.search("gpu", "context:gpu", HEDDLE_DEVICE_TYPE="auto"), (["-", "-"], ""))
        self.assertEqual(self.search("gpu", "all", options=["--device-type", "CPU"]), (["-", "cpu"], ""))
        self.assertEqual(self.search("all", options=["--device-type=gpu"], HEDDLE_DEVICE_TYPE="cpu"), (["gpu"], ""))
        self.assertIn("accelerator", self.heddle("run", "--device-type", "odd", "true", status=2).stderr)

    def test_names_the_option_to_a_program_that_passes_over_the_device(self):
        self.assertRegex(self.search("all", "fork")[1], r"^heddle: python\S* saw .* CPU .*--device-type gpu.*\n$")
        self.assertRegex(self.search("accelerator")[1], "asked for an accelerator .*--device-type accelerator")
        for steps in [[], ["gpu"], ["accelerator", "gpu"], ["all", "context:cpu"]]:
            self.assertEqual(self.search(*steps)[1], "", steps)

    @needs_standin
    def test_names_the_option_to_a_program_that_asks_for_a_cpu_beside_a_gpu(self):
        self.assertRegex(self.search("cpu", **STANDIN)[1], "asked for a CPU .*--device-type cpu")
        self.assertEqual(self.search("all", **STANDIN), (["gpu"], ""))

    def test_the_man_page_has_every_option(self):
        page = (HERE / "heddle.1").read_text().replace("\\-", "-")
        for command in ["run", "info", "compile", "bench", "conformance", "cache"]:
            for option in re.findall(r"--[a-z-]+", self.heddle(command, "--help").stdout):
                self.assertIn(option, page)


class Trace(Case):
    def trace(self, *command, **options):
        self.errors = self.heddle("run", "--stats", "--trace", "t.json", "--graph", "t.dot", *command, **options).stderr
        self.events = json.loads((self.folder / "t.json").read_text())["traceEvents"]
        self.graph = (self.folder / "t.dot").read_text()
        self.tracks = {e["tid"]: e["args"]["name"] for e in self.events if e["name"] == "thread_name"}
        return [event for event in self.events if event["ph"] == "X"]

    def edges(self):
        names = dict(re.findall(r'^(\w+) \[label="(\w+)', self.graph, re.M))
        return sorted((names[a], names[b]) for a, b in re.findall(r"^(\w+) -> (\w+)", self.graph, re.M))

    def arrows(self, slices):
        names = {(each["tid"], each["ts"]): each["name"] for each in slices}
        ends = [names[event["tid"], event["ts"]] for event in self.events if event["ph"] in "sf"]
        return sorted(zip(ends[::2], ends[1::2]))

    def test_shows_dependencies_on_tasks_that_have_ended_but_not_on_freed_buffers(self):
        slices = self.trace(*PROGRAM, "work", "work")
        self.assertEqual(self.edges(), sorted(2 * EDGES))
        self.assertEqual(self.arrows(slices), sorted(2 * EDGES))
        self.assertRegex(self.errors, r"first +4 +[0-9.]+ +0  cpu x4")

    def test_shows_each_launch_of_a_tiled_chain(self):
        slices = self.trace(*PROGRAM, "big", "big", HEDDLE_TILE="always", HEDDLE_CPUS="2")
        self.assertLessEqual({"first", "second"}, {each["name"] for each in slices if "tile" in each["args"]})
        self.assertEqual(self.edges(), sorted(2 * EDGES))

    def test_shows_failures(self):
        self.assertEqual(sum("failed" in each["args"] for each in self.trace(*PROGRAM, "fail")), 4)

    @needs_standin
    def test_shows_pieces_links_and_reasons(self):
        slices = self.trace(*PROGRAM, "work", HEDDLE_SPLIT="always", **STANDIN)
        pieces = [each for each in slices if each["name"] == "join"]
        self.assertEqual({re.match(r"\w+", self.tracks[each["tid"]])[0] for each in pieces}, {"cpu", "cuda0"})
        self.assertEqual(set(pieces[0]["args"]["estimates"]), {"cpu", "cuda0"})
        moved = sum(each["args"]["bytes"] for each in slices if " -> " in self.tracks[each["tid"]])
        self.assertIn(f"heddle: {moved} bytes moved", self.errors)
        self.assertIn(("for read", "read"), self.arrows(slices))

    def test_keeps_what_was_waited_for_before_a_crash(self):
        self.trace(*PROGRAM, "work", "crash", status=-signal.SIGKILL)
        self.assertEqual(self.edges(), EDGES)

    def test_has_each_forked_child_and_each_program_in_turn(self):
        self.trace(*PROGRAM, "work", "fork", "work")
        self.assertEqual(self.edges(), sorted(3 * EDGES))
        slices = self.trace("sh", "-c", 'cd /; "$0"; "$0" & "$0"; wait', EXAMPLE)
        self.assertEqual(len({each["pid"] for each in slices}), 3)

    def test_is_whole_for_a_program_that_does_not_use_opencl(self):
        self.assertEqual(self.trace("true"), [])

    def test_keeps_a_name_as_text(self):
        (self.folder / MARKUP).symlink_to(EXAMPLE)
        self.trace("./" + MARKUP)
        self.assertEqual(self.events[0]["args"]["name"], MARKUP)
        self.assertIn('label="a\\"b\\\\c <i>&amp;amp;\'"\n', self.graph)

    def test_stays_whole_when_no_more_can_be_written(self):
        def limit():
            resource.setrlimit(resource.RLIMIT_FSIZE, (3000, 3000))

        self.assertTrue(self.trace(*PROGRAM, *20 * ["work"], before=limit, HEDDLE_CACHE="0"))
        self.assertEqual(self.errors.count("t.json': File too large"), 1)


class Info(Case):
    def test_finds_the_usual_troubles(self):
        report = self.report("info", HEDDLE_TILE="Never")
        self.assertEqual(report["settings"]["HEDDLE_TILE"], "never")
        self.assertEqual(report["why_no_gpu"], "HEDDLE_GPUS is 0")
        self.assertIn("no vendors file", report["notes"][0])
        (self.vendors / "heddle.icd").write_text("/gone/libheddle.so\n")
        self.assertRegex(self.heddle("info", status=1, HEDDLE_SPLIT="odd").stdout,
                         r"Problem: HEDDLE_SPLIT='odd'.*\nProblem: .*heddle.icd.*/gone/libheddle.so: cannot open")

    def test_sees_each_platform_once_whichever_libstdcxx_it_needs(self):
        for _ in range(2):
            report = self.report("info", OCL_ICD_FILENAMES=f"{MOCK}:", OCL_ICD_VENDORS=str(self.vendors))
            self.assertEqual(report["platforms"], [{"name": "Mock", "library": str(MOCK)}])
            self.assertIn("ends in a slash", report["notes"][-1])
            (self.vendors / "mock.icd").write_text(f"{MOCK}\n")

    @needs_standin
    def test_measures_links_and_explains_a_missing_gpu(self):
        self.assertGreater(self.report("info", **STANDIN)["workers"][1]["link"]["bytes_per_second_from"], 0)
        self.assertIn("CUDA_VISIBLE_DEVICES", self.report("info", **STANDIN | {"STANDIN_GPUS": "0"})["why_no_gpu"])


class Compile(Case):
    def test_reports_on_a_file_with_a_bom_and_a_header(self):
        (self.folder / "step.h").write_text("#define STEP 1\n")
        (self.folder / "k.cl").write_bytes(b'\xef\xbb\xbf#include "step.h"\r\n// \xe9\r\n'
                                           b"kernel void k(global int* a, global int* b, int n) {\r\n"
                                           b"  int i = get_global_id(0); if (i < n) a[i] = b[i + STEP] * F; }\r\n")
        report = self.report("compile", "--options=-D F=3", "--arg", "n=100", "k.cl", "--asm", "--ptx")
        kernel, = report["kernels"]
        self.assertEqual(kernel["arguments"][0]["launch"], {"reads": None, "writes": [0, 400]})
        self.assertEqual(kernel["arguments"][1]["first_group"], {"reads": [4, 260], "writes": None})
        self.assertIn("work-items", kernel["vectoriser"])
        self.assertIn("ret", kernel["assembly"])
        self.assertIn(".entry", kernel["ptx"])
        self.assertRegex(self.heddle("compile", "k.cl", status=1).stderr, r"k.cl:4:\d+: error: .*'F'")
        self.assertIn("argument m", self.heddle("compile", "k.cl", "--options=-DF=1", "--arg", "m=1", status=1).stderr)
        self.assertIn("Is a directory", self.heddle("compile", "vendors", status=1).stderr)

    def test_reads_all_of_a_number_or_refuses_it(self):
        (self.folder / "k.cl").write_text("kernel void k(global int* a, short n) { *a = n; }", encoding="utf-16")
        self.assertEqual(self.report("compile", "k.cl", "--global", "010,2")["kernels"][0]["global"], [10, 2, 1])
        for word in ["1e3", "4k", "-1", "1.5"]:
            self.assertIn(f"'{word}' is not", self.heddle("compile", "k.cl", f"--global={word}", status=2).stderr)
        for word in ["1e3", "4k", "0,5", "65536", "-32769"]:
            self.assertIn(f"n={word} ", self.heddle("compile", "k.cl", "--arg", f"n={word}", status=1).stderr)


class Cache(Case):
    def test_counts_and_clears(self):
        self.assertEqual(self.report("cache")["entries"], 0)
        self.heddle("run", EXAMPLE)
        self.assertGreater(self.report("cache")["entries"], 0)
        (self.folder / "heddle/mine").write_text("kept")
        self.heddle("cache", "--clear")
        self.assertEqual(os.listdir(self.folder / "heddle"), ["mine"])

    @needs_standin
    def test_has_the_models(self):
        self.heddle("run", EXAMPLE, HEDDLE_DEVICES="cuda", **STANDIN)
        self.assertTrue(self.report("cache")["models"])
        self.assertEqual(self.report("cache", "--clear")["models"], {})


class Suites(Case):
    def test_bench_keeps_a_name_as_text_and_reports_a_failure(self):
        (self.folder / f"{MARKUP}.cl").write_text(WORKLOAD + KERNEL)
        (self.folder / "bad.cl").write_text(WORKLOAD + "<script>")
        good, bad = self.report("bench", f"{MARKUP}.cl", "bad.cl", "--html", "p.html", status=1)["workloads"]
        self.assertEqual((good["name"], good["wrong"], bad["wrong"]), (MARKUP, False, True))
        page = (self.folder / "p.html").read_text()
        self.assertIn("<td>a&#34;b\\c &#60;i&#62;&#38;amp;&#39;</td>", page)
        self.assertNotIn("<script>", page)
        self.assertIn("saxpy", self.heddle("bench", "absent", status=1).stderr)

    def test_bench_races_each_platform_apart_and_says_why_one_is_missing(self):
        (self.folder / "libtwin.so").symlink_to(BUILD / "lib/libheddle.so")
        for name, library in {"1": MOCK, "2": self.folder / "libtwin.so", "gone": "/gone/libgone.so"}.items():
            (self.vendors / f"{name}.icd").write_text(f"{library}\n")
        (self.folder / "k.cl").write_text(WORKLOAD + KERNEL, encoding="utf-8-sig", newline="\r")
        done = self.heddle("bench", "k.cl", "--json", LD_LIBRARY_PATH=str(BUILD / "lib"))
        self.assertIn("gone.icd gives no platform: /gone/libgone.so: cannot open", done.stderr)
        report = json.loads(done.stdout)
        self.assertEqual([name.split()[0] for name in report["platforms"]], ["Heddle", "Mock", "Heddle"])
        ours, mock, twin = report["workloads"][0]["results"]
        self.assertIn("its process crashed", mock["error"])
        self.assertTrue(ours["agrees"] and twin["agrees"])

    def test_bench_gives_a_curve_over_the_cores(self):
        (self.folder / "k.cl").write_text(WORKLOAD + KERNEL)
        mask = os.sched_getaffinity(0)
        self.addCleanup(os.sched_setaffinity, 0, mask)
        os.sched_setaffinity(0, sorted(mask)[:2])
        report = self.report("bench", "k.cl", "--cores", "--html", "p.html")
        self.assertEqual([point["cores"] for point in report["curve"]], [1, 2][: len(mask)])
        times = [entry["seconds"] for entry in report["workloads"][0]["by_cores"]]
        self.assertAlmostEqual(report["curve"][-1]["speed_up"], times[0] / times[-1])
        self.assertIn("over one core", (self.folder / "p.html").read_text())

    def test_bench_takes_any_scale_or_says_why_not(self):
        names = ["nbody", "bitonic", "fft", "search", "sparse-product"]
        report = self.report("bench", "--scale", "0.1", *names, HEDDLE_CHECK="kernels")
        self.assertEqual([row["wrong"] for row in report["workloads"]], len(names) * [False])
        self.assertEqual(report["workloads"][0]["scale"], 0.125)
        for word in ["0,5", "4k", "nan"]:
            self.assertIn(f"'{word}' is not a number", self.heddle("bench", "--scale", word, status=2).stderr)
        self.assertIn("this machine has", self.heddle("bench", "--scale", "1000", "hash", status=1).stderr)

    def test_conformance_counts_its_tests(self):
        report = self.report("conformance", "--filter", "Buffers.*")
        self.assertEqual((list(report["areas"]), report["failures"]), (["Buffers"], []))
        self.assertIn("no test", self.heddle("conformance", "--filter", "Absent.*", status=2).stderr)
        self.assertIn("there are: Heddle", self.heddle("conformance", "--platform", "absent", status=1).stderr)


if __name__ == "__main__":
    unittest.main()
