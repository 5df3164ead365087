/* The demangler keeps its tables on the stack and recurses, and a short name can make it work for ever. So it runs on a
 * stack of our own, and is compiled to call a hook from each of its functions, which abandons it at a limit. */
#include "base/demangle.h"

#include "base/pages.h"
#include "base/text.h"

#include <libiberty.h>

#include <demangle.h>
#include <signal.h>
#include <string.h>
#include <ucontext.h>

enum {
    WORKSPACE_SIZE = MIB,
    STACK_RESERVE = 64 * KIB,
    MOST_CALLS = 1000000,
    /* The printer makes one table, which no hook sees coming, of up to 64 bytes for each pair of a template and a
     * reference. This many pairs take half of the workspace. The parser's tables take 72 bytes for each character. */
    MOST_PAIRS = 8192,
    LONGEST_PREFIX = KIB,
    MOST_OPEN_LISTS = 6
};

/* It is aligned to WORKSPACE_SIZE, so that the hook finds it from the stack pointer. */
struct workspace {
    ucontext_t caller;
    ucontext_t demangler;
    volatile bool has_started;
    const char *symbol;
    int calls;
    bool is_read;
    bool is_partial;
    size_t length;
    char name[LONGEST_DEMANGLED_NAME];
    char attempt[LONGEST_MANGLED_NAME + MOST_OPEN_LISTS + 1];
    char stack[];
};

ALWAYS_INLINE struct workspace *own_workspace(void)
{
    char *frame = __builtin_frame_address(0);

    return (struct workspace *)(frame - (uintptr_t)frame % WORKSPACE_SIZE);
}

/* The hooks of -finstrument-functions. They are hidden, so a program's own are not disturbed. */
void demangler_enters(void *function, void *caller) __asm__("__cyg_profile_func_enter");
void demangler_leaves(void *function, void *caller) __asm__("__cyg_profile_func_exit");

void demangler_enters(void *function, void *caller)
{
    struct workspace *work = own_workspace();

    (void)function, (void)caller;
    if (++work->calls > MOST_CALLS || (char *)__builtin_frame_address(0) < work->stack + STACK_RESERVE)
        setcontext(&work->caller);
}

void demangler_leaves(void *function, void *caller)
{
    (void)function, (void)caller;
}

static void append(const char *text, size_t length, void *context)
{
    struct workspace *work = context;

    if (length > sizeof work->name - work->length) {
        length = sizeof work->name - work->length;
        work->is_partial = true;
    }
    memcpy(work->name + work->length, text, length);
    work->length += length;
    if (work->length == sizeof work->name && work->is_partial) {
        work->is_read = true;
        setcontext(&work->caller);
    }
}

static bool read_attempt(struct workspace *work)
{
    work->length = 0;
    return cplus_demangle_v3_callback(work->attempt, DMGL_NO_RECURSE_LIMIT, append, work);
}

/* Reads a prefix of the symbol, with an E to close each of the lists that it leaves open. */
static bool read_prefix(struct workspace *work, size_t length, size_t open_lists)
{
    memcpy(work->attempt, work->symbol, length);
    memset(work->attempt + length, 'E', open_lists);
    work->attempt[length + open_lists] = '\0';

    bool is_read = read_attempt(work);
    if (!is_read || open_lists == 0)
        return is_read;

    /* If any character will do in its place, the first E closed nothing: it filled out an identifier that was cut. */
    work->attempt[length] = '?';
    if (read_attempt(work))
        return false;
    work->attempt[length] = 'E';
    return read_attempt(work);
}

/* How much of the symbol the workspace has room for. I starts template arguments; R and O start references. */
static size_t affordable_length(const char *symbol)
{
    size_t length = 0;

    for (int templates = 0, references = 0; length < LONGEST_MANGLED_NAME && symbol[length]; length++) {
        templates += symbol[length] == 'I';
        references += symbol[length] == 'R' || symbol[length] == 'O';
        if (templates * references > MOST_PAIRS)
            break;
    }
    return length;
}

static bool is_digit(char character)
{
    return character >= '0' && character <= '9';
}

static bool read_longest_prefix(struct workspace *work)
{
    const char *symbol = work->symbol;
    size_t whole = affordable_length(symbol);

    if (read_prefix(work, whole, 0))
        return true;
    for (size_t length = whole < LONGEST_PREFIX ? whole : LONGEST_PREFIX; length > strlen("_Z"); length--) {
        /* A number that has lost digits would read as another. */
        if (is_digit(symbol[length - 1]) && (!symbol[length] || is_digit(symbol[length])))
            continue;
        for (size_t open_lists = 0; open_lists <= MOST_OPEN_LISTS; open_lists++) {
            if (!read_prefix(work, length, open_lists))
                continue;
            /* What ends before any template argument may be only a namespace of the function. */
            work->is_partial = memchr(work->name, '<', work->length);
            return work->is_partial || !symbol[length];
        }
    }
    return false;
}

static void run_demangler(void)
{
    struct workspace *work = own_workspace();

    work->is_read = read_longest_prefix(work);
    setcontext(&work->caller);
}

/* swapcontext would do, but AddressSanitizer prints a warning in a program that calls it. */
static void switch_to_demangler(struct workspace *work)
{
    if (getcontext(&work->demangler) != 0)
        return;
    work->demangler.uc_stack = (stack_t){.ss_sp = work->stack, .ss_size = WORKSPACE_SIZE - sizeof *work};
    /* If we have left a signal stack, the kernel would start another handler on top of the frames there. */
    sigfillset(&work->demangler.uc_sigmask);
    makecontext(&work->demangler, run_demangler, 0);
    if (getcontext(&work->caller) == 0 && !work->has_started) {
        work->has_started = true;
        setcontext(&work->demangler);
    }
}

struct demangled demangle(const char *symbol)
{
    const size_t size = 2 * (size_t)WORKSPACE_SIZE;
    struct demangled result = {0};
    char *pages = starts_with(symbol, "_Z") ? pages_map(size) : NULL;

    if (!pages)
        return result;

    struct workspace *work = (struct workspace *)(pages + -(uintptr_t)pages % WORKSPACE_SIZE);
    work->symbol = symbol;
    switch_to_demangler(work);
    if (work->is_read)
        result = (struct demangled){text_slice(work->name, work->length), work->is_partial};
    pages_unmap(pages, size);
    return result;
}
