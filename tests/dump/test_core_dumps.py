"""Real dumps from an H200 with driver 580, cut down by cut.py.

Most are of one kernel, bad(int kind, int *good, int *wild, int *flag, long long magic), in which thread 3 of block 1
faults in the way that `kind` chooses, on a line of its own."""

import struct
from pathlib import Path

import pytest
from cut import BLOCKS, GRIDS, PROCESSORS, REGISTERS, RELOCATED_CODE, THREADS, WARPS, Image
from dumps import describe, fixture

BAD = "_Z3badiPiS_PVix"
GRID_ENTRY = 24
WARP_HAS_ERROR_PC = 24


@pytest.fixture
def read(tmp_path):
    def read(dump):
        (tmp_path / "dump").write_bytes(bytes(dump))
        (culprit,) = describe(tmp_path / "dump")
        return culprit | {"lines": [f"{Path(file).name}:{line}" for file, line, _ in culprit["source"]]}

    return read


@pytest.mark.parametrize(
    ("kind", "name", "exception", "status", "access", "lines"),
    [
        (0, "load", "illegal address", 700, "read", ["probe.cu:23"]),
        (1, "store", "illegal address", 700, "write", ["probe.cu:24"]),
        (2, "atomic", "illegal address", 700, "atomic", ["device_atomic_functions.hpp:107", "probe.cu:25"]),
        (3, "misaligned", "misaligned", 716, "read", ["probe.cu:26"]),
        (4, "assertion", "assertion", 710, "unknown", ["probe.cu:27"]),
        (5, "trap", "trap", 719, "unknown", ["probe.cu:28"]),
        (6, "shared", "out of range", 700, "read", ["probe.cu:29"]),
        # The compiler puts a trap in place of this atomic, and the driver's call stack for it is wrong.
        (7, "local_atomic", "trap", 719, "unknown", ["probe.cu:30"]),
        (8, "recursion", "stack overflow", 700, "write", ["probe.cu:16"] * 5 + ["probe.cu:31"]),
        (9, "wild_call", "invalid pc", 700, "unknown", ["probe.cu:32"]),
    ],
)
def test_each_kind_of_fault(read, kind, name, exception, status, access, lines):
    culprit = read(fixture(f"{name}.core"))

    assert [culprit[key] for key in ("exception", "status", "access", "lines")] == [exception, status, access, lines]
    assert (culprit["kernel"], culprit["grid"], culprit["precise"]) == (BAD, 4, True)
    assert (culprit["grid_size"], culprit["block_size"]) == ([4, 1, 1], [64, 1, 1])
    assert (culprit["block"], culprit["thread"]) == ([1, 0, 0], [3, 0, 0])
    assert culprit["parameters"][::2] == [f"{kind:08x}", "0000007000000000", "1122334455667788"]
    # In each, the warp ran on and used the address's registers again.
    assert "address" not in culprit


def test_a_whole_warp_is_blamed_when_its_addresses_are_lost(read):
    culprit = read(fixture("triton_load.core"))

    assert (culprit["kernel"], culprit["lines"]) == ("paged_gather_kernel", ["kernels.py:20"])
    assert (culprit["block"], culprit["warp"], culprit["access"]) == ([5, 0, 0], [32, 0, 0], "read")
    assert not {"thread", "address"} & set(culprit)


def test_the_address_is_given_when_its_registers_are_intact(read):
    culprit = read(fixture("triton_atomic.core"))

    assert (culprit["kernel"], culprit["lines"]) == ("paged_scatter_kernel", ["kernels.py:29"])
    assert (culprit["access"], culprit["thread"], culprit["address"]) == ("atomic", [0, 0, 0], 0x800E33FBFE00)


def test_no_address_is_given_when_threads_reached_for_different_pages(read):
    dump = Image(fixture("triton_atomic.core"))
    for index in dump.indices(REGISTERS):
        if dump.sections[index].info == 9:
            struct.pack_into("Q", dump.contents[index], 8, 0x7F0E33FC0000)

    assert not {"thread", "address"} & set(read(dump))


def with_another_grid(dump, identity, entry=None):
    (table,) = dump.indices(GRIDS)
    (other,) = dump.rows(table)
    struct.pack_into("Q", other, 0, identity)
    if entry:
        struct.pack_into("Q", other, GRID_ENTRY, entry)
    dump.contents[table][:0] = other
    return dump


def after_the_warp_has_exited():
    dump = Image(fixture("store.core"))
    for index in dump.indices(BLOCKS, WARPS, THREADS):
        dump.contents[index].clear()
    return dump


def test_the_block_chooses_between_two_launches_of_a_kernel(read):
    assert read(with_another_grid(Image(fixture("store.core")), 3))["grid"] == 4


def test_without_the_warp_the_instruction_chooses_between_kernels(read):
    culprit = read(with_another_grid(after_the_warp_has_exited(), 3, entry=0x1000))

    assert (culprit["grid"], culprit["lines"], culprit["access"]) == (4, ["probe.cu:24"], "write")
    assert not {"block", "warp", "thread"} & set(culprit)


def test_without_the_warp_neither_launch_of_a_kernel_is_chosen(read):
    culprit = read(with_another_grid(after_the_warp_has_exited(), 3))

    assert (culprit["kernel"], culprit["lines"], culprit["parameters"]) == (BAD, ["probe.cu:24"], [])
    assert "grid" not in culprit


def test_without_an_error_pc_the_line_is_not_precise(read):
    dump = Image(fixture("store.core"))
    for index in dump.indices(WARPS):
        struct.pack_into("I", dump.contents[index], WARP_HAS_ERROR_PC, 0)
    culprit = read(dump)

    assert (culprit["precise"], culprit["access"], "thread" in culprit) == (False, "unknown", False)


def test_a_module_without_lines_says_so(read):
    culprit = read(fixture("load.core").replace(b".debug_line\0", b".debug_none\0"))

    assert (culprit["kernel"], culprit["has_lines"], culprit["lines"]) == (BAD, False, [])


@pytest.mark.parametrize("emptied", [[RELOCATED_CODE], [PROCESSORS, WARPS]])
def test_a_dump_that_lacks_the_code_or_the_fault_names_nothing(read, emptied):
    dump = Image(fixture("load.core"))
    for index in dump.indices(*emptied):
        dump.contents[index].clear()

    assert read(dump)["kernel"] == ""


def test_a_dump_that_was_cut_short_names_nothing(read):
    assert read(fixture("load.core")[:-1])["kernel"] == ""
