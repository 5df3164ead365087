"""Each pair of pairs.py, run from end to end. Every program gives up at its end, so that deferred ones are printed."""

import pytest
from pairs import PAIRS
from simulation import best_cause, cause_ids, explanation


@pytest.mark.parametrize("pair", PAIRS.values(), ids=PAIRS)
def test_the_cause_is_named(simulate, pair):
    outcome = simulate.script(f"{pair.program}; give_up()", **pair.variables)

    assert best_cause(outcome)["id"] == pair.cause
    for mention in pair.mentions:
        assert mention in explanation(outcome)


@pytest.mark.parametrize("pair", PAIRS.values(), ids=PAIRS)
def test_the_near_miss_fails_for_another_reason(simulate, pair):
    program = pair.other_program or pair.program
    outcome = simulate.script(f"{program}; give_up()", **pair.variables | pair.other_variables)

    assert len(outcome.printed) == 1
    assert pair.cause not in cause_ids(outcome)
