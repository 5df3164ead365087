#include "capture/crash.h"

#include "base/system.h"
#include "model/model.h"
#include "python/code.h"
#include "python/frames.h"
#include "track/autograd.h"
#include "track/interpreter.h"
#include "track/native_stack.h"
#include "track/stack_records.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    WORD = 8,
    MOST_HANDLERS = 4
};

struct registers {
    uint64_t return_address;
    uint64_t stack_pointer;
    uint64_t frame_pointer;
};

/* What the processor last refused this thread. The kernel hands it to every handler, whatever its signal. */
struct trap {
    bool happened;
    bool has_address;
    uint64_t address;
    enum access_kind access;
};

/* 0 if it can't be read. */
static uint64_t word_at(uint64_t address)
{
    uint64_t word;

    return peek(&word, address, sizeof word) ? word : 0;
}

#ifdef __aarch64__
enum {
    CONTEXT_IN_SIGNAL_FRAME = sizeof(siginfo_t)
};

static struct registers registers_in(const mcontext_t *machine)
{
    return (struct registers){machine->pc + 1, machine->sp, machine->regs[29]};
}

/* For a function that has yet to make a frame. */
static struct registers caller_in(const mcontext_t *machine)
{
    return (struct registers){machine->regs[30], machine->sp, machine->regs[29]};
}

static struct trap trap_in(const mcontext_t *machine)
{
    return (struct trap){machine->fault_address != 0, machine->fault_address != 0, machine->fault_address,
                         ACCESS_UNKNOWN};
}

/* abort ends in tgkill, whose third argument is the signal. */
static bool is_aborting(const mcontext_t *machine)
{
    return machine->regs[2] == SIGABRT;
}
#else
enum {
    CONTEXT_IN_SIGNAL_FRAME = 0,
    TRAP_PAGE_FAULT = 14,
    PAGE_FAULT_WRITE = 1 << 1
};

static struct registers registers_in(const mcontext_t *machine)
{
    return (struct registers){machine->gregs[REG_RIP] + 1, machine->gregs[REG_RSP], machine->gregs[REG_RBP]};
}

/* For a function that has yet to make a frame. Only a call through a bad pointer is sure to be one. */
static struct registers caller_in(const mcontext_t *machine)
{
    const greg_t *saved = machine->gregs;

    return (struct registers){saved[REG_RIP] == saved[REG_CR2] ? word_at(saved[REG_RSP]) : 0, saved[REG_RSP] + WORD,
                              saved[REG_RBP]};
}

static struct trap trap_in(const mcontext_t *machine)
{
    if (machine->gregs[REG_TRAPNO] != TRAP_PAGE_FAULT)
        return (struct trap){.happened = machine->gregs[REG_TRAPNO] != 0};
    return (struct trap){true, true, machine->gregs[REG_CR2],
                         machine->gregs[REG_ERR] & PAGE_FAULT_WRITE ? ACCESS_WRITE : ACCESS_READ};
}

/* abort ends in tgkill, whose third argument is the signal. */
static bool is_aborting(const mcontext_t *machine)
{
    return machine->gregs[REG_RDX] == SIGABRT;
}
#endif

/* The tables are read directly. A library whose file has been cut short has lost them, and its code shows that. */
static bool unwind(struct registers *registers)
{
    char code;

    if (!peek(&code, registers->return_address - 1, 1))
        return false;

    const union unwind_rule rule = native_unwind_rule(registers->return_address);
    const uint64_t base = rule.base == FROM_STACK_POINTER ? registers->stack_pointer : registers->frame_pointer;
    const uint64_t cfa = base + (uint64_t)rule.cfa_words * WORD;

    if (rule.base == CANNOT_UNWIND)
        return false;
    if (rule.frame_pointer_words)
        registers->frame_pointer = word_at(cfa - (uint64_t)rule.frame_pointer_words * WORD);
    registers->return_address = word_at(cfa - (uint64_t)rule.return_address_words * WORD);
    registers->stack_pointer = cfa;
    return true;
}

/* Adds the frames from this context outwards. If they end in a signal handler's return, this is true, and `machine`
 * becomes the context that the handler interrupted. */
static bool add_frames(struct crash_record *record, mcontext_t *machine, uint64_t trampoline)
{
    struct registers registers = registers_in(machine);

    for (bool is_first = true; record->frame_count < MOST_CRASH_FRAMES; is_first = false) {
        record->frames[record->frame_count++] = registers.return_address;
        if (!unwind(&registers))
            registers = is_first ? caller_in(machine) : (struct registers){0};
        registers.return_address = without_signature(registers.return_address);
        if (registers.return_address == trampoline)
            return peek(machine, registers.stack_pointer + CONTEXT_IN_SIGNAL_FRAME + offsetof(ucontext_t, uc_mcontext),
                        sizeof *machine);
        if (!object_at(registers.return_address))
            break;
    }
    return false;
}

static void start_stack(struct crash_record *record, const mcontext_t *machine, struct trap trap)
{
    record->frame_count = 0;
    record->stack_pointer = registers_in(machine).stack_pointer;
    record->has_address = trap.has_address;
    record->address = trap.address;
    record->access = trap.access;
}

static struct trap trap_of(const siginfo_t *signal, const mcontext_t *machine)
{
    if ((signal->si_signo != SIGSEGV && signal->si_signo != SIGBUS) || signal->si_code == SI_KERNEL)
        return (struct trap){0};
    if (signal->si_code > 0)
        return (struct trap){true, true, (uint64_t)signal->si_addr, trap_in(machine).access};
    return signal->si_pid == getpid() ? trap_in(machine) : (struct trap){0};
}

/* The program's own handler, such as faulthandler's or the JVM's, passes a crash on by raising its signal again or by
 * aborting. The crash is then what that handler interrupted, and the handler's frames are dropped. */
static void record_native_stack(struct crash_record *record, const siginfo_t *signal, mcontext_t machine,
                                uint64_t trampoline)
{
    const bool is_raised = signal->si_code <= 0 && signal->si_pid == getpid();

    start_stack(record, &machine, trap_of(signal, &machine));
    for (int handlers = 0; add_frames(record, &machine, trampoline) && is_raised && handlers < MOST_HANDLERS;) {
        handlers++;
        start_stack(record, &machine, trap_in(&machine));
        if (signal->si_signo == SIGABRT && !trap_in(&machine).happened && !is_aborting(&machine))
            record->sender = 0;
    }
}

static bool read_checked(void *unused, void *buffer, uint64_t address, size_t size)
{
    (void)unused;
    return peek(buffer, address, size);
}

static uint32_t record_name(const struct python_reader *reader, uint64_t string)
{
    char name[LONGEST_FRAME_NAME];

    return python_read_string(reader, string, name, sizeof name) ? record_add(RECORD_NAME, 0, name, strlen(name) + 1)
                                                                 : 0;
}

static uint32_t record_python_frames(const struct python_reader *reader, uint64_t thread_state)
{
    struct python_frame frames[INNER_FRAMES + OUTER_FRAMES];
    struct stored_python_stack stored = {0};
    struct stored_frame *end = stored.frames;
    struct python_code code;
    const int count = python_walk_ends(reader, thread_state, frames, INNER_FRAMES, OUTER_FRAMES, &stored.omitted).count;

    for (int i = 0; i < count && python_read_code(reader, frames[i].code, &code); i++)
        *end++ = (struct stored_frame){record_name(reader, code.file), record_name(reader, code.name),
                                       python_line(reader, &code, frames[i].instruction)};
    return end > stored.frames ? record_add(RECORD_PYTHON_STACK, 0, &stored, (size_t)((char *)end - (char *)&stored))
                               : NO_STACK;
}

static uint32_t record_python_stack(void)
{
    const uint32_t forward = autograd_forward_stack;
    struct interpreter python;
    uint32_t id = NO_STACK;

    if (interpreter_enter(&python)) {
        python.reader.memory = (struct python_memory){read_checked, NULL};
        if (python.is_initialized() && python.this_thread_state())
            id = record_python_frames(&python.reader, (uint64_t)python.this_thread_state());
        interpreter_leave(&python);
    }
    return id || !forward ? id : forward | FORWARD_STACK;
}

/* libc's open and read are points at which the thread could be cancelled. */
static void record_mappings(struct crash_record *record)
{
    const long file = syscall(SYS_openat, AT_FDCWD, OWN_MEMORY_FILE("maps"), O_RDONLY | O_CLOEXEC);

    for (long size; (size = syscall(SYS_read, file, region->crash_mappings + record->mappings_used,
                                    sizeof region->crash_mappings - record->mappings_used)) > 0;)
        record->mappings_used += (uint32_t)size;
    syscall(SYS_close, file);
    /* Half a list would make the rest look unmapped. */
    if (record->mappings_used == sizeof region->crash_mappings)
        record->mappings_used = 0;
}

void capture_crash(const siginfo_t *signal, const ucontext_t *context, const void *trampoline)
{
    struct crash_record *record = &region->crash;

    record->signal = signal->si_signo;
    record->code = signal->si_code;
    record->sender = signal->si_code <= 0 ? signal->si_pid : 0;
    prctl(PR_GET_NAME, record->thread_name);
    objects_publish();
    record_native_stack(record, signal, context->uc_mcontext, (uint64_t)trampoline);
    record_mappings(record);
    record->python_stack = record_python_stack();
}
