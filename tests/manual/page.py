"""Reads a page of the manual: its commands, the files that it shows, its inline code, its links and its anchors.

A command is a line of a `sh` block, or a line of a `console` block that starts with "$ ". There, the lines after it are
output that it must print. Any other block is a file if its first line is a comment that holds only a file's name.
"""
import re
from dataclasses import dataclass, field
from pathlib import Path

BLOCK = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)


@dataclass
class Command:
    text: str
    output: list[str] = field(default_factory=list)


@dataclass
class File:
    name: str
    text: str


def commands_in(block: str, has_prompts: bool) -> list[Command]:
    commands: list[Command] = []
    lines = iter(block.splitlines())
    for line in lines:
        if has_prompts and not line.startswith("$ "):
            commands[-1].output.append(line)
            continue
        text = re.sub(r"(^|\s+)# .*", "", line.removeprefix("$ ")).strip()
        while text.endswith("\\"):
            text = text[:-1] + next(lines).strip()
        if document := re.search(r"<<'?(\w+)'?", text):
            while not text.endswith("\n" + document[1]):
                text += "\n" + next(lines)
        if text:
            commands.append(Command(text))
    return commands


class Page:
    def __init__(self, path: Path) -> None:
        self.path = path
        text = path.read_text(encoding="utf-8")
        self.steps: list[Command | File] = []
        for language, block in BLOCK.findall(text):
            if language in ("sh", "bash", "shell", "console"):
                self.steps += commands_in(block, has_prompts=language == "console")
            elif name := re.match(r"(?://|#) (\w[\w-]*\.\w+)\n", block):
                self.steps.append(File(name[1], block))
        self.commands = [step for step in self.steps if isinstance(step, Command)]

        prose = BLOCK.sub("", text)
        self.inline_code = [" ".join(code.split()) for code in re.findall(r"`([^`]+)`", prose)]
        self.links: list[str] = re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`]+`", "", prose))
        headings = re.findall(r"^#+ (.*)", prose, re.MULTILINE)
        self.anchors = {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}

    def broken_links(self) -> list[str]:
        def leads_somewhere(link: str) -> bool:
            name, _, anchor = link.partition("#")
            target = self.path.parent / name if name else self.path
            return target.exists() and (not anchor or anchor in Page(target).anchors)

        return [link for link in self.links if "://" not in link and not leads_somewhere(link)]
