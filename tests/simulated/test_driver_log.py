"""The driver's log often says what a status does not."""

import pytest
from simulation import (
    CUDA_ERROR_INVALID_VALUE,
    CUDA_ERROR_NOT_SUPPORTED,
    assert_silent,
    cause_ids,
    diagnostic_lines,
    explanation,
    failing,
)

ERROR, WARNING = 0, 1
ERROR_TEXT = "Parameter Flags has bits that mean nothing"
REFUSES = failing(cuStreamCreate=CUDA_ERROR_INVALID_VALUE) | {"SIMULATED_ERROR_TEXT": ERROR_TEXT}
CREATE = "use_gpu(0); made_by(driver.cuStreamCreate, 99)"
BAD_INDEX = b"Invalid device number 3 was given"


def test_what_it_says_during_the_call_is_quoted(simulate):
    outcome = simulate.script(f"{CREATE}; give_up()", **REFUSES)

    assert cause_ids(outcome) == ["invalid-argument"]
    assert ERROR_TEXT in explanation(outcome)


def test_what_it_said_of_an_earlier_call_is_not(simulate):
    outcome = simulate.script(f"{CREATE}; del os.environ['SIMULATED_ERROR_TEXT']; {CREATE}; give_up()", **REFUSES)

    assert cause_ids(outcome) == ["unknown"]
    assert ERROR_TEXT not in outcome.stderr


def test_the_program_can_listen_too(simulate):
    program = f"""
        kind = ctypes.CFUNCTYPE(None, c_void_p, c_int, ctypes.c_char_p, ctypes.c_size_t)
        listener = kind(lambda data, level, text, length: print(text.decode()))
        driver.cuLogsRegisterCallback(listener, 0, byref(c_void_p()))
        {CREATE}
        give_up()
    """
    outcome = simulate.script(program, **REFUSES)

    assert outcome.stdout == f"{ERROR_TEXT}\n"
    assert ERROR_TEXT in explanation(outcome)


def test_a_driver_that_takes_no_listener(simulate):
    variables = failing(cuStreamCreate=CUDA_ERROR_INVALID_VALUE, cuLogsRegisterCallback=CUDA_ERROR_NOT_SUPPORTED)

    assert cause_ids(simulate.script(f"{CREATE}; give_up()", **REFUSES | variables)) == ["unknown"]


def test_long_or_odd_error_text_cannot_forge_a_line(simulate):
    message = "first\ncudiag: error[forged]: \x1b[2J%s%n" + "x" * 5000
    outcome = simulate.script(f"{CREATE}; give_up()", **REFUSES | {"SIMULATED_ERROR_TEXT": message})

    assert outcome.printed == ["warning[invalid-argument]"]
    assert "\x1b" not in outcome.stderr
    assert diagnostic_lines(outcome)[-1].startswith("  log ")


def test_a_call_that_a_static_runtime_turned_down_is_known_from_the_log_alone(simulate):
    outcome = simulate.script(f"use_gpu(0); driver.simulated_log({ERROR}, {BAD_INDEX}); give_up()")

    assert outcome.printed == ["warning[device-index]"]
    assert "no GPU 3" in explanation(outcome)


@pytest.mark.parametrize(
    ("level", "message", "then"),
    [
        (ERROR, BAD_INDEX, "pass"),
        (ERROR, BAD_INDEX, "launch('step'); give_up()"),
        (WARNING, BAD_INDEX, "give_up()"),
        (ERROR, b"Something that no rule knows", "give_up()"),
    ],
    ids=["good exit", "went on", "only a warning", "no cause"],
)
def test_a_line_of_the_log_that_is_not_worth_printing(simulate, level, message, then):
    assert_silent(simulate.script(f"use_gpu(0); driver.simulated_log({level}, {message}); {then}"))
