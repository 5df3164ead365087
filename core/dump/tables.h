/* The sections of a GPU core dump. Each names the row that it belongs to: sh_link is the table, and sh_info the row. */
#pragma once

#include "base/elf.h"

#define REGISTERS (SHT_LOUSER + 5)
#define RELOCATED_CODE (SHT_LOUSER + 7)
#define CALL_TABLE (SHT_LOUSER + 8)
#define DEVICE_TABLE (SHT_LOUSER + 9)
#define PROCESSOR_TABLE (SHT_LOUSER + 11)
#define GRID_TABLE (SHT_LOUSER + 12)
#define BLOCK_TABLE (SHT_LOUSER + 13)
#define WARP_TABLE (SHT_LOUSER + 14)
#define THREAD_TABLE (SHT_LOUSER + 15)
#define PARAMETERS (SHT_LOUSER + 18)

/* The beginnings of their rows, which grow with each driver. */
struct device_row {
    uint64_t names[3];
    uint32_t number;
    uint32_t pci_bus;
    uint32_t unused[6];
    uint32_t major_version;
};

struct processor_row {
    uint32_t number;
    uint32_t padding;
    uint32_t exception;
    uint32_t has_error_pc;
    uint64_t error_pc;
};

struct grid_row {
    uint64_t id;
    uint64_t context;
    uint64_t function;
    uint64_t entry_address;
    uint64_t unused[5];
    uint32_t grid_size[3];
    uint32_t block_size[3];
};

struct block_row {
    uint64_t grid;
    uint32_t index[3];
};

struct warp_row {
    uint64_t error_pc;
    uint32_t number;
    uint32_t valid_lanes;
    uint32_t active_lanes;
    uint32_t is_broken;
    uint32_t has_error_pc;
};

struct thread_row {
    uint64_t pc;
    uint64_t offset;
    uint32_t lane;
    uint32_t index[3];
    uint32_t exception;
};

struct call_row {
    uint64_t return_offset;
    uint64_t return_address;
};

/* Where a row is. */
struct row_place {
    uint64_t table;
    uint64_t row;
};

/* False unless it is there, in a table of that type. */
bool dump_read_row(const struct elf *dump, uint32_t type, struct row_place place, void *row, size_t size);

struct row_place dump_parent(const struct elf *dump, uint64_t section);

/* The index of the section of that type that belongs to a row, or 0. */
uint64_t dump_child(const struct elf *dump, uint32_t type, struct row_place parent);

/* The device that a section belongs to, through any number of tables. */
struct row_place dump_device(const struct elf *dump, uint64_t section);

/* Sections that overlap would let a small file take very long to read. */
bool dump_has_plausible_size(const struct elf *dump);
