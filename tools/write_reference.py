"""Rewrites the parts of the manual that come from the code: each verb's help, the settings and the quoted messages."""

import argparse
import ast
import re
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
WHEN_READ = {"AT_START": "at the process's start", "AT_FIRST_USE": "at the first use of CUDA"}


@dataclass(frozen=True)
class Setting:
    name: str
    default: str
    when: str
    text: str


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def read_settings() -> list[Setting]:
    """The preprocessor turns each row into a tuple of strings, which Python spells as C does."""
    macro = "-DSETTING(member,name,kind,default,takes,when,logged,option,text)=(name,default,#when,text),"
    rows = output_of("cc", "-E", "-P", "-x", "c", macro, ROOT / "core/host/settings.def")
    return [Setting(*row) for row in ast.literal_eval(f"[{rows}]")]


def read_verbs(command: Path) -> dict[str, str]:
    verbs = re.findall(r"^  (\w+) ", output_of(command, "--help"), re.MULTILINE)
    return {verb: output_of(command, verb, "--help") for verb in verbs}


def settings_table(settings: list[Setting]) -> Iterator[str]:
    yield "| Variable | Effect | Default | Read |\n|---|---|---|---|"
    for setting in settings:
        default = f"`{setting.default}`" if setting.default else ""
        yield f"| `{setting.name}` | {setting.text} | {default} | {WHEN_READ[setting.when]} |"


def roff(text: str) -> str:
    escaped = text.replace("\\", r"\e").replace("-", r"\-").replace("'", r"\(aq")
    escaped = re.sub(r"`(.*?)`", r"\\fB\1\\fR", escaped, flags=re.DOTALL)
    return re.sub(r"^\.", r"\\&.", escaped, flags=re.MULTILINE)


def verb_in_roff(verb: str, help_text: str) -> Iterator[str]:
    usage, *paragraphs = help_text.strip().split("\n\n")
    yield f".SS cudiag {verb}"
    yield "\n.br\n".join(roff(line.strip()) for line in usage.removeprefix("Usage:").splitlines())
    for paragraph in paragraphs:
        if not paragraph.startswith("  --"):
            yield f".PP\n{roff(paragraph)}"
            continue
        for entry in re.split(r"\n(?=  --)", paragraph):
            option, *text = re.split(r"\s{2,}", entry.strip())
            yield f".TP\n.B {roff(option)}\n{roff(' '.join(text))}"


def setting_in_roff(setting: Setting) -> str:
    default = f" The default is `{setting.default}`." if setting.default else ""
    return f".TP\n.B {setting.name}\n{roff(f'{setting.text}.{default}')}"


def recorded_message(name: str) -> str:
    """The project's own programs go by their names alone, and the log's row is left out."""
    message = (ROOT / f"tests/recorded/logs/{name}.txt").read_text()
    return "```\n" + re.sub(r"/home/user/cudiag/\S*/|  log +LOG\n", "", message) + "```"


def with_block(page: str, name: str, lines: list[str]) -> str:
    """A block lies between two comment lines, in either language."""
    pattern = re.compile(
        rf"(Begin {name}, from `make reference`.*?\n).*?(^[^\n]*End {name}\b)", re.DOTALL | re.MULTILINE
    )
    page, count = pattern.subn(lambda match: match[1] + "\n".join(lines) + "\n" + match[2], page)
    if count != 1:
        sys.exit(f"the manual has {count} blocks for the {name}, in a page that should have one")
    return page


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command", type=Path, help="the built cudiag")
    parser.add_argument("docs", type=Path, help="the folder of the manual")
    arguments = parser.parse_args()
    settings, verbs = read_settings(), read_verbs(arguments.command)
    blocks = [
        ("settings.md", "settings", list(settings_table(settings))),
        ("commands.md", "verbs", ["\n\n".join(f"```\n{text}```" for text in verbs.values())]),
        ("cudiag.1", "verbs", [line for verb, text in verbs.items() for line in verb_in_roff(verb, text)]),
        ("cudiag.1", "settings", [setting_in_roff(setting) for setting in settings]),
    ]
    for file in ["../README.md", *(page.name for page in arguments.docs.glob("*.md"))]:
        for name in re.findall(r"Begin message ([\w.]+),", (arguments.docs / file).read_text()):
            blocks.append((file, f"message {name}", [recorded_message(name)]))
    for file, name, lines in blocks:
        page = arguments.docs / file
        page.write_text(with_block(page.read_text(), name, lines))


if __name__ == "__main__":
    main()
