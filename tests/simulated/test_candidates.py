"""Which launch faulted: the unfinished ones are narrowed down by a real core dump, or by an assertion's text."""

import lzma
import textwrap

import pytest
from simulation import only_failure
from support import ROOT

DUMP = lzma.decompress((ROOT / "tests/dump/fixtures/load.core.xz").read_bytes())
# `bad` launches as the dumped grid was launched, unless it is told otherwise. `fault` makes the GPU fault.
HELPERS = """\
GUILTY = (0, 0x7FDEB4800000, 0x7000000000, 0x7FDEAFE00000, 0x1122334455667788)
use_gpu(0)
names = "_Z3badiPiS_PVix", "_Z6gatherPi", "other"
kernels = {name: made_by(driver.cuModuleGetFunction, 0, name.encode()) for name in names}
def bad(blocks=4, last=GUILTY[-1], name="_Z3badiPiS_PVix", stream=0, threads=64):
    values = [c_int(GUILTY[0]), *map(c_void_p, (*GUILTY[1:-1], last))]
    arguments = (c_void_p * 5)(*map(ctypes.addressof, values))
    driver.cuLaunchKernel(kernels[name], blocks, 1, 1, threads, 1, 1, 0, stream, arguments, 0)
def fault():
    steer(FAULTING_KERNEL="last", ASSERTING_KERNEL="gather"); launch(LAST); sync()
"""


@pytest.fixture
def kernels(simulate):
    def run(program, last="last", **variables):
        (simulate.folder / "source").write_bytes(DUMP)
        source = f"LAST = {last!r}\n{HELPERS}{textwrap.dedent(program)}\nfault()"
        usual = {"CUDIAG_PINPOINT": 1, "SIMULATED_CORE_DUMP": "source", "SIMULATED_PARAMETER_SIZES": "48888"}
        return only_failure(simulate.script(source, **usual | variables))["facts"]["kernels"]

    return run


def place(stack):
    """The name of the test's own function."""
    return next(frame["function"] for frame in stack["python"] if frame["function"].startswith("at_"))


def places(found):
    return [place(candidate["stack"]) for candidate in found["candidates"]]


def test_the_grid_and_the_arguments_single_out_one_of_three_lines(kernels):
    found = kernels(
        """
        def at_other_grid(): bad(blocks=5)
        def at_guilty(): bad()
        def at_other_arguments(): bad(last=1)
        for _ in range(3):
            at_other_grid(); at_guilty(); at_other_arguments(); bad(name="other")
        """
    )

    assert (places(found), found["matched_by"], found.get("more_candidates")) == (["at_guilty"], "arguments", None)
    assert (found["candidates"][0]["launches"], found["candidates"][0]["launches_later"]) == (3, 3)


def test_two_lines_that_agree_are_both_given(kernels):
    assert places(kernels("def at_one(): bad()\ndef at_two(): bad()\nat_one(); at_two()")) == ["at_two", "at_one"]


def test_a_launch_that_is_known_to_have_finished_is_none(kernels):
    assert places(kernels("def at_one(): bad()\ndef at_two(): bad()\nat_one(); sync(); at_two()")) == ["at_two"]


@pytest.mark.parametrize("change", ["last=1", "blocks=5", "threads=32"])
def test_a_launch_that_disagrees_is_not_certain(kernels, change):
    assert kernels(f"def at_only(): bad({change})\nat_only()")["more_candidates"]


def test_without_the_sizes_of_parameters_the_grid_must_do(kernels):
    found = kernels("def at_one(): bad()\ndef at_two(): bad(last=1)\nat_one(); at_two()", SIMULATED_PARAMETER_SIZES="")

    assert (places(found), found["matched_by"]) == (["at_two", "at_one"], "grid")


def test_a_launch_that_has_left_the_ring_leaves_it_uncertain(kernels):
    program = "def at_lost(): bad()\ndef at_kept(): bad(last=1)\nat_lost()\nfor _ in range(2100): at_kept()"

    assert kernels(program)["more_candidates"]


@pytest.mark.parametrize("event", ["driver.cuModuleUnload(0)", "driver.cuDevicePrimaryCtxReset_v2(0)"])
def test_the_sizes_of_a_kernel_that_may_be_gone_are_asked_for_again(kernels, event):
    program = f"steer(PARAMETER_SIZES='4'); bad(); sync(); {event}; steer(PARAMETER_SIZES='48888')\n"

    assert kernels(f"{program}def at_new(): bad()\nat_new()")["matched_by"] == "arguments"


def test_a_graphs_kernel_has_the_line_of_its_capture_and_of_its_replay(kernels):
    found = kernels(
        """
        def capture(work):
            stream = begin_capture(); work(stream)
            return made_by(driver.cuGraphInstantiateWithFlags, end_capture(stream), 0)
        def at_innocent(stream): bad(last=1, stream=stream)
        def at_never_replayed(stream): bad(stream=stream)
        def at_guilty(stream): bad(stream=made_by(driver.cuStreamCreate, 0))
        graphs = [capture(work) for work in (at_innocent, at_guilty, at_never_replayed)]
        def at_replay(): driver.cuGraphLaunch(graphs[1], 0)
        at_replay(); driver.cuGraphLaunch(graphs[0], 0)
        """
    )

    assert (places(found), place(found["candidates"][0]["replayed_at"])) == (["at_guilty"], "at_replay")


def test_with_no_dump_an_assertion_names_the_kernel(kernels):
    program = "def at_guilty(): bad(name='_Z6gatherPi')\ndef at_other(): bad()\nat_guilty(); at_other()"
    found = kernels(program, last="gather", CUDIAG_PINPOINT=0)

    assert found["matched_by"] == "assertion"
    assert [candidate["name"] for candidate in found["candidates"]] == ["gather", "_Z6gatherPi"]


def test_with_no_evidence_each_unfinished_line_is_a_candidate(kernels):
    found = kernels("def at_one(): bad()\ndef at_two(): bad()\nat_one(); at_two()", CUDIAG_PINPOINT=0)

    assert found["matched_by"] == "unfinished"
    assert [place(candidate["stack"]) for candidate in found["candidates"][1:]] == ["at_two", "at_one"]
