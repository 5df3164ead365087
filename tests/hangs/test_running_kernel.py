"""Where the GPU's channels can be read, they single out the kernel that spins, and tell a long queue from a hang."""

import pytest
from channel_runs import evidence, origin
from simulation import assert_silent, best_cause, only_failure

WAIT = "\nsteer(LONG_KERNEL='last', LONG_KERNEL_MS=4000); Kernel('last')('waiting'); sync()"


@pytest.fixture
def wait_after(run_on_channels):
    return lambda launches: run_on_channels(launches + WAIT, CUDIAG_HANG_SECONDS=1.5)


def test_the_running_launch_is_named_among_others_of_the_same_kernel(wait_after):
    failure = only_failure(wait_after("steps(3, 'finished'); at_first(); at_second('running'); steps(3, 'waiting')"))

    assert failure["causes"][0]["summary"].endswith(" s for gather to finish")
    assert origin(failure) == "at_second"
    assert "guess" not in evidence(failure)


def test_with_no_kernel_running_none_is_suspected(wait_after):
    outcome = wait_after("at_first('finished'); at_add('waiting')")

    assert evidence(only_failure(outcome)).startswith("no kernel of the program's is running")
    assert "host function" in best_cause(outcome)["fix"][0]


def test_a_launch_that_is_in_no_channel_leaves_the_guess(wait_after):
    failure = only_failure(wait_after("at_first('finished'); at_add(None); at_second('waiting')"))

    assert origin(failure) is None
    assert "a guess" in evidence(failure)
    assert "  add, at " in evidence(failure)


def test_a_queue_that_moves_is_no_hang(wait_after):
    program = """
import threading, time
at_first('running'); steps(20, 'waiting')
def advance():
    semaphores = (c_uint32 * 61).from_address(main.ring + (1 << 20))
    for launch in range(60):
        time.sleep(0.1)
        semaphores[launch : launch + 2] = 6, 5
threading.Thread(target=advance, daemon=True).start()"""

    assert_silent(wait_after(program))
