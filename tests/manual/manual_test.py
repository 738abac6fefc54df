"""Holds the manual to the product. BUILD names the build tree. With FULL=1, the slow commands run too."""
import json
import os
import re
import subprocess
import tempfile
import unittest
from pathlib import Path

from page import Page
from session import FIXTURES, SOURCE, Fixture, faults

BUILD = Path(os.environ["BUILD"]).resolve()
FULL = os.environ.get("FULL") == "1"
PAGES = [Page(path) for path in [SOURCE / "README.md", *sorted(SOURCE.glob("docs/*.md"))]]
MOST_WORDS = 11_000
LOOKS_LIKE_A_COMMAND = re.compile(
    r"(\w+=\S+ )*(scripts/[\w-]+$|(scripts/\S+|\S*bin/\S+|\./\S+|heddle|sudo|apt|pip|python3?|cmake|ctest|cc|c\+\+|gdb|perf|"
    r"chmod|tar|git|pkg-config) )")


class Manual(unittest.TestCase):
    def test_commands_do_what_their_pages_say(self):
        for page in PAGES:
            with self.subTest(page.path.name):
                fixture = Fixture.of(page)
                for part in fixture.needs:
                    if not (BUILD / part).exists():
                        self.skipTest(f"built without {part}")
                if found := faults(page, fixture, BUILD, with_slow=FULL):
                    self.fail("\n".join(found))

    def test_a_command_in_a_sentence_begins_one_that_is_run(self):
        run = {command.text for page in PAGES for command in page.commands}
        run |= {command for page in PAGES for command in Fixture.of(page).elsewhere}
        run |= {re.sub(r"^(\w+=\S+ )+", "", command) for command in run}
        for page in PAGES:
            for code in filter(LOOKS_LIKE_A_COMMAND.match, page.inline_code):
                with self.subTest(page.path.name, code=code):
                    self.assertTrue(any(f"{command} ".startswith(f"{code} ") for command in run), "nothing runs it")

    def test_the_tests_that_fixtures_name_have_the_commands(self):
        for page in PAGES:
            for command, test in Fixture.of(page).elsewhere.items():
                with self.subTest(command):
                    self.assertTrue(test["text"] in (SOURCE / test["file"]).read_text(), test)

    def test_fixtures_name_only_what_their_pages_have(self):
        self.assertLessEqual({path.stem for path in FIXTURES.glob("*.toml")}, {page.path.stem for page in PAGES})
        for page in PAGES:
            fixture = Fixture.of(page)
            shown = {command.text for command in page.commands} | (set(page.inline_code) & set(fixture.elsewhere))
            self.assertEqual(fixture.commands() - shown, set(), page.path.name)

    def test_links_lead_somewhere(self):
        for page in [*PAGES, Page(SOURCE / "CHANGELOG.md"), *map(Page, SOURCE.glob("tests/*/*.md"))]:
            with self.subTest(page.path.name):
                self.assertEqual(page.broken_links(), [])

    def test_the_readme_leads_to_every_page(self):
        linked = {SOURCE / link.partition("#")[0] for link in PAGES[0].links}
        self.assertEqual([page.path.name for page in PAGES[1:] if page.path not in linked], [])

    def test_the_source_files_that_are_named_exist(self):
        folders = "|".join(path.parent.name for path in SOURCE.glob("*/CMakeLists.txt"))
        named = {code for page in PAGES for code in page.inline_code if re.fullmatch(rf"({folders})/[\w./-]*", code)}
        self.assertEqual([name for name in named if not (SOURCE / name).exists()], [])

    def test_the_settings_are_those_that_heddle_reads(self):
        report = subprocess.run([BUILD / "bin/heddle", "info", "--json"], stdout=subprocess.PIPE, check=False).stdout
        read = set(json.loads(report)["settings"]) - {"HEDDLE_CLUSTER"}  # Only `heddle run` sets that.
        self.assertEqual(set(re.findall(r"HEDDLE_[A-Z_]+", (SOURCE / "docs/settings.md").read_text())), read)

    def test_it_is_short_enough_to_finish(self):
        files = [SOURCE / "README.md", *SOURCE.glob("docs/*")]
        self.assertLess(sum(len(path.read_bytes().split()) for path in files), MOST_WORDS)


class WrongPages(unittest.TestCase):
    def page(self, text):
        path = Path(self.enterContext(tempfile.TemporaryDirectory())) / "page.md"
        path.write_text(text)
        return Page(path)

    def count_faults(self, block, **fixture):
        return len(faults(self.page(f"```console\n{block}\n```\n"), Fixture(**fixture), BUILD))

    def test_a_wrong_status_is_found(self):
        self.assertEqual(self.count_faults("$ heddle run --no-such-option true\n$ true\n$ false | cat"), 2)
        self.assertEqual(self.count_faults("$ false\n$ true\n$ absent", fails=["false", "true", "absent"]), 2)
        self.assertEqual(self.count_faults("$ true", setup="false"), 1)

    def test_wrong_output_is_found(self):
        self.assertEqual(self.count_faults("$ seq 10 13\n10\n...3"), 0)
        self.assertEqual(self.count_faults("$ seq 10 13\n12\n11"), 1)
        self.assertEqual(self.count_faults("$ seq 10 13\n1"), 1)

    def test_broken_links_are_found(self):
        page = self.page("# A `b`, c\n[1](#a-b-c) [2](page.md#a) [3](absent.md) [4](page.md)\n")
        self.assertEqual(page.broken_links(), ["page.md#a", "absent.md"])


if __name__ == "__main__":
    unittest.main()
