"""The fixtures, and the program that prints what the readers make of them."""

import json
import lzma
import struct
import subprocess
from pathlib import Path

from cut import Image
from support import BUILD

FIXTURES = Path(__file__).parent / "fixtures"
SYMBOLS = 2
RELOCATIONS = 4


def fixture(name):
    return lzma.decompress((FIXTURES / f"{name}.xz").read_bytes())


def describe(path, *addresses):
    command = [BUILD / "tests/dump/describe", path, *map(str, addresses)]
    return [json.loads(line) for line in subprocess.check_output(command, text=True).splitlines()]


def load_cubin(kernel, address):
    """inlined.cubin with one kernel's lines at an address, as the driver leaves it when it has loaded only that one."""
    cubin = Image(fixture("inlined.cubin"))
    (symbols,) = cubin.indices(SYMBOLS)
    names = cubin.contents[cubin.sections[symbols].link]
    for table in cubin.indices(RELOCATIONS):
        for row in cubin.rows(table):
            offset, _, symbol, addend = struct.unpack("QIIq", row)
            (name,) = struct.unpack_from("I", cubin.rows(symbols)[symbol])
            if names[name:].startswith(kernel.encode() + b"\0"):
                struct.pack_into("Q", cubin.contents[cubin.sections[table].info], offset, address + addend)
    return bytes(cubin)
