"""ASan's shared library wants to be loaded first, and a program that uses it must start under the shim all the same."""

import shutil

import pytest
from support import COMMAND, SHIM, run
from workshop import NON_PIE, NOW, probes

ASAN = "-fsanitize=address"
WAYS = {
    "preload": ([], SHIM),
    "run": ([COMMAND, "run", "--"], None),
    "grandchild": ([COMMAND, "run", "--", "sh", "-c", '"$@"; exit $?', "-"], None),
}


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("linking", [[], [NOW], NON_PIE], ids=["default", "now", "non-pie"])
def test_program_with_options_of_its_own_starts_and_sees_the_real_names(workshop, way, linking):
    prefix, shim = WAYS[way]
    program = workshop.program("asan_options.c", ASAN, *linking)
    alone = workshop.run(program, shim=None).stdout.splitlines()
    under = workshop.run(*prefix, program, shim=shim)
    assert sorted(under.stdout.splitlines()) == sorted([*alone, str(SHIM)])
    assert under.stderr == ""


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize(("options", "status"), [("", 42), ("exitcode=43", 43), ("verify_asan_link_order=1", 42)])
def test_its_options_and_the_variable_stay_in_effect(workshop, way, options, status):
    prefix, shim = WAYS[way]
    program = workshop.program("asan_options.c", ASAN)
    outcome = run([*prefix, program, "overflow"], workshop.folder, shim=shim, ASAN_OPTIONS=options)
    assert outcome.status == status
    assert "heap-buffer-overflow" in outcome.stderr


def test_it_starts_under_two_copies(workshop):
    copy = shutil.copy(SHIM, workshop.folder / "another-libcudiag.so")
    outcome = workshop.run(workshop.program("asan_options.c", ASAN), shim=f"{SHIM} {copy}")
    assert {str(SHIM), str(copy)} <= set(outcome.stdout.splitlines())


def test_its_cuda_calls_are_seen(workshop, cublas):
    options = workshop.folder / "options.c"
    options.write_text('const char *__asan_default_options(void) { return "detect_leaks=0"; }\n')
    assert probes(workshop.trace(workshop.program("linked.c", ASAN, options, cublas))) == [1, 2, 3]
