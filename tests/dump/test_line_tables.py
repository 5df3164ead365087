"""The reader of DWARF, against binutils and LLVM for host files and against nvdisasm for a cubin."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest
from dumps import FIXTURES, describe, load_cubin

LONGEST_CHAIN = 16
BASE = 0x7F0000001000


def build(folder, command):
    # A relative path makes the reader join the compiler's folder, the file's folder and its name.
    subprocess.run([*command.split(), "-o", folder / "program", "fixtures/program.cc"], cwd=FIXTURES.parent, check=True)
    return folder / "program"


def addresses_of_code(program):
    symbols = subprocess.check_output(["nm", "-S", "--defined-only", program], text=True)
    functions = [
        (int(at, 16), int(size, 16)) for at, size in re.findall(r"^(\w+) (\w+) [TtW] (?!_start)", symbols, re.M)
    ]
    return [address for start, size in functions for address in range(start, start + size, 3)]


def symbolize(tool, program, addresses):
    """The file, line and function of each address, and of the inlined calls that lead there."""
    text = subprocess.check_output([tool, "-aif", "-e", program, *map(hex, addresses)], text=True)
    for answer in re.split(r"^0x\w+\n", text, flags=re.M)[1:]:
        chain = [
            [os.path.normpath(file), int(line), name] for name, file, line in re.findall(r"(.*)\n(/.*):(\d+)", answer)
        ]
        yield chain if len(chain) <= LONGEST_CHAIN else chain[: LONGEST_CHAIN // 2] + chain[-LONGEST_CHAIN // 2 :]


def places(chain):
    return [(os.path.normpath(file), line) for file, line, _ in chain]


def mangled_names(chain):
    """For the outermost function the tools prefer a symbol, which may be that of a clone."""
    return [name for *_, name in chain[:-1] if name.startswith("_Z")]


def compare(folder, command, tool, view):
    program = build(folder, command)
    addresses = addresses_of_code(program)
    ours = describe(program, *addresses)
    theirs = list(symbolize(tool, program, addresses))

    assert sum(map(bool, theirs)) > 100
    assert list(map(view, ours)) == list(map(view, theirs))
    for our_chain, their_chain in zip(ours, theirs, strict=True):
        assert set(mangled_names(our_chain)) <= set(mangled_names(their_chain))


@pytest.mark.parametrize("level", ["-O0", "-O2"])
@pytest.mark.parametrize("version", [4, 5])
def test_host_lines_agree_with_binutils(tmp_path, level, version):
    # With DWARF 5, binutils 2.40 gives the unit's own file in place of file 1.
    view = places if version < 5 else lambda chain: [line for _, line, _ in chain]
    compare(tmp_path, f"g++ {level} -gdwarf-{version}", "addr2line", view)


@pytest.mark.extended
@pytest.mark.parametrize(
    "command",
    [
        *(f"g++ -O2 {flags}" for flags in ("-gdwarf-2", "-gdwarf-3", "-gdwarf-5", "-g -gdwarf64", "-g -flto")),
        *(f"clang++ {flags}" for flags in ("-O2 -gdwarf-4", "-O2 -gdwarf-5", "-O0 -gdwarf-5")),
    ],
)
def test_host_lines_agree_with_llvm(tmp_path, command):
    compare(tmp_path, command, "llvm-addr2line", places)


def test_code_that_the_linker_dropped_claims_no_address(tmp_path):
    program = build(tmp_path, "g++ -O2 -g -fPIE -pie -ffunction-sections -Wl,--gc-sections")

    assert not any(describe(program, *range(0, 0x400, 8)))
    assert "main" in {chain[-1][2] for chain in describe(program, *addresses_of_code(program)) if chain}


@pytest.mark.parametrize("flags", ["-g0", "-g -gz"])
def test_absent_or_compressed_tables_give_no_line(tmp_path, flags):
    program = build(tmp_path, f"g++ {flags}")

    assert not any(describe(program, *addresses_of_code(program)))


@pytest.mark.parametrize("kernel", ["_Z4oncePi", "_Z6thricePiS_"])
def test_a_cubins_inlined_calls_agree_with_nvdisasm(tmp_path, kernel):
    expected = json.loads((FIXTURES / "inlined.json").read_text())[kernel]
    (tmp_path / "cubin").write_bytes(load_cubin(kernel, BASE))
    chains = describe(tmp_path / "cubin", *(BASE + int(offset, 16) for offset in expected))

    assert [" ".join(f"{Path(file).name}:{line}" for file, line, _ in chain) for chain in chains] == [
        *expected.values()
    ]
    assert [name for *_, name in max(chains, key=len)[1:3]] == ["_Z5innerPi", "_Z5outerPi"]
    # The other kernel's lines are still at address 0.
    assert describe(tmp_path / "cubin", 16, BASE - 16, BASE + 0x1000) == [[], [], []]
