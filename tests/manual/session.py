"""Runs a page's commands as its reader would: in order, in one shell, in an empty folder.

The shell has the build tree's `heddle` on its PATH and a home of its own. The folder has `program`, which is the OpenCL
example, and the links `build` and `examples`. $SOURCE, $BUILD and $FIXTURES name those folders. What else PAGE.md needs
is in fixtures/PAGE.toml, whose keys are those of Fixture. For slow commands, the folder is also a clone of the last commit,
and `pip` is that of a new virtual environment.
"""
import os
import re
import shlex
import shutil
import signal
import subprocess
import tempfile
import tomllib
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from page import File, Page

SOURCE = Path(__file__).resolve().parents[2]
FIXTURES = SOURCE / "tests/manual/fixtures"


@dataclass
class Fixture:
    needs: list[str] = field(default_factory=list)  # Optional parts of the build tree, without which the page is skipped.
    setup: str = ""  # Shell that runs first.
    fails: list[str] = field(default_factory=list)  # Commands whose status must not be 0.
    slow: list[str] = field(default_factory=list)  # Downloads and whole builds, which only the full test runs.
    instead: dict[str, str] = field(default_factory=dict)  # The nearest command that can run on one machine, quickly.
    elsewhere: dict[str, dict[str, str]] = field(default_factory=dict)  # Another test's `file`, and its `text` that runs it.

    @staticmethod
    def of(page: Page) -> "Fixture":
        path = FIXTURES / f"{page.path.stem}.toml"
        return Fixture(**tomllib.loads(path.read_text(encoding="utf-8"))) if path.exists() else Fixture()

    def commands(self) -> set[str]:
        return {*self.fails, *self.slow, *self.instead, *self.elsewhere}


def first_missing(shown: list[str], output: str) -> str | None:
    """The output must have the shown lines in their order, among any others. "..." stands for any text."""
    lines = (" ".join(line.split()) for line in output.splitlines())
    for wanted in shown:
        pattern = ".*".join(re.escape(part) for part in " ".join(wanted.split()).split("..."))
        if wanted.strip() not in ("", "...") and not any(re.fullmatch(pattern, line) for line in lines):
            return wanted
    return None


def environment(build: Path, home: Path) -> dict[str, str]:
    own = ("HEDDLE_", "STANDIN_", "OCL_ICD_", "XDG_", "SLURM_")
    kept = {name: value for name, value in os.environ.items() if not name.startswith(own)}
    return kept | {"PATH": f"{build / 'bin'}:{kept['PATH']}", "HOME": str(home), "OCL_ICD_VENDORS": f"{build}/vendors/",
                   "SOURCE": str(SOURCE), "BUILD": str(build), "FIXTURES": str(FIXTURES)}


def run_shell(script: str, scratch: Path, build: Path, is_slow: bool) -> None:
    work, home = scratch / "work", scratch / "home"
    if is_slow:
        subprocess.run(["git", "clone", "--quiet", SOURCE, work], check=True)
        script = f"python3 -m venv ~/python && . ~/python/bin/activate || exit\n{script}"
    else:
        work.mkdir()
        (work / "examples").symlink_to(SOURCE / "examples")
    home.mkdir()
    shutil.copy(build / "bin/heddle-example", work / "program")
    (work / "build").symlink_to(build)
    with open(scratch / "setup", "w") as log:
        shell = subprocess.Popen(["bash", "-c", script], cwd=work, env=environment(build, home), stdout=log, stderr=log,
                                 stdin=subprocess.DEVNULL, start_new_session=True)
    try:
        with suppress(subprocess.TimeoutExpired):
            shell.wait(2 * 3600 if is_slow else 240)
    finally:
        with suppress(ProcessLookupError):
            os.killpg(shell.pid, signal.SIGKILL)
        shell.wait()


def faults(page: Page, fixture: Fixture, build: Path, with_slow: bool = False) -> list[str]:
    """A description of each command that did not do what the page says."""
    left_out = {*fixture.elsewhere, *([] if with_slow else fixture.slow)}
    steps = [step for step in page.steps if isinstance(step, File) or step.text not in left_out]
    with tempfile.TemporaryDirectory(prefix="heddle-manual-") as folder:
        scratch = Path(folder)
        script = ["set -e -o pipefail", fixture.setup, "set +e"]
        for index, step in enumerate(steps):
            record = shlex.quote(str(scratch / str(index)))
            if isinstance(step, File):
                script.append(f"printf %s {shlex.quote(step.text)} >{step.name}")
            else:
                text = fixture.instead.get(step.text, step.text)
                script.append(f"{{ {text}\n}} >{record}.out 2>&1; echo $? >{record}.status")
        run_shell("\n".join(script), scratch, build, is_slow=with_slow and bool(fixture.slow))

        found: list[str] = []
        for index, step in enumerate(steps):
            if isinstance(step, File):
                continue
            if not (scratch / f"{index}.status").exists():
                return [*found, f"`{step.text}` never ended or never began:\n{(scratch / 'setup').read_text()}"]
            status = int((scratch / f"{index}.status").read_text())
            output = (scratch / f"{index}.out").read_text(errors="replace")
            if (status != 0) != (step.text in fixture.fails) or status in (126, 127):
                found.append(f"`{step.text}` gave status {status}:\n{output[-4000:]}")
            elif missing := first_missing(step.output, output):
                found.append(f"`{step.text}` did not print '{missing}':\n{output[-4000:]}")
        return found
