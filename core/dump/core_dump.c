#include "dump/core_dump.h"

#include "base/elf.h"
#include "base/text.h"
#include "cuda/api.h"

#include <string.h>

/* Each table of blocks, warps or threads names the row that it belongs to: sh_link is the section, sh_info the row. */
#define RELOCATED_CODE (SHT_LOUSER + 7)
#define PROCESSOR_TABLE (SHT_LOUSER + 11)
#define GRID_TABLE (SHT_LOUSER + 12)
#define BLOCK_TABLE (SHT_LOUSER + 13)
#define WARP_TABLE (SHT_LOUSER + 14)
#define THREAD_TABLE (SHT_LOUSER + 15)

/* The beginnings of their rows, which grow with each driver. */
struct processor_row {
    uint32_t number;
    uint32_t padding;
    uint32_t exception;
    uint32_t has_error_address;
    uint64_t error_address;
};

struct grid_row {
    uint64_t id;
    uint64_t context;
    uint64_t function;
    uint64_t entry_address;
};

struct block_row {
    uint64_t grid;
    uint32_t index[3];
};

struct warp_row {
    uint64_t error_address;
    uint32_t number;
    uint32_t lanes[2];
    uint32_t is_broken;
    uint32_t has_error_address;
};

struct thelf_row {
    uint64_t address;
    uint64_t physical_address;
    uint32_t lane;
    uint32_t index[3];
    uint32_t exception;
};

/* The numbers are those of CUDBGException_t. */
static int status_of_exception(uint32_t exception)
{
    static const int16_t statuses[] = {
        [4] = CUDA_ERROR_ILLEGAL_INSTRUCTION,   [5] = CUDA_ERROR_ILLEGAL_ADDRESS, [6] = CUDA_ERROR_MISALIGNED_ADDRESS,
        [7] = CUDA_ERROR_INVALID_ADDRESS_SPACE, [8] = CUDA_ERROR_INVALID_PC,      [9] = CUDA_ERROR_HARDWARE_STACK_ERROR,
        [10] = CUDA_ERROR_ILLEGAL_ADDRESS,      [12] = CUDA_ERROR_ASSERT,         [14] = CUDA_ERROR_ILLEGAL_ADDRESS,
        [30] = CUDA_ERROR_ILLEGAL_ADDRESS,
    };

    return exception < COUNT(statuses) && statuses[exception] ? statuses[exception] : CUDA_ERROR_LAUNCH_FAILED;
}

static const char *function_at(const struct elf *dump, uint64_t address)
{
    const char *name = NULL;

    for (uint64_t index = 0; address && !name && index < dump->section_count; index++) {
        Elf64_Shdr code = elf_section(dump, index);

        if (code.sh_type == RELOCATED_CODE) {
            struct elf module = elf_open(elf_contents(dump, &code), code.sh_size);

            name = elf_function_at(&module, address);
        }
    }
    return name ? text_slice(name, strlen(name)) : NULL;
}

static const char *kernel_of_grid(const struct elf *dump, uint64_t id)
{
    struct grid_row grid;

    for (uint64_t index = 0; index < dump->section_count; index++) {
        Elf64_Shdr grids = elf_section(dump, index);

        for (uint64_t i = 0; grids.sh_type == GRID_TABLE && elf_row(dump, &grids, i, &grid, sizeof grid); i++) {
            if (grid.id == id)
                return function_at(dump, grid.entry_address);
        }
    }
    return NULL;
}

static void follow_warps(const struct elf *dump, const Elf64_Shdr *warps, struct culprit *culprit)
{
    Elf64_Shdr blocks = elf_section(dump, warps->sh_link);
    struct block_row block;

    if (warps->sh_type != WARP_TABLE || blocks.sh_type != BLOCK_TABLE ||
        !elf_row(dump, &blocks, warps->sh_info, &block, sizeof block))
        return;
    culprit->kernel = kernel_of_grid(dump, block.grid);
    culprit->has_block = true;
    memcpy(culprit->block, block.index, sizeof block.index);
}

/* Each of the three says whether a table has a row with an exception, and follows the first. */
static bool blame_thread(const struct elf *dump, const Elf64_Shdr *threads, struct culprit *culprit)
{
    struct thelf_row thread;

    for (uint64_t i = 0; threads->sh_type == THREAD_TABLE && elf_row(dump, threads, i, &thread, sizeof thread); i++) {
        if (!thread.exception)
            continue;

        Elf64_Shdr warps = elf_section(dump, threads->sh_link);
        follow_warps(dump, &warps, culprit);
        culprit->function = function_at(dump, thread.address);
        culprit->status = status_of_exception(thread.exception);
        culprit->has_thread = true;
        memcpy(culprit->thread, thread.index, sizeof thread.index);
        return true;
    }
    return false;
}

static bool blame_warp(const struct elf *dump, const Elf64_Shdr *warps, struct culprit *culprit)
{
    struct warp_row warp;

    for (uint64_t i = 0; warps->sh_type == WARP_TABLE && elf_row(dump, warps, i, &warp, sizeof warp); i++) {
        /* A trap is no exception: the warp has stopped as at a breakpoint. */
        if (!warp.has_error_address && !warp.is_broken)
            continue;
        follow_warps(dump, warps, culprit);
        culprit->function = warp.has_error_address ? function_at(dump, warp.error_address) : NULL;
        return true;
    }
    return false;
}

/* The warp may have ended before its bad write was noticed. */
static bool blame_processor(const struct elf *dump, const Elf64_Shdr *processors, struct culprit *culprit)
{
    struct processor_row processor;

    for (uint64_t i = 0;
         processors->sh_type == PROCESSOR_TABLE && elf_row(dump, processors, i, &processor, sizeof processor); i++) {
        if (!processor.exception || !processor.has_error_address)
            continue;
        culprit->function = function_at(dump, processor.error_address);
        culprit->status = status_of_exception(processor.exception);
        return true;
    }
    return false;
}

static bool blame(const struct elf *dump, bool (*blame_row)(const struct elf *, const Elf64_Shdr *, struct culprit *),
                  struct culprit *culprit)
{
    *culprit = (struct culprit){.status = culprit->status};
    for (uint64_t index = 0; index < dump->section_count; index++) {
        Elf64_Shdr table = elf_section(dump, index);

        if (blame_row(dump, &table, culprit))
            break;
    }
    if (!culprit->kernel)
        culprit->kernel = culprit->function;
    return culprit->kernel;
}

bool core_dump_find_culprit(const void *dump, size_t size, struct culprit *culprit)
{
    struct elf elf = elf_open(dump, size);

    culprit->status = CUDA_ERROR_LAUNCH_FAILED;
    /* A warp's row does not say which exception it had. */
    blame(&elf, blame_processor, culprit);
    return blame(&elf, blame_thread, culprit) || blame(&elf, blame_warp, culprit) ||
           blame(&elf, blame_processor, culprit);
}
