/* The cubins in a core dump, as the driver relocated them. */
#pragma once

#include "dump/instructions.h"
#include "dump/tables.h"

/* A kernel with the functions that lie within it, or a function that was compiled apart. */
struct device_function {
    struct elf module;
    const char *name; /* within the dump; NULL if there is no such function */
    Elf64_Sym symbol;
    struct code code;
};

bool module_find_function(const struct elf *dump, struct row_place device, uint64_t address,
                          struct device_function *function);

bool function_contains(const struct device_function *function, uint64_t address);
bool function_is_kernel(const struct device_function *function);

/* Whether two of its addresses are both in its own body, or both in one of the functions that lie within it. */
bool function_shares_frame(const struct device_function *function, uint64_t one, uint64_t other);

/* Sets the grid's parameters, given its `parameter_size`: all of them, or none. */
void function_describe_parameters(const struct device_function *kernel, struct dumped_grid *grid);
