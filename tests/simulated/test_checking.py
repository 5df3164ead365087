"""CUDIAG_CHECK=1 looks at each call before it is made."""

import pytest
from simulation import assert_silent, best_cause, explanation

CHECK = {"CUDIAG_CHECK": 1, "SIMULATED_SPARE_GPUS": 1}
MISTAKES = {
    "host-pointer": "a = on_host()",
    "operand-overrun": "a = allocate(MIB - 4)",
    "use-after-free": "a = allocate(); free(a)",
    "wrong-device": "use_gpu(1); a = allocate(); use_gpu(0)",
}


def factorise(simulate, value, row, column, kind="c_float", triangle="LOWER", n=4, lda=6):
    program = f"""
        handle = solver()
        values = [1.0] * {n * lda}
        values[{row + column * lda}] = {value}
        cholesky(handle, upload(values, {kind}), {n}, {lda}, {triangle}, {kind})
    """
    return simulate.script(program, **CHECK)


@pytest.mark.parametrize(("cause", "mistake"), MISTAKES.items())
def test_a_mistake_is_warned_of_once_and_the_call_goes_through(simulate, cause, mistake):
    program = f"handle = blas(); {mistake}; print([gemm(handle, a) for _ in range(3)])"
    outcome = simulate.script(program, CUDIAG_TRACE="cuLaunchKernelEx", **CHECK)

    assert outcome.printed == [f"warning[{cause}]"]
    assert outcome.stdout == "[0, 0, 0]\n"
    assert [record["type"] for record in outcome.records][1:5] == ["failure", "call", "call", "call"]


@pytest.mark.parametrize("mistake", MISTAKES.values())
def test_nothing_is_checked_unasked(simulate, mistake):
    assert_silent(simulate.script(f"handle = blas(); {mistake}; gemm(handle, a)", SIMULATED_SPARE_GPUS=1))


@pytest.mark.parametrize(
    ("cause", "change"),
    [
        ("operand-overrun", "a += 4"),
        ("use-after-free", "free(a)"),
        ("wrong-device", "use_gpu(1); handle = other"),
    ],
)
def test_memory_that_was_good_for_one_call_is_not_taken_on_trust(simulate, cause, change):
    # An allocation between the calls would empty what is remembered.
    program = f"""
        use_gpu(1); other = blas(); use_gpu(0)
        handle, a, c, one = blas(), allocate(MIB), allocate(MIB), byref(c_float(1))
        def multiply(): cublas.cublasSgemm_v2(handle, 0, 0, 512, 512, 512, one, a, 512, a, 512, one, c, 512)
        multiply(); {change}; multiply()
    """
    outcome = simulate.script(program, **CHECK)

    assert outcome.printed == [f"warning[{cause}]"]


def test_a_broken_constraint_is_warned_of(simulate):
    outcome = simulate.script("gemm(blas(), lda=511)", **CHECK)

    assert outcome.printed == ["warning[invalid-argument]"]
    assert "lda" in explanation(outcome)


@pytest.mark.parametrize(
    ("operand", "variables"),
    [
        ("a = allocate(2 * MIB) + MIB", {}),
        ("a = on_host()", {"SIMULATED_REACHES_HOST": 1}),
        ("peer = use_gpu(1); a = allocate(); use_gpu(0); driver.cuCtxEnablePeerAccess(peer, 0)", {}),
        ("a = made_by(driver.cuMemAddressReserve, MIB, 0, 0, 0); map_at(a, MIB // 2); map_at(a + MIB // 2, MIB)", {}),
    ],
    ids=["exact fit", "gpu that reaches the host", "peer access", "adjacent mappings"],
)
def test_a_good_call_is_silent(simulate, operand, variables):
    assert_silent(simulate.script(f"handle = blas(); {operand}; gemm(handle, a)", **CHECK, **variables))


def test_a_suspicion_that_came_to_nothing_does_not_hide_the_next_mistake(simulate):
    program = "handle = blas(); a = on_host(); gemm(handle, a); gemm(handle, allocate(16))"

    assert simulate.script(program, SIMULATED_REACHES_HOST=1, **CHECK).printed == ["warning[operand-overrun]"]


@pytest.mark.parametrize("kind", ["c_float", "c_double"])
@pytest.mark.parametrize(("value", "name"), [("NAN", "NaN"), ("-NAN", "NaN"), ("INF", "Inf"), ("-INF", "Inf")])
def test_a_bad_number_is_placed(simulate, kind, value, name):
    outcome = factorise(simulate, value, 3, 2, kind)

    assert outcome.printed == ["warning[bad-matrix]"]
    assert f"{name} in A" in best_cause(outcome)["summary"]
    assert "row 3, column 2" in explanation(outcome)


def test_a_bad_number_is_placed_in_a_matrix_of_several_mebibytes(simulate):
    assert "row 899, column 898" in explanation(factorise(simulate, "NAN", 899, 898, n=900, lda=901))


@pytest.mark.parametrize(
    "place",
    [("NAN", 4, 1), ("NAN", 1, 2), ("NAN", 2, 1, "c_float", "UPPER"), ("3.4e38", 1, 1), ("-1.7e308", 1, 1, "c_double")],
    ids=["padding", "upper triangle", "lower triangle", "largest float", "largest double"],
)
def test_what_the_solver_does_not_mind(simulate, place):
    assert_silent(factorise(simulate, *place))


def test_a_bad_info_is_printed_though_the_program_never_looks(simulate):
    outcome = simulate.script("cholesky(solver())", SIMULATED_INFO=2, **CHECK)

    assert outcome.printed == ["warning[bad-matrix]"]
    assert "leading 2 by 2" in explanation(outcome)


def test_nothing_is_read_during_a_capture(simulate):
    program = """
        handle, matrix, work, info = solver(), upload([NAN] * 16), allocate(), allocate()
        stream = begin_capture()
        print(cusolver.cusolverDnSpotrf(handle, LOWER, 4, matrix, 4, work, 16, info))
        print(end_capture(stream) != 0, driver.simulated_copies_and_waits())
    """
    outcome = simulate.script(program, SIMULATED_INFO=2, **CHECK)

    assert outcome.stdout == "0\nTrue 0\n"
    assert_silent(outcome)
