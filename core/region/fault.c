#include "region/fault.h"

#include "base/text.h"
#include "region/describe.h"
#include "region/memory_map.h"

/* An address below this is taken for an offset from a null pointer. */
#define NEAR_NULL ((uint64_t)1 * GIB)

static const char *index_text(const uint32_t index[3])
{
    return text_format("(%u, %u, %u)", index[0], index[1], index[2]);
}

static void describe_instruction(struct faulting_kernel *described, const struct culprit *culprit)
{
    faulting_kernel_init(described)->kernel = culprit->kernel;
    if (culprit->function && !text_equal(culprit->function, culprit->kernel))
        described->function = culprit->function;
    if (culprit->has_block)
        described->block = index_text(culprit->block);
    if (culprit->has_thread)
        described->thread = index_text(culprit->thread);
    described->status = culprit->status;
    described->exception = culprit->exception;
    described->access = culprit->access;
    described->has_line_table = KNOWN_FLAG(culprit->has_line_table);
    described->is_precise = culprit->is_pc_precise;
    for (size_t i = 0; i < culprit->source.count; i++) {
        struct source_place *place = APPEND(source_place, described->lines);

        place->file = culprit->source.lines[i].file;
        place->line = culprit->source.lines[i].line;
        place->function = text_or_empty(culprit->source.lines[i].function);
    }
}

/* The dump does not say which arguments are pointers, so only one that the ledger or the host knows is listed. */
static void describe_arguments(struct faulting_kernel *described, struct memory_map *map, const struct culprit *culprit,
                               const struct launch *launch)
{
    const struct dumped_grid *grid = &culprit->grid;

    for (size_t i = 0; culprit->has_grid && i < grid->parameter_count; i++) {
        struct operand_info argument;
        uint64_t value;

        if (grid->parameters[i].size != sizeof value)
            continue;
        memcpy(&value, grid->parameter_bytes + grid->parameters[i].offset, sizeof value);
        if (describe_pointer(&argument, map, value, launch) ||
            (!value && !(culprit->has_address && culprit->address < NEAR_NULL)))
            continue;
        argument.name = text_format("%zu", i + 1);
        *APPEND(operand_info, described->arguments) = argument;
    }
}

void snapshot_add_fault(struct snapshot *snapshot, const struct region_reader *reader, const struct culprit *culprit)
{
    struct launch launch;
    bool has_launch = describe_candidates(&snapshot->kernels, reader, (int)snapshot->device, culprit, &launch);

    if (!culprit)
        return;
    describe_instruction(&snapshot->faulting_kernel, culprit);
    if (!has_launch)
        launch = (struct launch){.epoch = reader->region->epoch, .device = NO_DEVICE};

    struct memory_map map = memory_map_make(reader);
    if (culprit->has_address)
        describe_pointer(&snapshot->faulting_kernel.target, &map, culprit->address, &launch);
    if (culprit->exception == FAULT_ILLEGAL_ADDRESS)
        describe_arguments(&snapshot->faulting_kernel, &map, culprit, &launch);
}
