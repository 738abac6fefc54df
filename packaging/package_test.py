"""Makes the packages, and tries their contents. BUILD names the build tree."""
import json
import os
import re
import subprocess
import tempfile
import unittest
from pathlib import Path
from unittest import mock

BUILD = Path(os.environ["BUILD"])


def output(*words, status=0):
    done = subprocess.run(words, capture_output=True, text=True, env=os.environ | {"HEDDLE_CACHE": "0"})
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout


class Packages(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.enterContext(mock.patch.dict(os.environ, TMPDIR=str(self.folder)))

    def pack(self, generator, pattern):
        output("cpack", "--config", BUILD / "CPackConfig.cmake", "-G", generator, "-B", self.folder)
        package, = self.folder.glob(pattern)
        return package

    def test_the_archive_works_wherever_it_is_put(self):
        root = self.folder / "moved here"
        root.mkdir()
        output("tar", "-xf", self.pack("TGZ", "*.tar.gz"), "-C", root, "--strip-components=1")
        heddle = root / "bin/heddle"
        self.assertIn("16384 of 16384", output(heddle, "run", BUILD / "bin/heddle-example"))
        self.assertIn("Buffers", output(heddle, "conformance", "--filter", "Buffers.*"))
        self.assertEqual(list(root.rglob("*.icd")), [])
        for file in [*root.glob("bin/*"), *root.rglob("libheddle*.so"), *root.rglob("lib*/**/heddle-*")]:
            for line in re.findall(r"lib(?:fmt|hwloc|sleef|heddle)\S* => .*", output("ldd", file)):
                self.assertIn(str(root), line, file)

        next(root.rglob("libheddle-compiler.so.0")).unlink()
        self.assertIn("cannot load Heddle's compiler", str(json.loads(output(heddle, "info", "--json", status=1))))

    def test_the_deb_lists_heddle_and_has_its_notices(self):
        root = self.folder / "root"
        output("dpkg-deb", "--raw-extract", self.pack("DEB", "*.deb"), root)
        library = (root / "etc/OpenCL/vendors/heddle.icd").read_text()
        self.assertRegex(library, r"^/usr/lib.*/libheddle.so.0\n$")
        self.assertEqual((root / library[1:]).with_name("heddle").joinpath("vendors/heddle.icd").read_text(), library)
        for file in [library.strip(), "/usr/bin/heddle", "/usr/share/man/man1/heddle.1", "/usr/share/doc/heddle/copyright"]:
            self.assertTrue((root / file[1:]).is_file(), file)
        for page in (root / "usr/share/doc/heddle").rglob("*.md"):
            for link in re.findall(r"\]\((?!https?:)([\w./-]+)[)#]", page.read_text()):
                self.assertTrue((page.parent / link).exists(), f"{page.name} links to {link}")
        # With no conffiles and no scripts, removing it leaves nothing.
        self.assertEqual(sorted(os.listdir(root / "DEBIAN")), ["control", "md5sums"])

    def test_the_libraries_export_only_their_api_and_need_no_recent_libstdcxx(self):
        exports = {"libheddle.so": r"cl(IcdGetPlatformIDsKHR|GetPlatformInfo|GetExtensionFunctionAddress)$",
                   "libheddle-runtime.so": r"heddle_icd_entries$|(\w+ (name )?for )?heddle::v1::",
                   "libheddle-compiler.so": r"heddle_create_compiler$|__jit_debug_"}
        for name, pattern in exports.items():
            library = BUILD / "lib" / name
            for symbol in output("nm", "-DC", "--defined-only", "--format=just-symbols", library).splitlines():
                self.assertRegex(symbol, f"^({pattern})")
            headers = output("objdump", "-p", library)
            self.assertNotRegex(headers, r"GLIBCXX_3\.4\.[3-9]\d|CXXABI_1\.3\.1[4-9]|libLLVM")
            self.assertRegex(headers, rf"SONAME +{name}\.0\n")


if __name__ == "__main__":
    unittest.main()
