"""What pairs.py can't say of a machine that is at fault, since it takes files or several failures."""

import shutil

import pytest
from simulation import (
    CUDA_ERROR_ECC_UNCORRECTABLE,
    CUDA_ERROR_SYSTEM_DRIVER_MISMATCH,
    IMMEDIATE,
    assert_silent,
    cause_ids,
    explanation,
    failing,
    only_failure,
)
from support import SIMULATED, compile_c

KERNEL_MODULE = "570.124.06"
MISMATCH = failing(cuInit=CUDA_ERROR_SYSTEM_DRIVER_MISMATCH)


def driver_in(folder, version):
    folder.mkdir()
    shutil.copy(SIMULATED / "libcuda.so.1", folder / f"libcuda.so.{version}")
    shutil.copy(SIMULATED / "libsimulated-gpu.so", folder)
    (folder / "libcuda.so.1").symlink_to(f"libcuda.so.{version}")
    return folder


def test_a_driver_upgraded_without_a_reboot(simulate):
    path = f"{driver_in(simulate.folder / 'lib', '575.51.03')}:{SIMULATED}"
    outcome = simulate("blas", LD_LIBRARY_PATH=path, LD_AUDIT=simulate.programs.hide_system, **MISMATCH)

    assert outcome.printed == ["error[driver-mismatch]"]
    for expected in ("575.51.03", f"module {KERNEL_MODULE}", "upgraded", "eboot"):
        assert expected in explanation(outcome)


def test_a_driver_that_hides_the_right_one_needs_no_reboot(simulate):
    wrong, right = driver_in(simulate.folder / "old", "535.54.03"), driver_in(simulate.folder / "lib", KERNEL_MODULE)
    outcome = simulate("blas", LD_LIBRARY_PATH=f"{wrong}:{right}:{SIMULATED}", **MISMATCH)

    assert f"Take {wrong} out of LD_LIBRARY_PATH" in explanation(outcome)
    assert "eboot" not in explanation(outcome)


def test_a_driver_of_another_version_that_works_is_silent(simulate):
    assert_silent(
        simulate("blas gemm", LD_LIBRARY_PATH=f"{driver_in(simulate.folder / 'compat', '580.65.06')}:{SIMULATED}")
    )


def load_what_needs(simulate, symbol, **variables):
    source = simulate.folder / "kernels.c"
    source.write_text(f"int {symbol}(void);\nint start(void) {{ return {symbol}(); }}\n")
    needed = ["-Wl,--no-as-needed", SIMULATED / "libcuda.so.1", SIMULATED / "libcublas.so.12"]
    library = compile_c(simulate.folder / "libkernels.so", "-shared", "-fPIC", source, *needed)
    return simulate(f"count load={library} exit=1", **variables)


@pytest.mark.parametrize(
    ("symbol", "cause"), [("cuGreenCtxCreate", "driver-too-old"), ("cublasSgemm_v2_64", "library-mismatch")]
)
def test_a_missing_symbol_is_blamed_on_whoever_lacks_it(simulate, symbol, cause):
    outcome = load_what_needs(simulate, symbol)

    assert cause_ids(outcome) == [cause]
    assert symbol in explanation(outcome)
    assert "libkernels.so" in explanation(outcome)


def test_a_stub_that_lacks_a_symbol_is_no_old_driver(simulate):
    assert set(cause_ids(load_what_needs(simulate, "cuGreenCtxCreate", SIMULATED_STUB=1))) == {"driver-stub"}


def test_a_library_that_looks_for_a_driver_function_can_do_without_it(simulate):
    assert_silent(simulate.script("use_gpu(0); assert not hasattr(driver, 'cuGreenCtxCreate'); give_up()"))


def test_a_memory_error_that_every_call_repeats_is_printed_once(simulate):
    status = CUDA_ERROR_ECC_UNCORRECTABLE
    broken = failing(cuCtxSynchronize=status, cuMemAlloc_v2=status, cuLaunchKernel=status, cuMemFree_v2=status)

    assert simulate("sync allocate=1 launch=step blas", **broken).printed == ["error[hardware-fault]"]


@pytest.mark.parametrize(
    "variables",
    [{"SIMULATED_ECC_ERRORS": 3}, {"SIMULATED_COMPUTE_MODE": 3}, {"HOME": "/dev/null"}, {"SLURM_JOB_ID": 12}],
)
def test_the_state_of_the_machine_does_not_explain_a_full_gpu(simulate, variables):
    assert cause_ids(simulate(IMMEDIATE, **variables)) == ["memory-own"]


@pytest.mark.parametrize("path", ["j", "/cudiag-absent/jit"])
def test_a_cache_that_is_yet_to_be_made_is_judged_by_the_folder_above(simulate, path):
    files = only_failure(simulate(IMMEDIATE, CUDA_CACHE_PATH=path))["facts"]["files"]

    assert files.get("jit_cache", {}).get("trouble") != "missing"
