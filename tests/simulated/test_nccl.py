"""NCCL's failures are deferred until a new communicator shows that the job has recovered."""

import pytest
from pairs import LOST_PEER
from simulation import (
    NCCL_IN_PROGRESS,
    NCCL_INVALID_ARGUMENT,
    NCCL_REMOTE_ERROR,
    NCCL_SYSTEM_ERROR,
    assert_silent,
    cause_ids,
    failing,
    only_failure,
)

PEER_LOST = failing(ncclAllReduce=NCCL_REMOTE_ERROR) | {"SIMULATED_ERROR_TEXT": LOST_PEER}
WITHOUT_BLOCKING = "made_by(nccl.ncclCommInitRankConfig, 2, UniqueId(), 1, 0)"


def test_an_error_that_a_poll_reports(simulate):
    program = "print(poll(communicator())); give_up()"
    outcome = simulate.script(program, SIMULATED_ASYNC_ERROR=NCCL_REMOTE_ERROR, SIMULATED_ERROR_TEXT=LOST_PEER)

    assert outcome.stdout == f"(0, {NCCL_REMOTE_ERROR})\n"
    assert outcome.printed == ["warning[peer-failed]"]
    assert LOST_PEER in outcome.stderr


def test_a_lost_peer_stays_deferred_while_launches_go_on(simulate):
    program = "group = communicator(); all_reduce(group); launch('step'); sync(); nccl.ncclCommAbort(group); os.abort()"

    assert simulate.script(program, **PEER_LOST).printed == ["warning[peer-failed]"]


def test_the_first_failure_of_a_communicator_is_the_one_printed(simulate):
    program = (
        f"group = communicator(); all_reduce(group); steer(ASYNC_ERROR={NCCL_SYSTEM_ERROR}); poll(group); give_up()"
    )

    assert only_failure(simulate.script(program, **PEER_LOST))["call"]["function"] == "ncclAllReduce"


@pytest.mark.parametrize("again", ["communicator()", f"poll({WITHOUT_BLOCKING})"], ids=["blocking", "not blocking"])
def test_a_new_communicator_drops_it(simulate, again):
    assert_silent(simulate.script(f"all_reduce(communicator()); {again}; give_up()", **PEER_LOST))


@pytest.mark.parametrize(
    "again",
    [WITHOUT_BLOCKING, "(nccl.ncclCommInitAll(both := (c_void_p * 2)(), 2, 0), both[1])[1]"],
    ids=["not blocking", "second of two"],
)
def test_a_new_communicator_at_an_old_ones_address_is_not_a_destroyed_one(simulate, again):
    program = f"""
        old = [communicator(), communicator()]
        for group in old:
            nccl.ncclCommAbort(group)
        group = {again}
        assert group in old
        all_reduce(group)
        give_up()
    """
    assert cause_ids(simulate.script(program, **PEER_LOST)) == ["peer-failed"]


def test_work_in_progress_is_ignored(simulate):
    program = f"group = {WITHOUT_BLOCKING}; poll(group); all_reduce(group); give_up()"
    variables = failing(ncclAllReduce=NCCL_IN_PROGRESS) | {"SIMULATED_ASYNC_ERROR": NCCL_IN_PROGRESS}

    assert_silent(simulate.script(program, CUDIAG_TELL="all", **variables))


@pytest.mark.parametrize("call", ["all_reduce", "poll"])
def test_a_warning_about_an_earlier_communicator_is_not_used(simulate, call):
    program = f"""
        all_reduce(communicator())
        del os.environ["SIMULATED_ERROR_TEXT"]
        steer(FAIL="ncclAllReduce={NCCL_SYSTEM_ERROR}", ASYNC_ERROR={NCCL_SYSTEM_ERROR})
        {call}(communicator())
        give_up()
    """
    outcome = simulate.script(program, **PEER_LOST)

    assert "peer-failed" not in cause_ids(outcome)
    assert LOST_PEER not in outcome.stderr


def test_the_unique_id_arrives_whole_with_the_rank_after_it(simulate):
    program = """
        secret = bytes(range(1, 129))
        arrived = ctypes.string_at(communicator(secret, rank=77), 136)
        print(arrived[:128] == secret, arrived[128], arrived[132])
    """
    assert simulate.script(program, CUDIAG_TRACE=1).stdout == "True 77 2\n"


def test_the_unique_id_is_not_logged(simulate):
    outcome = simulate.script(
        "communicator(b'Z' * 128, rank=77)", CUDIAG_TRACE=1, **failing(ncclCommInitRank=NCCL_INVALID_ARGUMENT)
    )
    written = outcome.logs[0].read_text() + outcome.stderr

    assert only_failure(outcome)["facts"]["call"]["args"]["rank"] == 77
    for spelling in ("ZZZZ", "5a5a5a5a", str(0x5A5A5A5A), str(0x5A5A5A5A5A5A5A5A)):
        assert spelling not in written
