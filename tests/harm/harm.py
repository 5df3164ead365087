"""What the tests of harm share: stories that reach most of the shim, and what must hold after any of them."""

import lzma
import os
import re

from support import ROOT

SOAK = bool(os.environ.get("SOAK"))

# Steps of tests/simulated/programs/scenario.c, and their variables.
STORIES = {
    "immediate": ("count allocate=1 map=2 unmap release blas gemm fill blas exit=3", {}),
    "deferred": ("launch=scale sync fill allocate=100 exit=3", {"SIMULATED_NEIGHBOURS": "1:10"}),
    "load": ("count load=libcudnn.so.7 exit=3", {}),
    "traced": (
        "mark=start allocate=1 blas gemm begin-capture blas end-capture try-report",
        {"CUDIAG_TRACE": "cublasCreate*", "CUDIAG_CHECK": 1, "CUDIAG_DIR": "logs/today"},
    ),
    "fault": (
        "allocate=1 blas gemm launch=_Z4wildPfm sync sync exit=3",
        {"CUDIAG_PINPOINT": 1, "SIMULATED_CORE_DUMP": "dump", "SIMULATED_FAULTING_KERNEL": "_Z4wildPfm"},
    ),
}


def story(name, folder):
    """Its steps, which print all else that the program could notice too, and its variables."""
    steps, variables = STORIES[name]
    (folder / "dump").write_bytes(lzma.decompress((ROOT / "tests/recorded/wild.nvcudmp.xz").read_bytes()))
    return [word for step in steps.split() for word in ("errno", "dlerror", "signals", step)], variables


def spread(items, most):
    """All of them in a soak, and otherwise `most`, evenly apart."""
    assert items
    return items if SOAK else items[:: -(-len(items) // most)]


def assert_unharmed(outcome, bare, context=None):
    assert (outcome.status, outcome.stdout) == (bare.status, bare.stdout), (context, outcome.stderr)


def assert_printed_is_logged(outcome):
    """Also that no diagnostic has another's lines in it: each ends with its log, before the next begins."""
    logged = [f"{each['severity']}[{each['causes'][0]['id']}]" for each in outcome.of_type("failure")]
    whole = re.findall(r"^cudiag: (\w+\[[a-z-]+\]).*\n(?:  .*\n)*?  log .*\n(?!  )", outcome.stderr, re.MULTILINE)

    assert whole == outcome.printed
    assert all(logged.count(diagnostic) >= outcome.printed.count(diagnostic) for diagnostic in outcome.printed)
