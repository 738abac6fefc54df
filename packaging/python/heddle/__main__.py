"""Becomes the heddle command, and leaves no trace of Python in what that goes on to run."""

import os
import signal
import sys
from pathlib import Path


def inherited_environment() -> "dict[bytes, bytes]":
    """In the C locale, Python adds LC_CTYPE to its own."""
    entries = (entry.partition(b"=") for entry in Path("/proc/self/environ").read_bytes().split(b"\0"))
    return {name: value for name, _, value in entries if name}


def main() -> None:
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    command = str(Path(__file__).parent / "bin" / "heddle")
    os.execve(command, [command, *sys.argv[1:]], inherited_environment())


if __name__ == "__main__":
    main()
