"""Cuts a GPU core dump down to a fixture: `cut.py DUMP FIXTURE.xz [FOLDER...]`.

Only the modules of the resident grids are kept, so that NVIDIA's own code goes. Each FOLDER is replaced, wherever it is
named, by a path of the same length."""

import lzma
import struct
import sys
from dataclasses import astuple, dataclass
from pathlib import Path

SECTION = struct.Struct("IIQQQQIIQQ")
SECTIONS_OFFSET = 40
SECTION_COUNT = 60
HEADER_SIZE = 64
LOUSER = 0x80000000
REGISTERS, CODE, RELOCATED_CODE, CALLS, PROCESSORS, GRIDS, BLOCKS, WARPS, THREADS, MODULES, PARAMETERS = (
    LOUSER + number for number in (5, 6, 7, 8, 11, 12, 13, 14, 15, 16, 18)
)
MEMORY = range(LOUSER + 1, LOUSER + 5)
GRID_MODULE = 32


@dataclass
class Section:
    name: int
    type: int
    flags: int
    address: int
    offset: int
    size: int
    link: int
    info: int
    alignment: int
    row_size: int


class Image:
    """An ELF file whose sections can be changed and written again."""

    def __init__(self, data):
        (offset,) = struct.unpack_from("Q", data, SECTIONS_OFFSET)
        (count,) = struct.unpack_from("H", data, SECTION_COUNT)
        self.header = bytearray(data[:HEADER_SIZE])
        self.sections = [Section(*SECTION.unpack_from(data, offset + i * SECTION.size)) for i in range(count)]
        self.contents = [bytearray(data[each.offset : each.offset + each.size]) for each in self.sections]

    def indices(self, *types):
        return [i for i, section in enumerate(self.sections) if section.type in types]

    def rows(self, index):
        size = self.sections[index].row_size
        return [self.contents[index][start : start + size] for start in range(0, len(self.contents[index]), size)]

    def __bytes__(self):
        data = bytearray(self.header)
        for section, contents in zip(self.sections, self.contents, strict=True):
            section.offset, section.size = len(data), len(contents)
            data += contents
        struct.pack_into("Q", data, SECTIONS_OFFSET, len(data))
        return bytes(data) + b"".join(SECTION.pack(*astuple(section)) for section in self.sections)


def cut(data):
    dump = Image(data)
    wanted = [grid[GRID_MODULE : GRID_MODULE + 8] for table in dump.indices(GRIDS) for grid in dump.rows(table)]
    for index in dump.indices(RELOCATED_CODE):
        section = dump.sections[index]
        if dump.rows(section.link)[section.info][:8] not in wanted:
            dump.contents[index].clear()
    for index in dump.indices(CODE, *MEMORY):
        dump.contents[index].clear()
    return bytes(dump)


def main(source, target, *folders):
    data = cut(Path(source).read_bytes())
    for folder in folders:
        data = data.replace(folder.encode(), b"/src/".ljust(len(folder), b"x"))
    Path(target).write_bytes(lzma.compress(data))


if __name__ == "__main__":
    main(*sys.argv[1:])
