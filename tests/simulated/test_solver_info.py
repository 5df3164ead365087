"""A solver that succeeds and leaves a bad `info` on the GPU, which is seen when the program copies it back."""

import pytest
from simulation import assert_silent, best_cause, explanation, only_failure

QUEUED = "value = c_int(); driver.cuMemcpyDtoHAsync_v2(byref(value), info, 4, 0)"
BATCH = "infos = allocate(16); cusolver.cusolverDnSpotrfBatched(solver(), LOWER, 4, allocate(), 4, infos, 4)"


def after_cholesky(simulate, program, info=3, **variables):
    return simulate.script(f"handle = solver(); info = cholesky(handle)\n{program}", SIMULATED_INFO=info, **variables)


@pytest.mark.parametrize(
    "copy",
    ["download(info)", f"{QUEUED}; sync()", f"{QUEUED}; driver.cuStreamSynchronize(0)"],
    ids=["at once", "queued, then the device", "queued, then the stream"],
)
def test_info_is_explained_when_the_program_gives_up(simulate, copy):
    outcome = after_cholesky(simulate, f"{copy}; give_up()")

    assert outcome.printed == ["warning[bad-matrix]"]
    assert only_failure(outcome)["call"]["function"] == "cusolverDnSpotrf"
    assert best_cause(outcome)["confidence"] == "certain"
    assert "not positive definite" in explanation(outcome)
    assert "leading 3 by 3" in explanation(outcome)


@pytest.mark.parametrize(
    "program",
    [
        "download(info)",
        "give_up()",
        "download(info); launch('fall_back'); give_up()",
        "download(info); steer(INFO=0); download(cholesky(handle)); give_up()",
        "download(upload([3], c_int)); give_up()",
    ],
    ids=["good exit", "never copied", "went on", "tried again", "another address"],
)
def test_a_bad_info_that_did_not_end_the_program(simulate, program):
    assert_silent(after_cholesky(simulate, program))


def test_a_copy_that_has_not_arrived_is_not_read(simulate):
    wait_elsewhere = "driver.cuStreamSynchronize(made_by(driver.cuStreamCreate, 0))"
    program = f"value = c_int(2); driver.cuMemcpyDtoHAsync_v2(byref(value), info, 4, 0); {wait_elsewhere}; give_up()"

    assert_silent(after_cholesky(simulate, program, info=0))


@pytest.mark.parametrize(
    "reuse",
    [
        "download(info); upload([3], c_int, to=info)",
        "upload([1000], c_int, to=info)",
        "upload([-1000], c_int, to=info)",
        "upload([3], c_int, to=info)",
        "free(info); assert upload([3], c_int) == info",
        "for _ in range(100): launch('step')\nupload([3], c_int, to=info)",
    ],
    ids=["once read", "too large for an info", "too small", "overwritten", "freed and allocated", "much later"],
)
def test_an_address_that_has_been_reused_is_no_alarm(simulate, reuse):
    program = f"{reuse}\ndownload(info); give_up()"

    assert_silent(after_cholesky(simulate, program, info=0, SIMULATED_REUSES_ADDRESSES=1))


def test_a_negative_info_names_an_argument(simulate):
    outcome = simulate.script("download(cholesky(solver(), n=4, lda=3)); give_up()", SIMULATED_INFO=-4)

    assert outcome.printed == ["warning[invalid-argument]"]
    assert "lda" in explanation(outcome)


def test_a_kernel_in_between_leaves_it_uncertain(simulate):
    assert best_cause(after_cholesky(simulate, "launch('any'); download(info); give_up()"))["confidence"] == "likely"


@pytest.mark.parametrize("copy", ["download(infos, 4)", "download(infos + 8)"])
def test_the_matrix_of_a_batch_is_named(simulate, copy):
    outcome = simulate.script(f"{BATCH}; {copy}; give_up()", SIMULATED_INFO="0 0 3 1")

    assert best_cause(outcome)["summary"].startswith("matrix 2 of the batch")


def test_a_good_batch_is_silent(simulate):
    assert_silent(simulate.script(f"{BATCH}; download(infos, 4); give_up()"))


@pytest.mark.parametrize("copy", ["pass", "download(info)", f"{QUEUED}; sync()"])
def test_nothing_is_copied_or_waited_for_unless_the_program_does_it(simulate, copy):
    program = f"{copy}; print(driver.simulated_copies_and_waits()); give_up()"

    assert after_cholesky(simulate, program).stdout == after_cholesky(simulate, program, shim=None).stdout
