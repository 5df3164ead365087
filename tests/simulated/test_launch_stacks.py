"""The stack that is noted at each launch: Python's own on every CPython, or else a few native frames."""

import json

import pytest
from pythons import EVERY_PYTHON
from simulation import PROGRAMS
from support import SIMULATED, compile_c

INNER_FRAMES, OUTER_FRAMES = 64, 32
MOST_NATIVE_FRAMES = 12
MOST_GROWTH_KIBIBYTES = 512


@pytest.fixture(scope="module", params=EVERY_PYTHON)
def python(request):
    return request.param


def stacks_by_kernel(outcome):
    assert outcome.status == 0, outcome.stderr
    (snapshot,) = outcome.of_type("snapshot")
    return {kernel["name"]: kernel.get("stack") for kernel in snapshot["facts"]["kernels"]["launched"]}


def run_case(simulate, python, *arguments):
    """cudiag's Python frames for each kernel, Python's own, and the outcome."""
    outcome = simulate.run([python, "-B", PROGRAMS / "launch_stacks.py", *arguments])
    ours = {name: stack and stack["python"] for name, stack in stacks_by_kernel(outcome).items()}
    return ours, json.loads(outcome.stdout), outcome


@pytest.mark.parametrize("case", ["lines", "generators", "coroutines", "callbacks", "threads"])
def test_each_kernel_has_the_stack_that_python_gives(simulate, python, case):
    ours, pythons, _ = run_case(simulate, python, case)

    assert len(pythons) >= 2
    assert ours == pythons


def test_a_deep_stack_keeps_both_ends(simulate, python):
    ours, pythons, _ = run_case(simulate, python, "deep")
    frames = pythons["deep"]

    assert ours["deep"][INNER_FRAMES].pop("omitted_before") == len(frames) - INNER_FRAMES - OUTER_FRAMES
    assert ours["deep"] == frames[:INNER_FRAMES] + frames[-OUTER_FRAMES:]


def test_edited_code_at_the_same_address_gets_its_own_file_function_and_line(simulate, python):
    ours, pythons, outcome = run_case(simulate, python, "edited_cells")

    assert "addresses were reused" in outcome.stderr
    assert ours == pythons


def test_an_evicted_stack_is_unknown_and_later_ones_are_whole(simulate, python):
    ours, pythons, _ = run_case(simulate, python, "eviction")

    assert ours["evicted"] is None
    assert ours["noted_again"] == pythons["noted_again"]


@pytest.mark.parametrize("interpreter", EVERY_PYTHON[:1])
def test_memory_stays_flat_over_many_stacks(simulate, interpreter):
    _, figures, _ = run_case(simulate, interpreter, "growth", 100_000, 1)

    assert figures["growth"] < MOST_GROWTH_KIBIBYTES


def native_stacks(simulate, folder, *flags):
    sources = [PROGRAMS / "native_stacks.c", SIMULATED / "libcuda.so.1"]
    program = compile_c(folder / "native", *flags, "-rdynamic", *sources, "-pthread", "-ldl")
    stacks = stacks_by_kernel(simulate.run([program]))
    return {name: [frame.get("symbol") for frame in stack["native"]] for name, stack in stacks.items()}


@pytest.mark.parametrize("flags", ["-O0", "-O2", "-O2 -fno-omit-frame-pointer", "-O2 -no-pie -fexceptions"])
def test_a_c_program_gets_its_callers(simulate, flags, tmp_path):
    stacks = native_stacks(simulate, tmp_path, *flags.split())

    assert stacks["first"][:3] == stacks["plain"][:3] == ["stub", "plain", "main"]
    assert stacks["variable"][:5] == ["stub", "plain", "large_frame", "variable_frame", "main"]
    assert stacks["thread"][:5] == ["stub", "plain", "large_frame", "variable_frame", "worker"]
    assert stacks["deep"] == ["stub"] + ["nest"] * (MOST_NATIVE_FRAMES - 1)
    assert stacks["fibre"] == ["stub"]


def test_code_without_unwind_tables_ends_the_stack(simulate, tmp_path):
    stacks = native_stacks(simulate, tmp_path, "-O2", "-fno-asynchronous-unwind-tables", "-fno-unwind-tables")

    assert stacks["variable"] == ["stub"]
