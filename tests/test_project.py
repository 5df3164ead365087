"""The README and the manual: their commands run, their links lead somewhere, and what they quote is current."""

import os
import re
import subprocess
import sys

import pytest
from simulation import PROGRAMS
from support import BUILD, ROOT, SIMULATED, extended, make, run

PAGES = {path: path.read_text() for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
LINES = [
    line.partition("  #")[0].strip()
    for text in PAGES.values()
    for block in re.findall(r"^```sh\n(.*?)^```", text, re.MULTILINE | re.DOTALL)
    for line in block.splitlines()
]
# tests/package runs pip, and the others need a GPU's libraries.
COMMANDS = sorted({line for line in LINES if not line.startswith(("make ", "pip ", "micromamba ", "tar ", "jq "))})
WITH_JQ = sorted({line for line in LINES if line.startswith("jq ")})
LINKS = {
    f"{page.name}:{name}#{anchor}": ((page.parent / name).resolve() if name else page, anchor)
    for page, text in PAGES.items()
    for name, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", re.sub(r"(?s)```.*?```", "", text))
}
TRAIN = "import os; from calls import *; os.sys.exit(gemm(blas(), lda=1) != 0)"


def test_demo_shows_a_diagnostic_and_says_what_it_ran_on():
    shown = make("demo")
    assert "cudiag: error[graph-capture]" in shown
    assert "the simulated driver" in shown or "the real GPU" in shown


@pytest.mark.parametrize(
    ("options", "pattern"),
    [([], r"  COMPILE core/base/text\.c\n"), (["V=1"], r".* -c -o \S+ core/base/text\.c\n"), (["-s"], "")],
)
def test_make_prints_a_short_line_for_a_step_unless_asked_otherwise(options, pattern, tmp_path):
    command = [
        "make",
        f"BUILD={tmp_path}",
        f"CUDIAG_DOWNLOADS={BUILD}",
        f"{tmp_path}/objects/core/base/text.c.o",
        *options,
    ]
    shown = subprocess.check_output(command, cwd=ROOT, env={"PATH": os.environ["PATH"]}, text=True)
    assert re.fullmatch(pattern, shown)


@pytest.mark.parametrize("command", [*COMMANDS, *extended(*WITH_JQ)])
def test_a_command_in_the_manual(command, tmp_path):
    """Each is typed in a folder where train.py has failed once, on the simulated driver."""
    (tmp_path / "train.py").write_text(TRAIN)
    (tmp_path / "logs").symlink_to(tmp_path)
    for name in ("python", "python3"):
        (tmp_path / name).symlink_to(sys.executable)
    variables = {
        "PATH": f"{tmp_path}:{BUILD}:/usr/bin:/bin",
        "PYTHONPATH": PROGRAMS,
        "LD_LIBRARY_PATH": SIMULATED,
        "SIMULATED_FAIL": "cublasSgemm_v2=7",
    }
    (log,) = run(["python", "train.py"], tmp_path, CUDIAG_TRACE=1, **variables).logs
    for name in re.findall(r"cudiag-[\w-]+\.log", command):
        log.rename(tmp_path / name)
    if "train.py" not in command:
        del variables["SIMULATED_FAIL"]

    outcome = run(["bash", "-c", command], tmp_path, shim=None, **variables)
    if "train.py" in command:
        assert (outcome.status, outcome.printed) == (1, ["error[invalid-argument]"])
    elif "doctor" in command:
        # It rightly objects to a CUDA on this machine that is too new for the simulated driver.
        assert outcome.stdout.startswith("LIBRARY")
        assert outcome.status == ("PROBLEM" in outcome.stdout)
    else:
        assert outcome.status == 0, outcome.stdout + outcome.stderr
        written = re.search(r"> (\S+)$", command)
        assert (tmp_path / written[1]).read_text() if written else outcome.stdout


def test_every_make_target_that_is_named_exists():
    named = {target for text in PAGES.values() for target in re.findall(r"(?:^|`)make ([a-z-]+)", text, re.MULTILINE)}
    rules = "".join(path.read_text() for path in [ROOT / "Makefile", *ROOT.glob("*/*.mk"), *ROOT.glob("tests/*/*.mk")])
    assert named and named <= set(" ".join(re.findall(r"^([a-z -]+):", rules, re.MULTILINE)).split())


@pytest.mark.parametrize("link", LINKS)
def test_a_link_leads_somewhere(link):
    target, anchor = LINKS[link]
    assert target.exists()
    if anchor:
        headings = re.findall(r"^#+ (.*)", PAGES[target], re.MULTILINE)
        assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_every_quoted_message_has_a_mark_by_which_it_is_kept_current():
    """verbs/test_manual.py compares the recorded ones, and command/test_quoted_messages.py the simulated ones."""
    marks = [
        mark
        for text in PAGES.values()
        for mark, block in re.findall(r"^([^\n]*)\n```\w*\n(.*?)^```", text, re.MULTILINE | re.DOTALL)
        if re.search(r"^cudiag: (error|warning)\[", block, re.MULTILINE)
    ]
    assert marks
    assert [mark for mark in marks if not mark.startswith(("<!-- Begin message ", "<!-- simulated: "))] == []


@pytest.mark.parametrize(
    ("file", "start"),
    [
        ("core/causes/fabric_manager.c", "void fabric_manager("),
        ("core/causes/causes.def", "CAUSE("),
        ("tests/simulated/pairs.py", '    "no fabric manager"'),
        ("core/host/settings.def", "SETTING("),
        ("tools/generate_tables.py", "    Library("),
        ("core/cuda/libraries.def", "LIBRARY("),
    ],
)
def test_an_example_for_contributors_is_in_the_code(file, start):
    blocks = re.findall(r"^```\w+\n(.*?)^```", PAGES[ROOT / "docs/architecture.md"], re.MULTILINE | re.DOTALL)
    (example,) = [block for block in blocks if block.startswith(start)]
    for part in example.split("    ...\n"):
        assert part in (ROOT / file).read_text()
