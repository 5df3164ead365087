"""After a bad address, the library calls since the last good synchronisation are checked against the ledger."""

import pytest
from simulation import best_cause, cause_ids, explanation

FAULTS = {"SIMULATED_FAULTING_KERNEL": "wild", "SIMULATED_SPARE_GPUS": 1}
RESERVE = "base = made_by(driver.cuMemAddressReserve, 8 * MIB, 0, 0, 0)"


def fault_after(simulate, program, **variables):
    return simulate.script(f"handle = blas()\n{program}\nlaunch('wild'); sync()", **FAULTS, **variables)


@pytest.mark.parametrize(
    ("program", "cause", "mention"),
    [
        ("a = on_host(); gemm(handle, a)", "host-pointer", "A is in host memory"),
        ("a = allocate(); gemm(handle, a); sync(); free(a); gemm(handle, a)", "use-after-free", "by cudaFree"),
        ("gemm(handle, allocate(16384))", "operand-overrun", "A needs 1 MiB, and its allocation has 16 KiB"),
        ("gemm(handle, allocate() + 4)", "operand-overrun", "1048576 bytes from offset 4"),
        ("gemm(handle, allocate(), lda=513)", "operand-overrun", "A needs"),
        ("gemm(handle, 0)", "invalid-argument", "A is null"),
        (f"{RESERVE}; map_at(base, MIB // 2); map_at(base + MIB, MIB); gemm(handle, base)", "operand-overrun", "512 K"),
        (
            f"{RESERVE}; map_at(base, MIB); driver.cuMemUnmap(base, MIB); gemm(handle, base)",
            "use-after-free",
            "cuMemUnmap",
        ),
    ],
    ids=["host", "freed", "short", "offset", "leading dimension", "null", "gap between mappings", "unmapped"],
)
def test_a_bad_operand_comes_before_the_fault(simulate, program, cause, mention):
    outcome = fault_after(simulate, program)

    assert cause_ids(outcome) == [cause, "earlier-fault"]
    assert best_cause(outcome)["confidence"] == "likely"
    assert "cublasSgemm" in best_cause(outcome)["summary"]
    assert mention in explanation(outcome)


@pytest.mark.parametrize(
    ("program", "variables"),
    [
        ("gemm(handle, allocate(2 * MIB) + MIB)", {}),
        ("a = on_host(); gemm(handle, a)", {"SIMULATED_REACHES_HOST": 1}),
        ("a = allocate(); gemm(handle, a); free(a)", {}),
        ("a = allocate(); free(a); assert allocate() == a; gemm(handle, a)", {"SIMULATED_REUSES_ADDRESSES": 1}),
        ("a = allocate(); gemm(handle, a); free(a); assert allocate(16) == a", {"SIMULATED_REUSES_ADDRESSES": 1}),
        (f"{RESERVE}; map_at(base + MIB // 2, MIB // 2); map_at(base, MIB // 2); gemm(handle, base)", {}),
        (f"{RESERVE}; gemm(handle, base)", {}),
        ("gemm(handle, allocate(16384)); sync()", {}),
        ("gemm(handle, allocate(16384)); driver.cuStreamSynchronize(0)", {}),
        ("gemm(handle, allocate(16384)); download(allocate())", {}),
        ("use_gpu(1); gemm(blas(), allocate(16384)); use_gpu(0)", {}),
        ("a = allocate(); stream = begin_capture(); assert free(a); end_capture(stream); gemm(handle, a)", {}),
    ],
    ids=[
        "exact fit",
        "gpu that reaches the host",
        "freed after the call",
        "freed and reused before",
        "freed and reused after",
        "adjacent mappings",
        "memory that the ledger does not know",
        "device synchronised",
        "stream synchronised",
        "copied back",
        "call on another gpu",
        "free that was refused",
    ],
)
def test_an_operand_that_is_not_to_blame(simulate, program, variables):
    fault = fault_after(simulate, program, **variables).of_type("failure")[-1]

    assert [cause["id"] for cause in fault["causes"]] == ["earlier-fault"]


def test_waiting_for_another_stream_clears_no_call(simulate):
    program = "gemm(handle, allocate(16384)); driver.cuStreamSynchronize(made_by(driver.cuStreamCreate, 0))"

    assert best_cause(fault_after(simulate, program))["id"] == "operand-overrun"


def test_calls_that_only_look_odd_do_not_hide_a_bad_one(simulate):
    program = "a = on_host()\nfor _ in range(8): gemm(handle, a)\ngemm(handle, allocate(16384))"

    assert best_cause(fault_after(simulate, program, SIMULATED_REACHES_HOST=1))["id"] == "operand-overrun"


def test_a_bad_operand_does_not_explain_an_assertion(simulate):
    outcome = simulate.script("gemm(blas(), 0); launch('gather'); sync()", SIMULATED_ASSERTING_KERNEL="gather")

    assert cause_ids(outcome) == ["earlier-assert"]


def test_operands_that_are_in_place_are_only_logged(simulate):
    outcome = simulate("blas allocate=1 gemm launch=wild sync", **FAULTS)

    assert outcome.of_type("failure")[0]["facts"]["operations"]["checked"] == 1
    assert "operand" not in explanation(outcome)
