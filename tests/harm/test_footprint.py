"""What cudiag takes of a process's address space and locked memory, with CUDA and without."""

import errno
import resource
import shutil
from pathlib import Path

import pytest
from simulation import assert_silent
from support import compile_c

MCL_CURRENT, MCL_FUTURE, MCL_ONFAULT = 1, 2, 4
KIB_PER_MIB = 1024
LIBRARY_KIB = 4 * KIB_PER_MIB
LOCKABLE_MIB = 8
REFUSED = "allocate=1000000"

needs_locking = pytest.mark.skipif(
    0 <= resource.getrlimit(resource.RLIMIT_MEMLOCK)[1] < LOCKABLE_MIB << 20, reason="ulimit -l is under 8 MiB"
)


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    source = Path(__file__).parent / "programs/footprint.c"
    return compile_c(tmp_path_factory.mktemp("footprint") / "footprint", source, "-ldl", "-pthread")


def fields(outcome):
    assert outcome.status == 3, outcome.stderr
    return {
        name: value.split()[0]
        for name, value in (line.split(":", 1) for line in outcome.stdout.splitlines())
        if value.strip()
    }


@pytest.fixture
def compare(simulate, program):
    """Each step must give what it does bare. Returns the outcome, and its fields and the bare run's."""

    def run(*steps, **variables):
        outcome = simulate.run([program, *steps], **variables)
        ours, bare = fields(outcome), fields(simulate.run([program, *steps], shim=None, **variables))
        assert [ours[step] for step in steps] == [bare[step] for step in steps]
        return outcome, ours, bare

    return run


def growth(field, ours, bare):
    return int(ours[field]) - int(bare[field])


@pytest.mark.parametrize("variables", [{}, {"CUDIAG_TRACE": 1, "CUDIAG_CHECK": 1}], ids=["default", "everything"])
def test_a_program_without_cuda_has_only_the_library_more(compare, variables):
    outcome, ours, bare = compare("libm.so.6", "libabsent.so.1", **variables)
    unchanged = ["Descriptors", "Threads", "SigBlk", "SigIgn", "SigCgt", "VmLck"]

    assert_silent(outcome)
    assert [ours[field] for field in unchanged] == [bare[field] for field in unchanged]
    assert 0 < growth("VmSize", ours, bare) < LIBRARY_KIB


def test_the_table_of_objects_grows_with_the_program(simulate, compare):
    empty = compile_c(simulate.folder / "empty.so", "-shared", "-xc", "/dev/null")
    plugins = [str(shutil.copy(empty, simulate.folder / f"{'long' * 40}-{number}.so")) for number in range(400)]
    outcome, ours, bare = compare(*plugins)

    assert growth("VmSize", ours, bare) < LIBRARY_KIB + 256
    assert_silent(outcome)
    assert len(compare(*plugins, REFUSED)[0].printed) == 1


@needs_locking
@pytest.mark.parametrize("flags", [MCL_CURRENT, MCL_CURRENT | MCL_FUTURE])
def test_a_program_without_cuda_can_lock_its_memory(compare, flags):
    _, ours, _ = compare(f"limit-locking={LOCKABLE_MIB}", f"mlockall={flags}", "libabsent.so.1", "map=1")

    assert ours[f"mlockall={flags}"] == ours["map=1"] == "0"


@needs_locking
@pytest.mark.parametrize("limits", [[], [f"limit-locking={LOCKABLE_MIB}"]], ids=["as-started", "unprivileged"])
@pytest.mark.parametrize(
    "steps",
    [
        [f"mlockall={MCL_FUTURE}", "allocate=1"],
        ["allocate=1", f"mlockall={MCL_CURRENT}"],
        ["allocate=1", f"mlockall={MCL_CURRENT | MCL_FUTURE}"],
        ["allocate=1", f"mlockall={MCL_CURRENT | MCL_FUTURE | MCL_ONFAULT}"],
        ["libcudnn.so.7", f"mlockall={MCL_CURRENT | MCL_FUTURE}"],
    ],
    ids=["future", "current", "both", "on-fault", "failed-load"],
)
def test_the_record_is_neither_locked_nor_filled_in(compare, limits, steps):
    outcome, ours, bare = compare(*limits, *steps, "map=1", REFUSED)

    assert len(outcome.printed) == 1
    assert int(bare["VmLck"]) > 0
    assert 0 <= growth("VmLck", ours, bare) < LIBRARY_KIB + KIB_PER_MIB
    assert growth("VmHWM", ours, bare) < 16 * KIB_PER_MIB


@needs_locking
def test_locked_memory_is_filled_in_after_the_main_thread_has_ended(compare):
    steps = ["main-ends", f"limit-locking={LOCKABLE_MIB}", "allocate=1", f"mlockall={MCL_CURRENT}", "is-filled-in"]
    _, ours, _ = compare(*steps, MALLOC_ARENA_MAX=1)

    assert ours["is-filled-in"] == "1"


@needs_locking
def test_a_sandboxed_program_can_lock_its_memory(compare):
    _, ours, _ = compare("allocate=1", "die-at-readlinkat", f"mlockall={MCL_CURRENT}")

    assert ours["die-at-readlinkat"] == ours[f"mlockall={MCL_CURRENT}"] == "0"


@needs_locking
@pytest.mark.parametrize(("flags", "error"), [(MCL_CURRENT, errno.ENOMEM), (MCL_CURRENT | 64, errno.EINVAL)])
def test_mlockall_still_fails_where_it_would_have(compare, flags, error):
    _, ours, _ = compare(f"limit-locking={LOCKABLE_MIB}", "allocate=1", "map=16", f"mlockall={flags}")

    assert (ours[f"mlockall={flags}"], ours["VmLck"]) == (str(error), "0")


@pytest.mark.parametrize(("left", "wanted", "diagnostics"), [(40, 30, 0), (200, 190, 0), (400, 200, 1)])
def test_the_record_gives_way_under_a_tight_limit_on_address_space(compare, left, wanted, diagnostics):
    outcome, ours, _ = compare(f"leave={left}", "allocate=1", f"map={wanted}", REFUSED)

    assert ours[f"map={wanted}"] == "0"
    assert len(outcome.printed) == diagnostics
    assert outcome.stderr.count("not watched, because `ulimit -v` left too little room\n") == 1 - diagnostics
