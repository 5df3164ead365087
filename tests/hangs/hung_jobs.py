"""Start the ranks of ranks.py, and pick apart what is said of them."""

import json
import re
import sys
from pathlib import Path

from harness import logs_in, wait_for_failures, wait_until
from simulation import PROGRAMS
from support import COMMAND, SHIM, read_log

RANKS = Path(__file__).with_name("ranks.py")
LIMIT = 0.5
HEADLINE = re.compile(r"^cudiag: (?:error|warning)\[([a-z-]+)\]: (.*?)(?: \((?:rank|process) [^)]*\))?$", re.MULTILINE)


def settings_in(folder):
    """calls.py stands for a framework, so it is installed as one, and no message takes its lines for the program's."""
    package = folder / "site-packages/torch"
    if not package.exists():
        package.parent.mkdir()
        package.symlink_to(PROGRAMS)
    return {"PYTHONPATH": package, "CUDIAG_HANG_SECONDS": LIMIT}


def settings_for_ranks(folder):
    """A rank that a busy machine held up for a whole limit would be taken for absent."""
    return settings_in(folder) | {"CUDIAG_HANG_SECONDS": 1.5}


def line_with(comment):
    (number,) = [n for n, line in enumerate(RANKS.read_text().splitlines(), 1) if line.endswith(f"# {comment}")]
    return f"ranks.py:{number} "


def launcher(scenario, size, ranks=None):
    """A shell that starts some or all of a job's ranks, and waits for them."""
    each = f"RANK=$rank WORLD_SIZE={size} {sys.executable} -BS {RANKS} {scenario}"
    return ["sh", "-c", f"for rank in {' '.join(map(str, ranks or range(size)))}; do {each} & done; wait"]


def start_under_run(cudiag, scenario, size, ranks=None, **variables):
    return cudiag.start(*launcher(scenario, size, ranks), **settings_for_ranks(cudiag.folder) | variables)


def start_preloaded(cudiag, scenario, size, **variables):
    return cudiag.spawn(launcher(scenario, size), LD_PRELOAD=SHIM, **settings_for_ranks(cudiag.folder) | variables)


def start_script(cudiag, text, python=sys.executable, under_run=False, **variables):
    """One process, whose first line of `text` is line 3 of train.py."""
    (cudiag.folder / "train.py").write_text(f"import threading, time\nfrom calls import *\n{text}\n")
    variables = settings_in(cudiag.folder) | variables
    if under_run:
        return cudiag.start(python, "-BS", "train.py", **variables)
    return cudiag.spawn([python, "-BS", "train.py"], **{"LD_PRELOAD": SHIM} | variables)


def said_by(job, count=1):
    """Waits for so many whole diagnostics."""
    wait_until(lambda: len(re.findall(r"^  log .*\n", job.stderr_file.read_text(), re.MULTILINE)) >= count)
    return job.stderr_file.read_text()


def wait_for_hangs(folder, count):
    wait_for_failures(folder, count, "hang")


def headlines(text):
    """With the seconds left out, since they vary."""
    return [(cause, re.sub(r"[\d.]+ s\b", "N s", summary)) for cause, summary in HEADLINE.findall(text)]


def rows(text, label):
    """The lines of a diagnostic that have this label, and those that continue them."""
    found = re.search(rf"^  {label} .*(?:\n {{3,}}.*)*", text, re.MULTILINE)
    return found[0] if found else ""


def report_on(cudiag):
    """As it is shown, and as JSON. Every log is checked against the schema on the way."""
    for log in logs_in(cudiag.folder):
        read_log(log)
    text, as_json = (
        cudiag.spawn([COMMAND, "report", *form]).communicate()[0] for form in ([], ["--json", "--no-redact"])
    )
    return text, json.loads(as_json)


def release(cudiag):
    (cudiag.folder / "release-kernels").touch()
