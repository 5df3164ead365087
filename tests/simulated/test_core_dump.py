"""Under CUDIAG_PINPOINT=1 the driver's core dump is taken into memory, and changes nothing of how the program fails."""

import lzma

import pytest
from simulation import (
    CUDA_ERROR_ASSERT,
    CUDA_ERROR_ILLEGAL_ADDRESS,
    CUDA_ERROR_NOT_SUPPORTED,
    assert_silent,
    cause_ids,
    failing,
    only_failure,
)
from support import ROOT

DUMP = lzma.decompress((ROOT / "tests/recorded/wild.nvcudmp.xz").read_bytes())
ASSERTION_DUMP = lzma.decompress((ROOT / "tests/dump/fixtures/assertion.core.xz").read_bytes())
KERNEL = "_Z4wildPfm"
LAUNCH = f"use_gpu(0); launch('innocent'); launch('{KERNEL}')"
SWITCH_ON = "driver.cuCoredumpSetAttributeGlobal(1, byref(ctypes.c_bool(True)), byref(ctypes.c_size_t(1)))"


@pytest.fixture
def fault(simulate):
    def run(program, dump=DUMP, **variables):
        (simulate.folder / "source").write_bytes(dump)
        usual = {
            "CUDIAG_PINPOINT": 1,
            "SIMULATED_CORE_DUMP": "source",
            "SIMULATED_FAULTING_KERNEL": KERNEL,
        }
        return simulate.script(program, **usual | variables)

    return run


def facts(outcome):
    return only_failure(outcome)["facts"]


def files(simulate):
    return sorted(path.name for path in simulate.folder.iterdir() if path.suffix != ".log")


def test_the_guilty_kernel_is_named_and_no_file_is_made(simulate, fault):
    outcome = fault(f"{LAUNCH}; sync(); print([name for name in os.listdir() if '.log' not in name])")

    assert cause_ids(outcome) == ["earlier-fault"]
    assert (facts(outcome)["culprit"]["kernel"], facts(outcome)["culprit"]["block"]) == (KERNEL, "(3, 0, 0)")
    assert "innocent" not in outcome.stderr
    assert "coredump" not in outcome.stderr
    assert (outcome.stdout, files(simulate)) == ("['source']\n", ["source"])


def test_a_healthy_program_sees_no_change(fault):
    outcome = fault("use_gpu(0); launch('innocent'); print(sync()); os.system('env | grep COREDUMP')")

    assert outcome.stdout == "0\n"
    assert_silent(outcome)


@pytest.mark.parametrize(
    ("variables", "reason"),
    [
        ({"SIMULATED_MPS_SERVER": 4242, "SIMULATED_DRIVER_CUDA": 13000}, "MPS"),
        ({"CUDA_INJECTION64_PATH": "libsanitizer.so"}, "a debugger or a profiler"),
        ({"CUDA_ENABLE_COREDUMP_ON_EXCEPTION": 0}, "settings of its own"),
        (failing(cuCoredumpSetAttributeGlobal=CUDA_ERROR_NOT_SUPPORTED), "would not arm"),
    ],
)
def test_where_it_stays_off_the_log_says_why(fault, variables, reason):
    outcome = fault(f"{LAUNCH}; print(sync())", **variables)

    assert outcome.stdout == f"{CUDA_ERROR_ILLEGAL_ADDRESS}\n"
    assert reason in facts(outcome)["missing"]["culprit"]
    assert "innocent" in outcome.stderr


def test_no_dump_is_made_unasked(fault):
    switch = "on = ctypes.c_bool(); driver.cuCoredumpGetAttributeGlobal(1, byref(on), byref(ctypes.c_size_t(1)))"
    outcome = fault(f"{LAUNCH}; {switch}; print(on.value); sync()", CUDIAG_PINPOINT="")

    assert outcome.stdout == "False\n"
    assert "culprit" not in facts(outcome) | facts(outcome)["missing"]


@pytest.mark.parametrize(
    "call", ["sync()", "driver.cuStreamSynchronize(0)", "driver.cuMemcpyDtoH_v2(on_host(), a, 4)", "launch('later')"]
)
def test_every_later_call_fails_as_in_a_bare_run(fault, call):
    program = f"a = allocate(); {LAUNCH}; print({call}, {call})"

    assert fault(program).stdout == fault(program, shim=None).stdout
    assert fault(program).stdout.split() == [str(CUDA_ERROR_ILLEGAL_ADDRESS)] * 2


@pytest.mark.parametrize("dump", [ASSERTION_DUMP, bytes(100)], ids=["whole", "unreadable"])
def test_an_assertion_keeps_its_status(fault, dump):
    program = "use_gpu(0); launch('gather'); print(sync(), driver.cuCtxSynchronize())"
    outcome = fault(program, dump, SIMULATED_ASSERTING_KERNEL="gather")

    assert outcome.stdout.split() == [str(CUDA_ERROR_ASSERT)] * 2
    assert cause_ids(outcome) == ["earlier-assert"]


def test_a_bad_operand_of_another_kernel_is_not_blamed(fault):
    assert cause_ids(fault(f"gemm(blas(), allocate(16)); {LAUNCH}; sync()")) == ["earlier-fault"]


def test_a_dump_that_is_no_elf_file_fails_at_once_and_leaves_the_suspects(fault):
    outcome = fault(f"{LAUNCH}; print(sync())", b"not a dump" * 100)

    assert outcome.stdout == f"{CUDA_ERROR_ILLEGAL_ADDRESS}\n"
    assert "no whole core dump" in facts(outcome)["missing"]["culprit"]
    assert "innocent" in outcome.stderr


def test_a_fault_after_a_reset_has_a_dump_of_its_own(fault):
    outcome = fault(f"{LAUNCH}; sync(); driver.cuDevicePrimaryCtxReset_v2(0); print(sync()); {LAUNCH}; sync()")

    assert outcome.stdout == "0\n"
    assert [failure["facts"]["culprit"]["kernel"] for failure in outcome.of_type("failure")] == [KERNEL] * 2


class TestTheUsersOwn:
    NO_CORE = "import resource; resource.setrlimit(resource.RLIMIT_CORE, (0, 0))"

    def test_it_is_read_and_kept_when_the_driver_aborts(self, simulate, fault):
        program = f"{self.NO_CORE}; {LAUNCH}; sync()"
        outcome = fault(program, CUDA_ENABLE_COREDUMP_ON_EXCEPTION=1)

        assert outcome.status == fault(program, shim=None, CUDA_ENABLE_COREDUMP_ON_EXCEPTION=1).status < 0
        assert (facts(outcome)["occasion"], facts(outcome)["culprit"]["kernel"]) == ("core_dump", KERNEL)
        assert (simulate.folder / "default.nvcudmp").read_bytes() == DUMP
        assert "Starting GPU coredump" in outcome.stderr

    def test_a_kernel_that_runs_on_after_it_is_named_if_the_program_fails(self, fault):
        variables = {"CUDA_ENABLE_COREDUMP_ON_EXCEPTION": 1, "CUDA_COREDUMP_GENERATION_FLAGS": "skip_abort"}
        outcome = fault(f"{LAUNCH}; print(sync()); give_up()", **variables)

        assert (outcome.stdout, facts(outcome)["culprit"]["kernel"]) == ("0\n", KERNEL)

    def test_one_that_is_no_regular_file_is_not_read(self, fault):
        variables = {"CUDA_ENABLE_COREDUMP_ON_EXCEPTION": 1, "CUDA_COREDUMP_FILE": "/dev/full"}

        assert "no regular file" in facts(fault(f"{LAUNCH}; sync()", **variables))["missing"]["culprit"]

    @pytest.mark.parametrize("first", ["pass", "driver.cuInit(0)"], ids=["before the start", "after it"])
    def test_the_programs_calls_find_the_defaults(self, simulate, fault, first):
        flags = "flags = c_int(); driver.cuCoredumpGetAttributeGlobal(7, byref(flags), byref(ctypes.c_size_t(4)))"
        outcome = fault(
            f"{self.NO_CORE}; {first}; {SWITCH_ON}; use_gpu(0); {flags}; print(flags.value, flush=True); {LAUNCH}"
        )

        assert outcome.stdout == "0\n"
        assert files(simulate) == ["default.nvcudmp", "source"]
