"""The program's own source in a message: where it comes from, and when it is left out."""

import json
import os
import sys

import pytest
from simulation import PROGRAMS, build_scenario, only_failure
from support import COMMAND, SIMULATED

SECRET = "a-key-that-nobody-may-see"
PROGRAM = f"""\
from calls import *
use_gpu(0)
steer(FAULTING_KERNEL="wild")
kernel = made_by(driver.cuModuleGetFunction, 0, b"wild")
def start(key):
    ctypes.CDLL(driver.name).cuLaunchKernel(  # A comment (with a bracket.
        c_void_p(kernel), 1, 1, 1,
        32, 1, 1, 0, None, None, None,
    )
start("{SECRET}")
BETWEEN
sync()
sys.exit(1)
"""
ORIGIN = "  origin   train.py:6 in start"
STATEMENT = "ctypes.CDLL(driver.name).cuLaunchKernel(c_void_p(kernel), 1, 1, 1, 32, 1, 1, 0, None, None, None)"


def run_program(simulate, between="", encode=str.encode, **variables):
    (simulate.folder / "train.py").write_bytes(encode(PROGRAM.replace("BETWEEN", f"import os, sys, time; {between}")))
    return simulate.run([sys.executable, "-BS", "train.py"], PYTHONPATH=PROGRAMS, **variables)


@pytest.mark.parametrize("encode", [str.encode, lambda text: text.replace("\n", "\r\n").encode("utf-8-sig")])
def test_the_message_its_reminder_and_the_record_have_the_origin(simulate, encode):
    outcome = run_program(simulate, encode=encode)
    message, reminder = outcome.stderr.split("cudiag: see above for")

    assert f'{ORIGIN}: {STATEMENT}\n             from train.py:10 in <module>: start("{SECRET}")\n' in message
    assert f"{ORIGIN}: {STATEMENT}\n" in reminder
    assert [place["line"] for place in only_failure(outcome)["causes"][0]["origin"]] == [6, 10]


@pytest.mark.parametrize(
    "change",
    [
        "time.sleep(0.05); open('train.py', 'w').write('other\\n' * 20)",
        "os.remove('train.py'); os.mkfifo('train.py')",
        "os.remove('train.py')",
    ],
)
def test_a_file_that_is_no_longer_the_one_that_ran_is_not_quoted(simulate, change):
    assert f"{ORIGIN}\n" in run_program(simulate, change).stderr


def test_a_setting_leaves_source_out_of_the_log(simulate):
    outcome = run_program(simulate, CUDIAG_SOURCE=0)

    assert f"{ORIGIN}\n" in outcome.stderr
    assert SECRET not in json.dumps(only_failure(outcome))


@pytest.mark.parametrize("form", ["--markdown", "--json", "--html"])
def test_a_report_to_share_masks_long_literals(simulate, form):
    run_program(simulate)
    report = simulate.run([COMMAND, "report", form, os.curdir]).stdout

    assert SECRET not in report
    assert "***" in report
    assert STATEMENT in report


def test_a_c_program_with_debug_information_gets_its_line(simulate):
    outcome = simulate.run([build_scenario(simulate.folder / "debug", "-g"), "fill", "blas"])
    (place,) = only_failure(outcome)["facts"]["stack"]["native"][0]["lines"]

    assert "cublasCreate" in place["source"]
    assert f"{place['file']}:{place['line']} in {place['function']}: {place['source']}\n" in outcome.stderr


@pytest.mark.parametrize("is_replaced", [False, True])
def test_an_extension_that_was_built_as_the_program_ran_has_lines_unless_it_was_replaced(simulate, is_replaced):
    (simulate.folder / "ops.c").write_text(
        "int cuMemFree_v2(long);\nint release(long x) { return -cuMemFree_v2(x); }\n"
    )
    outcome = simulate.script(
        f"""
        import os, time
        def build(): os.system("cc -g -shared -fPIC ops.c -o new.so {SIMULATED}/libcuda.so.1 && mv new.so ops.so")
        use_gpu(0); time.sleep(0.05); build()
        memory = made_by(driver.cuMemAlloc_v2, 256)
        ctypes.CDLL(os.path.abspath("ops.so")).release(c_void_p(memory))
        if {is_replaced}: build()
        steer(FAULTING_KERNEL="wild", PARAMETER_SIZES="8")
        argument = c_void_p(memory)
        kernel = made_by(driver.cuModuleGetFunction, 0, b"wild")
        driver.cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, 0, (c_void_p * 1)(ctypes.addressof(argument)), 0); sync()
        """
    )

    assert "freed at " in outcome.stderr
    assert ("ops.c:2 in release" in outcome.stderr) != is_replaced
