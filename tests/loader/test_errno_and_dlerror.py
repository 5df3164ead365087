"""A program reads the same errno and dlerror as without the shim, whatever the shim did in between."""

import errno

import pytest
from workshop import probes

FAILING_STEPS = {
    "dlopen": ('dlopen("libcudart.so.99", RTLD_NOW)', "libcudart.so.99: cannot open"),
    "dlopen-of-another-library": ('dlopen("libabsent.so.1", RTLD_NOW)', "libabsent.so.1: cannot open"),
    "dlsym": ('dlsym(RTLD_DEFAULT, "absent")', "undefined symbol: absent"),
}


@pytest.mark.usefixtures("cublas")
def test_after_each_loader_call(workshop):
    # Built without the cuBLAS that it needs.
    workshop.fake("libcusolver.so.11")
    outcome = workshop.compare(workshop.program("loader_errors.c"))
    assert outcome.stdout.startswith("first load: errno 0 then 0, no error\n")
    assert "undefined symbol: cublasCreate_v2" in outcome.stdout
    assert len(outcome.printed) == 1


@pytest.fixture(params=FAILING_STEPS)
def program_and_text(request, workshop, cublas):
    step, text = FAILING_STEPS[request.param]
    return workshop.program("errors_across_calls.c", f"-DFAILING_STEP={step}", cublas), text


def check_errors_were_kept(outcome, text):
    _, number, pending, _, _, afterwards = outcome.stdout.splitlines()
    assert number == f"errno {errno.EDOM}"
    assert text in pending
    assert afterwards == "no error"


def test_across_a_traced_call(workshop, program_and_text):
    program, text = program_and_text
    outcome = workshop.trace(program, 1)
    check_errors_were_kept(outcome, text)
    assert probes(outcome) == [1, 1]


def test_across_a_printed_diagnostic(workshop, program_and_text):
    program, text = program_and_text
    outcome = workshop.compare(program, -1)
    check_errors_were_kept(outcome, text)
    assert len(outcome.printed) == 1
