"""How far a fault is narrowed down with no core dump: by an assertion's text, and by the pointers of each launch."""

import mmap
import re
import textwrap

import pytest
from simulation import only_failure

ATEN = "/pytorch/aten/src/ATen/native/cuda"
GATHER = "_ZN2at6native34_scatter_gather_elementwise_kernelILi128ELi8EZNS0_36_cuda_scatter_gather_internal_kernelEv"
FILL = "_ZN2at6native34_scatter_gather_elementwise_kernelILi128ELi8EZNS0_34_cuda_scatter_fill_internal_kernelEv"
ADD = "_ZN2at6native29vectorized_elementwise_kernelILi4EEvv"
HELPERS = f"""\
GATHER, FILL, ADD = {GATHER!r}, {FILL!r}, {ADD!r}
use_gpu(0)
kernels = {{}}
def start(name, *values, blocks=4):
    if name not in kernels:
        kernels[name] = made_by(driver.cuModuleGetFunction, 0, name.encode())
    values = [c_void_p(value) for value in (*values, 0, 0)]
    arguments = (c_void_p * len(values))(*map(ctypes.addressof, values))
    driver.cuLaunchKernel(kernels[name], blocks, 1, 1, 64, 1, 1, 0, 0, arguments, 0)
def allocation():
    return made_by(driver.cuMemAlloc_v2, 1 << 20)
def fault():
    steer(FAULTING_KERNEL=ADD); start(ADD); sync()
def assertion(text):
    steer(ASSERTING_KERNEL=ADD, ASSERTION=text); start(ADD); sync()
good = allocation()
"""


@pytest.fixture
def diagnose(simulate):
    def run(program, **variables):
        outcome = simulate.script(HELPERS + textwrap.dedent(program), SIMULATED_PARAMETER_SIZES="88", **variables)
        return only_failure(outcome)["causes"][0]

    return run


def origin(cause):
    return next((place["function"] for place in cause.get("origin", []) if place["function"].startswith("at_")), None)


def text_of(cause):
    return "\n".join(line["text"] for line in cause["evidence"])


def suspects(cause):
    return re.findall(r"\bat_\w+", text_of(cause))


def assertion(place, expression, block=0):
    return f"\nassertion({f'{place}: block: [{block},0,0], thread: [0,0,0] Assertion `{expression}` failed.'!r})"


@pytest.mark.parametrize(
    ("expression", "block", "expected"),
    [("scatter gather kernel index out of bounds", 0, "at_gather"), ("index out of bounds", 5, "at_fill")],
)
def test_a_lambda_of_pytorchs_is_found_by_its_file_and_the_grid(diagnose, expression, block, expected):
    program = "def at_gather(): start(GATHER)\ndef at_fill(): start(FILL, blocks=6)\nat_gather(); at_fill(); start('a')"

    cause = diagnose(program + assertion(f"{ATEN}/ScatterGatherKernel.cu:1: operator()", expression, block))

    assert origin(cause) == expected


def test_lines_that_agree_with_an_assertion_are_the_only_suspects(diagnose):
    program = "def at_one(): start(GATHER)\ndef at_two(): start(GATHER)\ndef at_add(): start(ADD)\n"
    cause = diagnose(
        f"{program}at_one(); at_two(); at_add()" + assertion(f"{ATEN}/ScatterGatherKernel.cu:1: operator()", "x")
    )

    assert (origin(cause), suspects(cause)) == (None, ["at_two", "at_one"])
    assert [fix.split("=")[0] for fix in cause["fix"] if "=1" in fix] == ["CUDIAG_PINPOINT", "CUDA_LAUNCH_BLOCKING"]


@pytest.mark.parametrize(("line", "expected"), [(2, None), (4, "at_count"), (5, None)])
def test_tritons_assertion_names_its_kernel_by_the_line(diagnose, simulate, line, expected):
    source = simulate.folder / "ops.py"
    source.write_text("def helper():\n    tl.device_assert(a)\ndef count():\n    tl.device_assert(b)\n    edited()\n")
    program = "def at_count(): start('count')\ndef at_scale(): start('scale')\ndef at_add(): start(ADD)\n"

    cause = diagnose(f"{program}at_count(); at_scale(); at_add()" + assertion(f"{source}:{line}: unknown", "b"))

    assert origin(cause) == expected
    assert expected or suspects(cause) == ["at_scale", "at_count"]


LINES = "def at_guilty(): start('deposit', good, bad)\ndef at_other(): start('decay', good)\n"
FREED = "bad = allocation(); driver.cuMemFree_v2(bad)\n"
ON_HOST = "buffer = ctypes.create_string_buffer(1 << 20); bad = ctypes.addressof(buffer)\n"


@pytest.mark.parametrize(("bad", "memory"), [(FREED, "memory that was freed"), (ON_HOST, "host memory")])
def test_the_one_line_with_a_bad_pointer_is_probably_the_origin(diagnose, bad, memory):
    cause = diagnose(f"{LINES}{bad}for bad in (bad, good): at_guilty(); at_other()\nfault()")

    assert (origin(cause), cause["summary"]) == ("at_guilty", f"deposit probably read or wrote {memory}")
    assert f"2 looks like a pointer to {memory}" in text_of(cause)
    assert "decay" not in text_of(cause)


@pytest.mark.parametrize(("offset", "verdict"), [(0, "memory that was freed"), (256, "a bad address")])
def test_a_freed_pointer_is_no_host_pointer_because_the_host_has_its_address_by_now(diagnose, offset, verdict):
    private_anonymous_fixed = mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | 0x100000
    take = f"assert Library(None).mmap(bad - {offset}, 4096, 3, {private_anonymous_fixed}, -1, 0) != -1"
    cause = diagnose(f"{LINES}{FREED}bad += {offset}; at_guilty(); at_other(); {take}; fault()")

    assert cause["summary"].endswith(verdict)


@pytest.mark.parametrize(
    ("program", "variables"),
    [
        ("bad = 1 << 22; at_guilty()", {}),
        ("bad = good + (1 << 20); at_guilty()", {}),
        (f"{ON_HOST}for last in (0, 1): at_guilty(); last or sync()", {}),
        (f"{FREED}at_guilty(); start('second', bad)", {}),
        (f"{FREED}start(GATHER, bad)", {}),
        (f"{FREED}at_guilty()", {"CUDA_LOG_FILE": "stderr"}),
        (f"{FREED}at_guilty()", {"NV_SANITIZER_INJECTION_PORT_BASE": "1"}),
    ],
    ids=["size", "end", "unused", "two_lines", "pytorch", "driver_log", "tool"],
)
def test_no_line_is_blamed_on_weaker_evidence(diagnose, program, variables):
    cause = diagnose(f"{LINES}{program}\nat_other(); fault()", **variables)

    assert "origin" not in cause
    assert "at_other" in suspects(cause)


def test_the_programs_kernel_comes_first_among_more_lines_than_are_kept(diagnose):
    lines = "start(ADD)\n" * 100
    cause = diagnose(
        f"def at_own(): start('own')\ndef at_gather(): start(GATHER)\nat_own(); at_gather()\n{lines}fault()"
    )

    assert suspects(cause) == ["at_own", "at_gather"]
    assert "vectorized" not in text_of(cause)


def test_a_cut_list_names_all_the_programs_kernels(diagnose):
    cause = diagnose("for number in range(30): start(f'own_{number}')\nfault()")

    assert len(set(re.findall(r"own_\d+", text_of(cause)))) == 30
