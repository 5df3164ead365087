#include "dump/core_dump.h"

#include "base/arena.h"
#include "base/text.h"
#include "cuda/api.h"
#include "dump/modules.h"

#include <string.h>

enum {
    WARP_SIZE = 32,
    MOST_CALLS = 16,
    MOST_PARAMETER_BYTES = 32 * KIB,
    SMALLEST_PAGE = 4 * KIB,
    STACK_POINTER = 1,
    TOP_OF_STACK = 16 * MIB,
    /* The GPU does not know which warp caused this exception, and marks some that were running. */
    CUDBG_EXCEPTION_DEVICE_ILLEGAL_ADDRESS = 10,
};

/* What the tables say of a fault. A place is zero if the dump lacks it. */
struct fault {
    const struct elf *dump;
    struct row_place device;
    struct row_place warp;
    uint32_t exception;
    uint64_t error_pc;
    bool is_breakpoint;
    /* The threads that may have faulted, as a bit for each row of their table, and the first of them. */
    uint32_t suspects;
    struct row_place thread_place;
    struct thread_row thread;
    struct device_function kernel;
    struct device_function function;
};

/* How much a warp's rows say of a fault. */
enum evidence {
    NO_EVIDENCE,
    BREAKPOINT,
    EXCEPTION,
    ERROR_PC
};

/* The numbers are those of CUDBGException_t. */
static enum fault_kind exception_of(uint32_t number)
{
    static const uint8_t exceptions[] = {
        [1] = FAULT_ILLEGAL_ADDRESS,       [2] = FAULT_STACK_OVERFLOW,       [3] = FAULT_STACK_OVERFLOW,
        [4] = FAULT_ILLEGAL_INSTRUCTION,   [5] = FAULT_OUT_OF_RANGE_ADDRESS, [6] = FAULT_MISALIGNED_ADDRESS,
        [7] = FAULT_INVALID_ADDRESS_SPACE, [8] = FAULT_INVALID_PC,           [9] = FAULT_STACK_OVERFLOW,
        [10] = FAULT_ILLEGAL_ADDRESS,      [11] = FAULT_MISALIGNED_ADDRESS,  [12] = FAULT_ASSERTION,
        [14] = FAULT_ILLEGAL_ADDRESS,      [30] = FAULT_ILLEGAL_ADDRESS,
    };

    return number < COUNT(exceptions) ? exceptions[number] : FAULT_UNKNOWN;
}

static int status_of(enum fault_kind exception)
{
    static const int16_t statuses[] = {
        [FAULT_UNKNOWN] = CUDA_ERROR_LAUNCH_FAILED,
        [FAULT_ILLEGAL_ADDRESS] = CUDA_ERROR_ILLEGAL_ADDRESS,
        [FAULT_OUT_OF_RANGE_ADDRESS] = CUDA_ERROR_ILLEGAL_ADDRESS,
        [FAULT_MISALIGNED_ADDRESS] = CUDA_ERROR_MISALIGNED_ADDRESS,
        [FAULT_INVALID_ADDRESS_SPACE] = CUDA_ERROR_INVALID_ADDRESS_SPACE,
        [FAULT_ILLEGAL_INSTRUCTION] = CUDA_ERROR_ILLEGAL_INSTRUCTION,
        [FAULT_INVALID_PC] = CUDA_ERROR_INVALID_PC,
        [FAULT_STACK_OVERFLOW] = CUDA_ERROR_HARDWARE_STACK_ERROR,
        [FAULT_ASSERTION] = CUDA_ERROR_ASSERT,
        [FAULT_TRAP] = CUDA_ERROR_LAUNCH_FAILED,
    };

    return statuses[exception];
}

static enum evidence weigh_warp(struct fault *fault, uint64_t threads)
{
    struct row_place place = dump_parent(fault->dump, threads);
    struct warp_row warp;
    struct thread_row thread;
    uint32_t with_exception = 0;
    uint32_t active = 0;

    if (!dump_read_row(fault->dump, WARP_TABLE, place, &warp, sizeof warp))
        return NO_EVIDENCE;
    for (uint32_t i = 0; i < WARP_SIZE && dump_read_row(fault->dump, THREAD_TABLE, (struct row_place){threads, i},
                                                        &thread, sizeof thread);
         i++) {
        with_exception |= (uint32_t)(thread.exception != 0) << i;
        active |= (warp.active_lanes >> thread.lane % WARP_SIZE & 1) << i;
    }
    fault->warp = place;
    fault->error_pc = warp.has_error_pc ? warp.error_pc : 0;
    fault->suspects = with_exception ? with_exception : active;
    fault->thread_place = (struct row_place){threads, fault->suspects ? __builtin_ctz(fault->suspects) : 0};
    if (warp.has_error_pc)
        return ERROR_PC;
    if (with_exception)
        return EXCEPTION;
    /* A trap is no exception: the warp has stopped as at a breakpoint. */
    return warp.is_broken ? BREAKPOINT : NO_EVIDENCE;
}

static bool find_warp(struct fault *fault)
{
    const struct elf *dump = fault->dump;
    enum evidence best = NO_EVIDENCE;
    uint64_t threads = 0;
    struct processor_row processor;

    for (uint64_t index = 0; index < dump->section_count && best != ERROR_PC; index++) {
        enum evidence evidence =
            elf_section(dump, index).sh_type == THREAD_TABLE ? weigh_warp(fault, index) : NO_EVIDENCE;

        if (evidence > best) {
            best = evidence;
            threads = index;
        }
    }
    *fault = (struct fault){.dump = dump};
    if (!weigh_warp(fault, threads))
        return false;
    dump_read_row(dump, THREAD_TABLE, fault->thread_place, &fault->thread, sizeof fault->thread);
    fault->device = dump_device(dump, threads);
    fault->is_breakpoint = best == BREAKPOINT;
    fault->exception = fault->thread.exception;

    struct row_place block = dump_parent(dump, fault->warp.table);
    if (best == ERROR_PC && !fault->exception &&
        dump_read_row(dump, PROCESSOR_TABLE, dump_parent(dump, block.table), &processor, sizeof processor))
        fault->exception = processor.exception;
    if (fault->exception == CUDBG_EXCEPTION_DEVICE_ILLEGAL_ADDRESS && !fault->error_pc)
        *fault = (struct fault){.dump = dump, .device = fault->device, .exception = fault->exception};
    return true;
}

/* The warp may have ended before its bad write was noticed. */
static bool find_processor(struct fault *fault)
{
    struct processor_row processor;

    for (uint64_t index = 0; index < fault->dump->section_count && !fault->error_pc; index++) {
        for (struct row_place place = {index, 0};
             !fault->error_pc && dump_read_row(fault->dump, PROCESSOR_TABLE, place, &processor, sizeof processor);
             place.row++) {
            if (!processor.exception)
                continue;
            fault->device = dump_device(fault->dump, index);
            fault->exception = processor.exception;
            fault->error_pc = processor.has_error_pc ? processor.error_pc : 0;
        }
    }
    return fault->exception;
}

static void describe_grid(struct fault *fault, struct row_place place, struct culprit *culprit)
{
    const struct elf *dump = fault->dump;
    struct dumped_grid *grid = &culprit->grid;
    struct device_row device;
    struct grid_row row;

    if (!dump_read_row(dump, GRID_TABLE, place, &row, sizeof row) ||
        !dump_read_row(dump, DEVICE_TABLE, fault->device, &device, sizeof device))
        return;
    culprit->has_grid = true;
    *grid = (struct dumped_grid){.id = row.id,
                                 .context = row.context,
                                 .entry_address = row.entry_address,
                                 .device = device.number,
                                 .pci_bus = device.pci_bus};
    memcpy(grid->grid_size, row.grid_size, sizeof row.grid_size);
    memcpy(grid->block_size, row.block_size, sizeof row.block_size);
    module_find_function(dump, fault->device, row.entry_address, &fault->kernel);

    Elf64_Shdr parameters = elf_section(dump, dump_child(dump, PARAMETERS, place));
    void *bytes =
        parameters.sh_size && parameters.sh_size <= MOST_PARAMETER_BYTES ? arena_allocate(parameters.sh_size) : NULL;
    if (bytes) {
        grid->parameter_bytes = memcpy(bytes, elf_contents(dump, &parameters), parameters.sh_size);
        grid->parameter_size = parameters.sh_size;
        function_describe_parameters(&fault->kernel, grid);
    }
}

/* A grid is chosen only if no other could be the one: two launches of a kernel may be resident at once, and two
 * contexts give their grids the same ids. */
static void find_grid(struct fault *fault, struct culprit *culprit)
{
    struct row_place place = {dump_child(fault->dump, GRID_TABLE, fault->device), 0};
    struct row_place found = {0};
    bool is_in_kernel = function_is_kernel(&fault->function);
    size_t count = 0;
    struct block_row block;
    struct grid_row grid;

    culprit->has_block =
        dump_read_row(fault->dump, BLOCK_TABLE, dump_parent(fault->dump, fault->warp.table), &block, sizeof block);
    if (culprit->has_block)
        memcpy(culprit->block, block.index, sizeof block.index);
    for (; dump_read_row(fault->dump, GRID_TABLE, place, &grid, sizeof grid); place.row++) {
        if ((!culprit->has_block || grid.id == block.grid) &&
            (!is_in_kernel || function_contains(&fault->function, grid.entry_address))) {
            found = place;
            count++;
        }
    }
    if (count == 1)
        describe_grid(fault, found, culprit);
    if (!fault->kernel.name && is_in_kernel)
        fault->kernel = fault->function;
}

/* The call that a row of the thread's stack returns from, or 0. The driver's unwinder can be wrong, so it is checked.
 */
static uint64_t find_call(const struct fault *fault, struct row_place place, struct device_function *caller)
{
    struct call_row row;

    if (!dump_read_row(fault->dump, CALL_TABLE, place, &row, sizeof row))
        return 0;

    uint64_t call = row.return_address - INSTRUCTION_SIZE;
    /* After a call to a wild address, the driver leaves it as an offset in the kernel. */
    if (row.return_address < fault->kernel.symbol.st_size)
        call += fault->kernel.symbol.st_value;
    *caller = fault->kernel;
    if (!function_contains(caller, call))
        module_find_function(fault->dump, fault->device, call, caller);
    return instruction_is_call(instruction_at(&caller->code, call)) ? call : 0;
}

static void find_pc(const struct fault *fault, struct culprit *culprit)
{
    uint64_t previous = fault->thread.pc - INSTRUCTION_SIZE;
    struct instruction instruction = instruction_at(&fault->function.code, previous);

    culprit->pc = fault->error_pc ? fault->error_pc : fault->thread.pc;
    culprit->is_pc_precise = fault->error_pc;
    if (!fault->error_pc && ((culprit->exception == FAULT_TRAP && instruction_is_trap(instruction)) ||
                             (culprit->exception == FAULT_ASSERTION && instruction_is_call(instruction)))) {
        culprit->pc = previous;
        culprit->is_pc_precise = true;
    }
}

static void find_source(const struct fault *fault, struct culprit *culprit)
{
    struct row_place place = {dump_child(fault->dump, CALL_TABLE, fault->thread_place), 0};
    struct device_function function = fault->function;
    struct source_lines lines;
    uint64_t call = 0;

    /* The stack is that of where the thread stopped, which may be in another function than the fault. */
    if (!function_shares_frame(&function, culprit->pc, fault->thread.pc))
        place.table = 0;
    /* Code that is in no module is a wild call's target. An assertion may stop in the driver's own handler. */
    if (!function.name ||
        (culprit->exception == FAULT_ASSERTION && function.module.bytes != fault->kernel.module.bytes)) {
        for (; place.row < MOST_CALLS && (call = find_call(fault, place, &function)); place.row++) {
            if (function.module.bytes == fault->kernel.module.bytes)
                break;
        }
        if (!call || place.row++ == MOST_CALLS)
            return;
        culprit->pc = call;
        culprit->is_pc_precise = true;
    }
    culprit->function = text_format("%s", function.name);
    if (!dwarf_find_source(&function.module, culprit->pc, &culprit->source))
        return;
    for (; place.row < MOST_CALLS && (call = find_call(fault, place, &function)) &&
           dwarf_find_source(&function.module, call, &lines);
         place.row++) {
        for (size_t i = 0; i < lines.count; i++)
            source_lines_add(&culprit->source, lines.lines[i]);
    }
}

static bool read_registers(const struct fault *fault, uint64_t thread, unsigned first, void *values, size_t size)
{
    struct row_place place = {fault->thread_place.table, thread};
    Elf64_Shdr registers = elf_section(fault->dump, dump_child(fault->dump, REGISTERS, place));

    if (first * sizeof(uint32_t) + size > registers.sh_size)
        return false;
    memcpy(values, elf_contents(fault->dump, &registers) + first * sizeof(uint32_t), size);
    return true;
}

/* The GPU calls this an address out of range. One within the live stack is so only if the stack has outgrown its room.
 */
static bool has_overflowed_stack(const struct fault *fault, struct instruction instruction)
{
    struct row_place second_call = {dump_child(fault->dump, CALL_TABLE, fault->thread_place), 1};
    struct call_row call;
    unsigned base;
    uint32_t address;
    uint32_t stack_pointer;

    return instruction_local_base(instruction, &base) &&
           dump_read_row(fault->dump, CALL_TABLE, second_call, &call, sizeof call) &&
           read_registers(fault, fault->thread_place.row, base, &address, sizeof address) &&
           read_registers(fault, fault->thread_place.row, STACK_POINTER, &stack_pointer, sizeof stack_pointer) &&
           address >= stack_pointer && address < TOP_OF_STACK;
}

/* With several suspects, the first one's address is known to be bad only if all of them reached for one page. */
static bool find_address(const struct fault *fault, struct culprit *culprit)
{
    const struct code *code = &fault->function.code;
    struct address_operand operand;
    struct thread_row thread;
    uint64_t first = 0;

    if (!code_find_intact_address(code, fault->error_pc, fault->thread.pc, &operand) ||
        (!culprit->has_thread && (culprit->exception != FAULT_ILLEGAL_ADDRESS ||
                                  instruction_is_conditional(instruction_at(code, fault->error_pc)))))
        return false;
    for (uint32_t rest = fault->suspects; rest; rest &= rest - 1) {
        struct row_place place = {fault->thread_place.table, __builtin_ctz(rest)};
        uint64_t address;

        if (!dump_read_row(fault->dump, THREAD_TABLE, place, &thread, sizeof thread) || thread.pc != fault->thread.pc ||
            !read_registers(fault, place.row, operand.first_register, &address, sizeof address))
            return false;
        address += operand.offset;
        if (rest == fault->suspects)
            first = address;
        if (address / SMALLEST_PAGE != first / SMALLEST_PAGE)
            return false;
    }
    culprit->address = first;
    return true;
}

/* The driver marks each thread that was active when the warp stopped, whichever of them faulted. */
static void find_thread(const struct fault *fault, struct culprit *culprit)
{
    bool is_alone = !(fault->suspects & (fault->suspects - 1));

    if (!fault->suspects)
        return;
    culprit->has_warp = true;
    memcpy(culprit->thread, fault->thread.index, sizeof culprit->thread);
    if (culprit->exception == FAULT_ASSERTION)
        culprit->has_thread = true;
    else if (is_alone && culprit->is_pc_precise)
        culprit->has_thread =
            !fault->function.name || !code_may_exit_between(&fault->function.code, culprit->pc, fault->thread.pc);
    culprit->has_address = find_address(fault, culprit);
    culprit->has_thread |= culprit->has_address;
}

bool core_dump_find_culprit(const void *dump, size_t size, struct culprit *culprit)
{
    struct elf elf = elf_open(dump, size);
    struct fault fault = {.dump = &elf};

    *culprit = (struct culprit){.status = CUDA_ERROR_LAUNCH_FAILED};
    if (!dump_has_plausible_size(&elf) || (!find_warp(&fault) && !find_processor(&fault)))
        return false;
    culprit->exception = fault.is_breakpoint ? FAULT_TRAP : exception_of(fault.exception);
    culprit->status = status_of(culprit->exception);
    /* A thread that has trapped is just past the instruction, which may be the last of its function. */
    module_find_function(&elf, fault.device, fault.error_pc ? fault.error_pc : fault.thread.pc - fault.is_breakpoint,
                         &fault.function);
    find_grid(&fault, culprit);
    find_pc(&fault, culprit);

    struct instruction instruction = instruction_at(&fault.function.code, fault.error_pc);
    culprit->access = instruction_access(instruction);
    if (culprit->exception == FAULT_OUT_OF_RANGE_ADDRESS && has_overflowed_stack(&fault, instruction))
        culprit->exception = FAULT_STACK_OVERFLOW;
    /* With the dump armed, a jump to unmapped memory shows as an illegal instruction there. */
    if (culprit->exception == FAULT_ILLEGAL_INSTRUCTION && fault.error_pc && fault.kernel.name &&
        !fault.function.name) {
        culprit->exception = FAULT_INVALID_PC;
        culprit->status = CUDA_ERROR_ILLEGAL_ADDRESS;
    }
    if (!fault.kernel.name)
        return false;
    culprit->kernel = text_format("%s", fault.kernel.name);
    culprit->has_line_table = elf_section_named(&fault.kernel.module, ".debug_line").sh_size;
    find_thread(&fault, culprit);
    find_source(&fault, culprit);
    return true;
}
