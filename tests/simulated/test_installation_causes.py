"""A driver or a library that is absent, or is the wrong one."""

import os
import shutil

import pytest
from simulation import (
    CUBLAS_STATUS_INTERNAL_ERROR,
    CUBLAS_STATUS_NOT_INITIALIZED,
    CUDA_ERROR_INSUFFICIENT_DRIVER,
    CUDA_ERROR_NO_BINARY_FOR_GPU,
    CUDA_ERROR_NO_DEVICE,
    CUDA_ERROR_UNKNOWN,
    IMMEDIATE,
    assert_silent,
    best_cause,
    cause_ids,
    explanation,
    failing,
    only_failure,
    status_of,
)
from support import SIMULATED, compile_c

CUDA_12_4_ON_BLACKWELL = {"SIMULATED_CUBLAS_CUDART": 12040, "SIMULATED_ARCHITECTURE": 100}
OTHER_CUBLASLT = {"SIMULATED_CUBLASLT_VERSION": 120901}
STALE_CUBLAS_FIRST = {"LD_LIBRARY_PATH": f"{SIMULATED}/stale:{SIMULATED}"}


def test_no_driver(simulate):
    outcome = simulate("blas", **simulate.without("libcuda.so.1"))

    assert outcome.printed == ["error[driver-absent]"]
    assert "libcuda.so.1" in explanation(outcome)


def test_no_driver_behind_a_probe(simulate):
    outcome = simulate("count exit=1", **simulate.without("libcuda.so.1"))

    assert status_of(outcome, "count") == CUDA_ERROR_INSUFFICIENT_DRIVER
    assert cause_ids(outcome) == ["driver-absent"]


@pytest.mark.parametrize("status", [CUDA_ERROR_INSUFFICIENT_DRIVER, CUDA_ERROR_NO_DEVICE])
def test_a_driver_that_refuses_is_neither_absent_nor_a_stub(simulate, status):
    outcome = simulate("blas", **failing(cuInit=status))

    assert len(outcome.printed) == 1
    assert not {"driver-absent", "driver-stub"} & set(cause_ids(outcome))


def test_the_drivers_name_with_no_version_is_no_absent_driver(simulate):
    outcome = simulate("load=libcuda.so exit=1", **simulate.without("libcuda.so"))

    assert cause_ids(outcome) == ["library-missing"]
    assert "libcuda.so.1" in " ".join(best_cause(outcome)["fix"])


@pytest.mark.parametrize("library", ["libcuda.so.1", "libcusolver.so.11"])
def test_a_wrong_path_to_a_library_that_can_be_found(simulate, library):
    outcome = simulate(f"load=elsewhere/{library} exit=1")

    assert cause_ids(outcome) == ["library-missing"]
    assert f"elsewhere/{library}" in explanation(outcome)
    assert f"{SIMULATED}/{library}" in explanation(outcome)
    assert "LD_LIBRARY_PATH" not in explanation(outcome)


def test_the_stub_driver(simulate):
    outcome = simulate("blas", SIMULATED_STUB=1)

    assert outcome.printed == ["error[driver-stub]"]
    assert f"{SIMULATED}/libcuda.so.1" in explanation(outcome)
    assert "LD_LIBRARY_PATH" in explanation(outcome)


def test_a_library_that_is_nowhere(simulate):
    outcome = simulate("solver exit=1", **simulate.without("libcusolver.so.11"))

    assert outcome.printed == ["warning[library-missing]"]
    assert "libcusolver.so.11" in explanation(outcome)
    assert "call" not in only_failure(outcome)


def test_another_major_nearby_is_pointed_out(simulate):
    outcome = simulate("load=libcusolver.so.99 exit=1")

    assert outcome.printed == ["warning[library-missing]"]
    assert "libcusolver.so.11" in explanation(outcome)


def test_another_major_that_was_already_loaded_is_no_substitute(simulate):
    outcome = simulate("blas load=libcublas.so.11 exit=1", **simulate.without("libcublas.so.11"))

    assert outcome.printed == ["warning[library-missing]"]
    assert "libcublas.so.11" in best_cause(outcome)["summary"]


@pytest.mark.parametrize(
    ("variables", "cause"),
    [({}, "memory-own"), (failing(cublasCreate_v2=CUBLAS_STATUS_INTERNAL_ERROR), "library-missing")],
    ids=["memory refused", "nothing else failed"],
)
def test_a_load_inside_a_call_is_blamed_only_if_nothing_else_failed(simulate, variables, cause):
    assert cause_ids(simulate(IMMEDIATE, SIMULATED_CUBLAS_OPTIONAL="libnvrtc.so.99", **variables)) == [cause]


def test_a_name_tried_before_one_that_loads(simulate):
    outcome = simulate("load=libcusolver.so.99 solver exit=1")

    assert status_of(outcome, "load") != 0
    assert_silent(outcome)


def test_a_missing_library_that_is_not_cudas(simulate):
    outcome = simulate("count load=libcurl.so.99 exit=1")

    assert status_of(outcome, "load") != 0
    assert_silent(outcome)


def test_cublas_and_cublaslt_of_different_releases(simulate):
    outcome = simulate("blas gemm", **OTHER_CUBLASLT)

    assert outcome.printed == ["error[library-mismatch]"]
    assert "12.8.4" in explanation(outcome)
    assert "12.9.1" in explanation(outcome)


def test_different_releases_do_not_explain_a_full_gpu(simulate):
    assert simulate(IMMEDIATE, **OTHER_CUBLASLT).printed == ["error[memory-own]"]


def test_different_releases_do_not_explain_a_null_handle(simulate):
    assert cause_ids(simulate("gemm", **OTHER_CUBLASLT)) == ["invalid-handle"]


@pytest.mark.parametrize(("variables", "cause"), [(OTHER_CUBLASLT, "library-mismatch"), ({}, "unknown")])
def test_a_live_handle_is_not_suspected(simulate, variables, cause):
    outcome = simulate("blas gemm", **variables, **failing(cublasSgemm_v2=CUBLAS_STATUS_NOT_INITIALIZED))

    assert cause_ids(outcome) == [cause]
    assert "handle" not in " ".join(best_cause(outcome)["fix"])


def test_a_library_that_will_not_load_is_printed_though_the_program_succeeds(simulate):
    outcome = simulate("solver dlerror", **STALE_CUBLAS_FIRST)

    assert outcome.status == 0
    assert outcome.printed == ["warning[library-mismatch]"]
    assert "undefined symbol: cublasSetEnvironmentMode" in outcome.stdout
    for expected in ("cublasSetEnvironmentMode", f"{SIMULATED}/stale", "LD_LIBRARY_PATH"):
        assert expected in explanation(outcome)


@pytest.mark.parametrize("spelling", ["{stale};{good}", "$ORIGIN/{from_program}:{good}"], ids=["semicolon", "origin"])
def test_the_library_path_is_read_as_the_loader_reads_it(simulate, spelling):
    stale = SIMULATED.resolve() / "stale"
    from_program = os.path.relpath(stale, simulate.programs.scenario.resolve().parent)
    outcome = simulate(
        "solver", LD_LIBRARY_PATH=spelling.format(stale=stale, good=SIMULATED, from_program=from_program)
    )

    assert f"Take {stale} out of LD_LIBRARY_PATH" in explanation(outcome)


@pytest.mark.parametrize("cache_format", ["new", "compat"])
@pytest.mark.parametrize("order", ["ab", "ba"])
def test_copies_in_the_loaders_cache_are_in_its_order(simulate, order, cache_format):
    root = simulate.folder / "root"
    folders = [simulate.folder / name for name in order]
    for folder in folders:
        for place in (folder, root / folder.relative_to("/")):
            place.mkdir(parents=True)
            shutil.copy(SIMULATED / "libcusolver.so.11", place)
    (root / "conf").write_text("".join(f"{folder}\n" for folder in folders))
    simulate.run(["/sbin/ldconfig", "-r", root, "-f", "/conf", "-C", "/cache", "-c", cache_format], shim=None)
    outcome = simulate("load=libcusolver.so.99 exit=1", **simulate.odd_system(ODD_CACHE=root / "cache"))
    cached = [copy["entry"] for copy in only_failure(outcome)["facts"]["copies"] if copy["via"] == "ld.so.cache"]

    assert cached == [str(folder) for folder in folders]


def test_a_failed_load_is_printed_though_nobody_asks_dlerror(simulate):
    assert simulate("solver", **STALE_CUBLAS_FIRST).printed == ["warning[library-mismatch]"]


@pytest.mark.parametrize(
    ("symbol", "cause", "advice"),
    [
        ("cuda_add_forward", "unknown", "Link extension.so with"),
        ("cublasSdot_v2", "unknown", "Link extension.so with"),
        ("__cudaRegisterLinkedBinary_5f2a_9_kernel_cu_main", "unknown", "nvcc -dlink"),
        ("cudaGraphDebugDotPrint", "library-mismatch", "libcudart.so.12"),
    ],
)
def test_the_runtime_is_blamed_only_for_symbols_of_its_own(simulate, symbol, cause, advice):
    source = simulate.folder / "extension.c"
    source.write_text(f"int {symbol}(void); int (*needed)(void) = {symbol};")
    flags = ["-shared", "-fPIC", "-Wl,--no-as-needed"]
    extension = compile_c(source.with_suffix(".so"), *flags, source, SIMULATED / "libcudart.so.12")
    outcome = simulate(f"load={extension} dlerror exit=1")

    assert cause_ids(outcome) == [cause]
    assert advice in " ".join(best_cause(outcome)["fix"])


def test_an_old_library_that_nothing_trips_over(simulate):
    assert_silent(simulate("blas gemm sync", **STALE_CUBLAS_FIRST))


def test_a_gpu_newer_than_cublas_is_warned_of_once(simulate):
    outcome = simulate("blas blas gemm", **CUDA_12_4_ON_BLACKWELL)

    assert outcome.printed == ["warning[gpu-too-new]"]
    assert status_of(outcome, "blas") == 0
    assert best_cause(outcome)["confidence"] != "certain"
    assert "12.4" in explanation(outcome)
    assert "12.8" in explanation(outcome)


def test_the_warning_comes_before_the_long_wait_inside_cublas(simulate):
    outcome = simulate("blas", CUDIAG_TRACE="cuLibraryGetGlobal", **CUDA_12_4_ON_BLACKWELL)
    types = [record["type"] for record in outcome.records]

    assert types.index("failure") < types.index("call")


def test_the_error_that_was_predicted_is_printed_too(simulate):
    outcome = simulate("blas gemm", **CUDA_12_4_ON_BLACKWELL, **failing(cuLaunchKernelEx=CUDA_ERROR_NO_BINARY_FOR_GPU))

    assert outcome.printed == ["warning[gpu-too-new]", "error[gpu-too-new]"]


@pytest.mark.parametrize(("release", "architecture"), [(12040, 90), (12080, 100), (12080, 103)])
def test_a_release_that_has_code_for_the_gpu(simulate, release, architecture):
    assert_silent(simulate("blas gemm", SIMULATED_CUBLAS_CUDART=release, SIMULATED_ARCHITECTURE=architecture))


def test_an_old_release_does_not_explain_a_full_gpu(simulate):
    assert simulate(IMMEDIATE, **CUDA_12_4_ON_BLACKWELL).printed == ["warning[gpu-too-new]", "error[memory-own]"]


def test_an_unknown_cause_still_shows_the_call_and_a_next_step(simulate):
    outcome = simulate("blas gemm", **failing(cublasSgemm_v2=CUBLAS_STATUS_INTERNAL_ERROR))

    assert outcome.printed == ["error[unknown]"]
    assert "m=512" in outcome.stderr
    assert "CUBLAS_STATUS_INTERNAL_ERROR" in outcome.stderr
    assert best_cause(outcome)["fix"]


def test_an_unknown_cause_still_shows_what_failed_inside(simulate):
    outcome = simulate("blas gemm", **failing(cuLaunchKernelEx=CUDA_ERROR_UNKNOWN))

    assert "cuLaunchKernelEx = CUDA_ERROR_UNKNOWN" in outcome.stderr
