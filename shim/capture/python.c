/* Only the calling thread's frames are read. It is waiting for us, so they hold still; other threads' would not. */
#include "capture/python.h"

#include "base/text.h"
#include "python/code.h"
#include "python/frames.h"
#include "support/unloading.h"
#include "track/objects.h"

#include <stdlib.h>
#include <sys/auxv.h>

enum {
    LONGEST_PYTHON_NAME = 2 * KIB,
    /* The last byte of sys.hexversion. */
    PRERELEASE = 0xA0,
    RELEASE_CANDIDATE = 0xC0,
    FINAL_RELEASE = 0xF0
};

/* The functions that we call, each of which only reads a variable. */
struct interpreter {
    int (*is_initialized)(void);
    void *(*this_thread_state)(void);
};

/* It is looked for each time, since a program may load Python after CUDA, and unload it. */
static const struct object *find_python(void)
{
    const struct object *program = object_number(0);

    return object_symbol(program, "Py_IsInitialized") ? program : object_matching("libpython3.*.so*");
}

/* Objects are entered in the loader's order, in which whatever dlopen brings comes after the loader itself. */
static bool is_permanent(const struct object *python)
{
    const struct object *loader = object_at(getauxval(AT_BASE));

    return python->is_program || (loader && python < loader);
}

static bool keep_loaded(const struct object *python)
{
    return is_permanent(python) || unloading_put_off();
}

static void allow_unloading(const struct object *python)
{
    if (!is_permanent(python))
        unloading_allow();
}

/* A program that names a library's variable gets a copy of it, and the library then uses that copy too. */
static uint64_t find_variable(const struct object *python, const char *name)
{
    const void *copy = object_symbol(object_number(0), name);

    return (uint64_t)(copy ? copy : object_symbol(python, name));
}

static const char *version_text(const struct object *python)
{
    const char *(*get_version)(void);

    return FIND_FUNCTION(get_version, python, "Py_GetVersion") ? get_version() : NULL;
}

/* From "3.10.0rc1 (…)" to the form of sys.hexversion; 0 if it is no version. */
static uint32_t parse_version(const char *text)
{
    uint32_t version = 0;

    for (int part = 0; part < 3; part++) {
        char *end;

        version = (version | (uint8_t)strtoul(text, &end, 10)) << 8;
        if (end == text || (part < 2 && *end != '.'))
            return 0;
        text = part < 2 ? end + 1 : end;
    }
    return version | (*text == 'a' || *text == 'b' ? PRERELEASE : *text == 'r' ? RELEASE_CANDIDATE : FINAL_RELEASE);
}

/* Before 3.11 there is only the text, which Python formats anew into one buffer at each call. So it is asked once. */
static uint32_t version_number(const struct object *python)
{
    static _Atomic(const struct object *) asked;
    static _Atomic uint32_t answer;
    const unsigned long *constant = (const unsigned long *)find_variable(python, "Py_Version");

    if (constant)
        return (uint32_t)*constant;
    if (asked != python) {
        const char *text = version_text(python);
        const uint32_t version = text ? parse_version(text) : 0;

        if (!version)
            return 0;
        answer = version;
        asked = python;
    }
    return answer;
}

static struct python_build identify(const struct object *python)
{
    return (struct python_build){
        .version = version_number(python),
        .free_threaded = object_symbol(python, "_Py_DecRefShared"),
        .debug = object_symbol(python, "_Py_NegativeRefcount"),
        .code_type = find_variable(python, "PyCode_Type"),
        .runtime = find_variable(python, "_PyRuntime"),
    };
}

void python_prepare(void)
{
    const struct object *python = find_python();

    if (python && keep_loaded(python)) {
        version_number(python);
        allow_unloading(python);
    }
}

const char *python_version(void)
{
    const struct object *python = find_python();

    if (!python || !keep_loaded(python))
        return NULL;

    const char *text = version_text(python);
    const char *version = text ? text_between(text, "", " ") : NULL;
    allow_unloading(python);
    return version;
}

/* A thread that finalises Python frees the state of daemon threads, even while they are in a CUDA call. It first marks
 * Python as not initialised, so what was read before that mark is sound, and what was read after it is not followed. */
static bool read_while_running(void *interpreter, void *buffer, uint64_t address, size_t size)
{
    int (*is_initialized)(void) = ((const struct interpreter *)interpreter)->is_initialized;

    if (!is_initialized())
        return false;
    memcpy(buffer, (const void *)address, size);
    __atomic_thread_fence(__ATOMIC_ACQUIRE);
    return is_initialized();
}

/* Frames that follow one another often share a name, so `previous`, the same name of the last frame, may serve again.
 */
static bool add_name(struct python_stack *stack, const struct python_reader *reader, uint64_t string,
                     const uint16_t *previous, uint16_t *offset)
{
    char *name = stack->names + stack->names_used;

    if (sizeof stack->names - stack->names_used < LONGEST_PYTHON_NAME ||
        !python_read_string(reader, string, name, LONGEST_PYTHON_NAME))
        return false;
    if (previous && text_equal(name, stack->names + *previous)) {
        *offset = *previous;
    } else {
        *offset = (uint16_t)stack->names_used;
        stack->names_used += strlen(name) + 1;
    }
    return true;
}

static bool add_frame(struct python_stack *stack, const struct python_reader *reader, const struct python_frame *frame)
{
    struct python_place *place = &stack->frames[stack->count];
    const struct python_place *previous = stack->count ? place - 1 : NULL;
    struct python_code code;

    if (!python_read_code(reader, frame->code, &code) ||
        !add_name(stack, reader, code.file, previous ? &previous->file : NULL, &place->file) ||
        !add_name(stack, reader, code.name, previous ? &previous->function : NULL, &place->function))
        return false;
    place->line = python_line(reader, &code, frame->instruction);
    stack->count++;
    return true;
}

static const char *take_stack(struct python_stack *stack, const struct object *python)
{
    static const char not_running[] = "Python is not running";
    struct interpreter interpreter;
    struct python_reader reader;
    struct python_frame frames[MOST_PYTHON_FRAMES];

    if (!FIND_FUNCTION(interpreter.is_initialized, python, "Py_IsInitialized") ||
        !FIND_FUNCTION(interpreter.this_thread_state, python, "PyGILState_GetThisThreadState"))
        return "this Python is not CPython";
    if (!interpreter.is_initialized())
        return not_running;

    const struct python_build build = identify(python);
    const char *reason = python_reader_open(&reader, &build, (struct python_memory){read_while_running, &interpreter});
    if (reason)
        return reason;

    const uint64_t thread_state = (uint64_t)interpreter.this_thread_state();
    if (!thread_state)
        return "this thread runs no Python code";

    const struct python_list walked = python_walk(&reader, thread_state, frames, MOST_PYTHON_FRAMES);
    while (stack->count < walked.count && add_frame(stack, &reader, &frames[stack->count]))
        continue;
    if (!interpreter.is_initialized()) {
        stack->count = 0;
        return not_running;
    }
    return stack->count == 0 && (walked.count || walked.end == PYTHON_BROKEN) ? "its frames can't be read" : NULL;
}

const char *python_stack_take(struct python_stack *stack)
{
    const struct object *python = find_python();

    stack->count = 0;
    stack->names_used = 0;
    if (!python)
        return NULL;
    if (!keep_loaded(python))
        return "a library was being unloaded";

    const char *reason = take_stack(stack, python);
    allow_unloading(python);
    return reason;
}
