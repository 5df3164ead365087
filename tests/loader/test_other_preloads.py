"""Other preloads work as they would alone, whether they come before the shim or after it."""

import pytest
from support import SHIM
from workshop import LAZY, NOW, probes

JEMALLOC = "libjemalloc.so.2"


@pytest.fixture(params=["{shim} {other}", "{other} {shim}"], ids=["shim-first", "shim-last"])
def trace_beside(request, workshop):
    def trace(other, *command, **variables):
        bare = workshop.run(*command, shim=other, **variables)
        both = request.param.format(shim=SHIM, other=other)
        outcome = workshop.run(*command, shim=both, CUDIAG_TRACE="1", **variables)
        assert (outcome.stdout, outcome.stderr) == (bare.stdout, bare.stderr)
        return outcome

    return trace


@pytest.mark.usefixtures("cublas")
@pytest.mark.parametrize("binding", [LAZY, NOW], ids=["lazy", "now"])
def test_one_that_hooks_dlsym_is_asked_once_and_keeps_its_wrapper(workshop, trace_beside, binding):
    interposer = workshop.library("interposer.so", "libraries/dlsym_interposer.c")
    outcome = trace_beside(interposer, workshop.program("look_up.c", binding))
    assert outcome.stdout == "asked for cublasSetSmCountTarget\ncublas 12: 0x10 101\n"
    assert probes(outcome) == [1]


def test_one_that_hooks_dlsym_is_asked_once_in_the_default_scope(workshop, trace_beside, cublas):
    interposer = workshop.library("interposer.so", "libraries/dlsym_interposer.c")
    program = workshop.program("look_up.c", "-DLOOK_UP=dlsym(RTLD_DEFAULT, PROBE_NAME)", cublas)
    assert trace_beside(interposer, program).stdout == "asked for cublasSetSmCountTarget\ncublas 12: 0x10 101\n"


@pytest.mark.extended
@pytest.mark.usefixtures("cublas")
def test_jemalloc_keeps_its_settings(workshop, trace_beside):
    outcome = trace_beside(JEMALLOC, workshop.program("ask_jemalloc.c"), MALLOC_CONF="narenas:37")
    assert outcome.stdout == "cublas 12: 0x10 37\n"
    assert probes(outcome) == [37]
