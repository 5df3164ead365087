"""Failures that an earlier kernel, a capture or a fork brought about."""

import pytest
from simulation import (
    CUDA_ERROR_CONTAINED,
    CUDA_ERROR_EXTERNAL_DEVICE,
    CUDA_ERROR_ILLEGAL_ADDRESS,
    CUDA_ERROR_LAUNCH_FAILED,
    CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES,
    CUDA_ERROR_MPS_CLIENT_TERMINATED,
    CUDA_ERROR_NOT_INITIALIZED,
    best_cause,
    cause_ids,
    explanation,
    failing,
    only_failure,
    status_of,
)

ASSERTS = {"SIMULATED_ASSERTING_KERNEL": "gather_rows"}
FAULTS = {"SIMULATED_FAULTING_KERNEL": "scatter_rows"}
LAUNCHES = ["launch", "driver-launch", "driver-launch-ex"]


def test_an_assertion_is_quoted(simulate):
    outcome = simulate("launch=gather_rows blas", **ASSERTS)

    assert outcome.printed == ["error[earlier-assert]"]
    assert best_cause(outcome)["confidence"] == "certain"
    assert "by cublasCreate = CUBLAS_STATUS_" in outcome.stderr
    for expected in ("gather_rows", "indexing.cu:42", "index < row_count"):
        assert expected in explanation(outcome)


def test_the_driver_still_prints_its_assertion(simulate):
    plain = simulate("launch=gather_rows blas", shim=None, **ASSERTS)

    assert "Assertion `index < row_count` failed." in plain.stderr
    assert simulate("launch=gather_rows blas", **ASSERTS).stderr.startswith(plain.stderr)


def test_an_assertion_outranks_a_full_gpu(simulate):
    assert cause_ids(simulate("fill launch=gather_rows blas", **ASSERTS)) == ["earlier-assert"]


def test_the_program_printing_an_assertion_is_not_a_kernel_failing_one(simulate):
    text = "host.c:7: main: block: [0,0,0], thread: [0,0,0] Assertion `ready` failed."

    assert cause_ids(simulate([f"say={text}", "launch=scatter_rows", "sync"], **FAULTS)) == ["earlier-fault"]


@pytest.mark.parametrize("launch", LAUNCHES)
def test_a_fault_lists_only_the_kernels_since_the_last_good_sync(simulate, launch):
    outcome = simulate(f"blas {launch}=finished_early sync {launch}=scale_rows {launch}=scatter_rows gemm", **FAULTS)

    assert outcome.printed == ["error[earlier-fault]"]
    assert only_failure(outcome)["call"]["function"] == "cublasSgemm_v2"
    assert "by cublasSgemm = CUBLAS_STATUS_EXECUTION_FAILED" in outcome.stderr
    assert "scale_rows" in explanation(outcome)
    assert "scatter_rows" in explanation(outcome)
    assert "finished_early" not in explanation(outcome)


def test_the_launch_that_noticed_a_fault_is_no_suspect(simulate):
    outcome = simulate("launch=scatter_rows launch=never_ran", **FAULTS)

    assert outcome.printed == ["error[earlier-fault]"]
    assert "scatter_rows" in explanation(outcome)
    assert "never_ran" not in explanation(outcome)


@pytest.mark.parametrize("launch", LAUNCHES)
def test_a_blocking_launch_that_faults_is_the_only_suspect(simulate, launch):
    outcome = simulate(f"{launch}=scale_rows {launch}=scatter_rows", CUDA_LAUNCH_BLOCKING=1, **FAULTS)

    assert status_of(outcome, launch) == CUDA_ERROR_ILLEGAL_ADDRESS
    assert outcome.printed == ["error[earlier-fault]"]
    assert "scatter_rows" in explanation(outcome)
    assert "scale_rows" not in explanation(outcome)
    assert "CUDA_LAUNCH_BLOCKING" not in explanation(outcome)


def test_a_blocking_launch_that_asserts_is_not_advised_to_block(simulate):
    outcome = simulate("launch=gather_rows", CUDA_LAUNCH_BLOCKING=1, **ASSERTS)

    assert outcome.printed == ["error[earlier-assert]"]
    assert "CUDA_LAUNCH_BLOCKING" not in explanation(outcome)


def test_an_unfinished_query_clears_no_suspect(simulate):
    assert "scale_rows" in explanation(simulate("launch=scale_rows query launch=scatter_rows sync", **FAULTS))


def test_a_kernel_on_another_thread_is_a_suspect(simulate):
    assert "scatter_rows" in explanation(simulate("launch=scatter_rows threads=1 sync", **FAULTS))


@pytest.mark.parametrize("status", [CUDA_ERROR_ILLEGAL_ADDRESS, CUDA_ERROR_LAUNCH_FAILED])
def test_any_sticky_error_is_a_fault(simulate, status):
    assert cause_ids(simulate("launch=scale_rows sync", **failing(cuCtxSynchronize=status))) == ["earlier-fault"]


@pytest.mark.parametrize(
    ("status", "mention"),
    [
        (CUDA_ERROR_MPS_CLIENT_TERMINATED, "the MPS server ended this client"),
        (CUDA_ERROR_EXTERNAL_DEVICE, "a device that shares data"),
        (CUDA_ERROR_CONTAINED, "of its hardware or"),
    ],
)
def test_a_sticky_error_from_outside_is_not_put_down_to_a_kernel(simulate, status, mention):
    outcome = simulate("launch=scale_rows sync", **failing(cuCtxSynchronize=status))

    assert cause_ids(outcome) == ["earlier-fault"]
    assert mention in explanation(outcome)
    assert "kernel" not in explanation(outcome)


def test_a_launch_that_is_merely_refused_is_no_fault(simulate):
    outcome = simulate("blas launch=scale_rows gemm", **failing(cuLaunchKernelEx=CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES))

    assert cause_ids(outcome) == ["unknown"]


def test_a_handle_made_during_a_capture(simulate):
    outcome = simulate("begin-capture blas")

    assert outcome.printed == ["error[graph-capture]"]
    assert "CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED" in outcome.stderr
    assert "StreamBeginCapture" in explanation(outcome)


def test_a_broken_capture_is_printed_once_at_the_call_that_broke_it(simulate):
    outcome = simulate("blas begin-capture allocate=1 gemm end-capture")

    assert outcome.printed == ["error[graph-capture]"]
    assert only_failure(outcome)["call"]["function"] == "cudaMalloc"


@pytest.mark.parametrize("steps", ["begin-capture gemm", "begin-capture end-capture gemm"])
def test_a_capture_does_not_explain_a_null_handle(simulate, steps):
    assert cause_ids(simulate(steps)) == ["invalid-handle"]


@pytest.mark.parametrize("steps", ["allocate=1 fork blas", "allocate=1 fork allocate=1", "blas fork gemm"])
def test_cuda_used_after_a_fork(simulate, steps):
    outcome = simulate(steps)

    assert outcome.printed == ["error[fork-after-init]"]
    assert "spawn" in explanation(outcome)


def test_cuda_used_in_a_grandchild(simulate):
    assert simulate("count fork fork blas").printed == ["error[fork-after-init]"]


def test_a_fork_before_cuda_started_explains_nothing(simulate):
    assert cause_ids(simulate("fork blas", **failing(cuInit=CUDA_ERROR_NOT_INITIALIZED))) == ["unknown"]


def test_a_variable_that_is_set_after_the_driver_has_started_is_no_evidence(simulate):
    outcome = simulate.script(
        """
        use_gpu(0); launch("guilty")
        os.environ.update(CUDA_LAUNCH_BLOCKING="1", CUDA_VISIBLE_DEVICES="7")
        launch("innocent"); sync()
        """,
        SIMULATED_FAULTING_KERNEL="guilty",
        CUDA_VISIBLE_DEVICES="0",
    )
    variables = outcome.of_type("failure")[0]["facts"]["variables"]
    assert "guilty" in outcome.stderr
    assert (variables["CUDA_VISIBLE_DEVICES"], variables.get("CUDA_LAUNCH_BLOCKING")) == ("0", None)
